# SPDX-License-Identifier: Apache-2.0

"""Rollouts go on while engines are stopped, killed, paused and cut off.

HEAT_FAULTS gives the number of faults, and HEAT_FAULT_SEED their order.
"""

import collections
from concurrent import futures
import itertools
import os
import random
import signal
import sys
import time

import requests

from tests.outages import engines
from tests.outages import fleet

FAULTS = int(os.environ.get('HEAT_FAULTS', 8))
SEED = int(os.environ.get('HEAT_FAULT_SEED', 1))
STACKS = 2
# The longest is enough for a paused engine to be taken for dead.
LENGTHS = (0.1, 0.3, 1, engines.ENGINE_TIMEOUT + 4)
ACTIONS = ('CREATE', 'UPDATE', 'UPDATE', 'DELETE')
LONGEST_RECOVERY = 60
# Faults overlap recoveries, but let up for a stack that has stood this long.
LONGEST_HARASSMENT = 20


class Rollouts:
    """A user who takes one stack after another through its actions."""

    def __init__(self, test, seed):
        self._test = test
        self._random = random.Random(seed)
        servers = test.create(fleet.servers())
        self._hosts = {name: test.guest(servers, name)
                       for name in fleet.SERVERS}
        self._actions = itertools.cycle(ACTIONS)
        self._version = 0
        self._seen = set()
        self._last_news = time.monotonic()
        self.actions_done = 0
        self.longest_silence = 0

    @property
    def silence(self):
        return time.monotonic() - self._last_news

    def _note_progress(self):
        self.longest_silence = max(self.longest_silence, self.silence)
        self._last_news = time.monotonic()

    def ask(self):
        self._action = next(self._actions)
        self._version += self._action != 'DELETE'
        request = fleet.request(self._hosts, self._version)
        if self._action == 'CREATE':
            self._stack = self._test.create(**request)
        elif self._action == 'UPDATE':
            self._test.update(self._stack, **request)
        else:
            self._test.delete(self._stack)
        self._last_news = time.monotonic()

    def serve(self):
        """Play the servers until the stack ends, and check what they ran."""
        test, ran, running = self._test, [], {}
        while (status := self._status()).endswith('IN_PROGRESS'):
            for name, run in self._new_runs():
                test.assertNotIn(name, ran, f'{self._stack} ran twice')
                test.assertEqual((self._action, str(self._version)),
                                 (run.action, run.inputs['version']))
                if self._action != 'DELETE' and name in fleet.MEMBERS:
                    test.assertFalse(set(running) & set(fleet.MEMBERS),
                                     f'{self._stack} overran its batch')
                ran.append(name)
                running[name] = run
                self._note_progress()
            for name, run in list(running.items()):
                if self._random.random() < 0.5 and self._signal(run):
                    del running[name]
                    self._note_progress()
            test.assertLess(self.silence,
                            LONGEST_HARASSMENT + LONGEST_RECOVERY,
                            f'{self._stack} is stranded')
            time.sleep(0.3)
        test.assertEqual(f'{self._action}_COMPLETE', status, self._reason)
        test.assertCountEqual(fleet.SERVERS, ran)
        self._note_progress()
        self.actions_done += 1

    def _status(self):
        response = self._test.api.get(self._stack,
                                      params={'resolve_outputs': False})
        if not response.ok:
            return 'IN_PROGRESS'  # for all that the user knows
        stack = response.json()['stack']
        self._reason = f'{self._stack}: {stack["stack_status_reason"]}'
        return stack['stack_status']

    def _new_runs(self):
        for name, host in self._hosts.items():
            try:
                runs = host.runs()
            except requests.HTTPError as error:
                self._test.expect(503, error.response)
                return
            for run in runs:
                if run.id not in self._seen:
                    self._seen.add(run.id)
                    yield name, run

    def _signal(self, run):
        """Return False to retry. One that was answered is never sent again."""
        response = run.signal()
        # An earlier try may have got through, and the run be over or gone.
        self._test.assertIn(response.status_code, (200, 404, 409, 503),
                            response.text)
        return response.status_code != 503


class RandomFaultsTest(engines.EnginesTest):
    recovery = {'max_attempts': 100}
    slow_check = 20  # a cut can swallow a wake-up

    def kill(self, engine, seconds):
        self.kill_workers(engine)

    def kill_all(self, engine, seconds):
        self.kill_workers(*self.engines)

    def stop(self, engine, seconds):
        engine.send(signal.SIGHUP)
        engine.wait_for_new_workers()

    def pause(self, engine, seconds):
        with engine.paused():
            time.sleep(seconds)

    def cut_database(self, engine, seconds):
        self.cut(engine.database, seconds)

    def cut_broker(self, engine, seconds):
        self.cut(engine.broker, seconds)

    def cut(self, connections, seconds):
        connections.cut()
        time.sleep(seconds)
        connections.mend()

    def test_every_stack_ends_and_nothing_runs_twice(self):
        chance = random.Random(SEED)
        kinds = (self.kill, self.kill_all, self.stop, self.pause,
                 self.cut_database, self.cut_broker)
        users = [Rollouts(self, SEED + number) for number in range(STACKS)]
        serving, faults, deck = {}, collections.Counter(), []
        with futures.ThreadPoolExecutor(STACKS) as pool:
            for _number in range(FAULTS):
                # Users ask only between faults, so each request is answered.
                for user in users:
                    self.until(lambda: user not in serving
                               or serving[user].done()
                               or user.silence < LONGEST_HARASSMENT)
                    if user not in serving or serving[user].done():
                        if user in serving:
                            serving[user].result()
                        user.ask()
                        serving[user] = pool.submit(user.serve)
                deck = deck or chance.sample(kinds, len(kinds))
                fault, engine = deck.pop(), chance.choice(self.engines)
                seconds = chance.choice(LENGTHS)
                time.sleep(chance.uniform(0, 1))
                fault(engine, seconds)
                engine.wait_until_healthy()
                faults[fault.__name__] += 1
        for served in serving.values():
            served.result()
        print(f'{FAULTS} faults {dict(faults)} in '
              f'{sum(user.actions_done for user in users)} stack actions. '
              'Longest that a stack stood still: '
              f'{max(user.longest_silence for user in users):.0f} s',
              file=sys.__stderr__)
