# SPDX-License-Identifier: Apache-2.0

import itertools
import random

from heat.engine.wait_conditions import roll_call
from heat.tests import common

MET, FAILED, WAITING = (roll_call.Verdict[name]
                        for name in ('MET', 'FAILED', 'WAITING'))


class QuorumTest(common.HeatTestCase):
    def test_against_every_way_that_the_rest_could_answer(self):
        for total, percent in itertools.product(range(8), range(0, 101, 5)):
            for good in range(total + 1):
                for bad in range(total - good + 1):
                    ends = {final * 100 >= percent * total
                            for final in range(good, total - bad + 1)}
                    self.assertEqual(
                        WAITING if len(ends) == 2 else
                        MET if True in ends else FAILED,
                        roll_call.judge(total, percent, good, bad))

    def test_rounding(self):
        self.assertEqual([7, 1, 999], [
            roll_call.needed(25, 28), roll_call.needed(3, 0.1),
            roll_call.needed(1000, 99.9)])

    def test_more_signals_than_the_count(self):
        self.assertEqual(FAILED, roll_call.judge(2, 100, 2, 1))
        self.assertEqual(MET, roll_call.judge(2, 50, 1, 2))


class ParseTest(common.HeatTestCase):
    def test_numbers_are_text(self):
        self.assertEqual([roll_call.Member('1', '1')],
                         roll_call.parse([1, '1']))
        self.assertEqual([roll_call.Member('0', '7')], roll_call.parse({0: 7}))

    def test_refused(self):
        for value in ('a,b', 3, None, [None], [['a']], {'a': None}):
            self.assertRaises(ValueError, roll_call.parse, value)


class Group:
    """Servers come, go and signal. The model knows who sent each signal."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.clock = itertools.count(1)
        self.members = {}
        self.model = {}
        self.signals = {}

    def exists(self, id_):
        return any(member.id == id_ for member in self.members.values())

    def boot(self, name):
        now = next(self.clock)
        self.members[name] = roll_call.Member(name, f'server-{now}', now)

    def resize(self):
        names = list(map(str, range(self.random.randrange(7))))
        self.members = {name: member for name, member in self.members.items()
                        if name in names}
        for name in names:
            if name not in self.members:
                self.boot(name)

    def replace(self):
        if self.members:
            self.boot(self.random.choice(list(self.members)))

    def signal(self):
        name = str(self.random.randrange(7))
        succeeded = self.random.random() < 0.8
        key = name
        if member := self.members.get(name):
            self.model[member.id] = succeeded
            key = self.random.choice([name, member.id])
        self.signals[key] = roll_call.Signal(succeeded, at=next(self.clock))

    def start_condition(self):
        self.signals = roll_call.with_resources_noted(
            roll_call.without_absent(
                roll_call.without_deleted(self.signals, self.exists),
                list(self.members.values()), self.exists, False), self.exists)


class ModelTest(common.HeatTestCase):
    def test_sequences_of_resize_replace_and_signal(self):
        for seed in range(300):
            group = Group(seed)
            steps = [group.resize, group.replace, group.start_condition,
                     *[group.signal] * 4]
            for _step in range(80):
                group.random.choice(steps)()
                members = list(group.members.values())
                self.assertEqual(
                    roll_call.Tally(*(
                        [m for m in members if group.model.get(m.id) is sent]
                        for sent in (True, False, None))),
                    roll_call.tally(roll_call.filed(group.signals, members),
                                    members), f'seed {seed}')
            group.start_condition()
            group.start_condition()
            self.assertEqual({m.id for m in members} & set(group.model),
                             set(group.signals), f'seed {seed}')
