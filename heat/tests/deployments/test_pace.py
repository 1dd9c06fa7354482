# SPDX-License-Identifier: Apache-2.0

import collections
import itertools
import random

from oslo_config import cfg

from heat.db.software import engines
from heat.engine.convergence import pace
from heat.engine import scheduler
from heat.tests import common
from heat.tests import utils


class RulesTest(common.HeatTestCase):
    def test_it_keeps_within_its_bounds_and_never_stops(self):
        for seed in range(30):
            rng, rule = random.Random(seed), pace.Pace()
            now, late, started, lateness = 0, 0, 0, rng.random()
            for _look in range(400):
                now += rng.uniform(0.5, 2)
                late += rng.random() < lateness
                before = rule.rate
                rule.look(now, late)
                if rule.is_late:
                    self.assertLessEqual(rule.rate, max(before * 0.8, 1))
                wanted = rng.randint(1, 300)
                allowed = rule.take(wanted)
                self.assertLessEqual(allowed, min(wanted, 200))
                started += allowed
            self.assertGreater(started, now / 2, seed)

    def test_it_settles_near_what_a_cloud_can_answer(self):
        for capacity, interval in itertools.product((10, 20, 60), (30, 90)):
            rule, backlog, late, answered, longest = pace.Pace(), 0, 0, 0, 0
            started = collections.deque(maxlen=interval)
            for second in range(3600):
                rule.look(second, late)
                started.append(rule.take(1000))
                # Each run's server polls at some time in the next interval.
                backlog += sum(started) / interval
                answered += (done := min(backlog, capacity))
                backlog -= done
                late += backlog > capacity / 2
                longest = max(longest, backlog / capacity)
            self.assertGreater(answered, 3600 * capacity / 3)
            # The agent waits for ten seconds.
            self.assertLess(longest, 4, (capacity, interval))

    def test_a_rate_that_dead_servers_allowed_is_forgotten(self):
        rule = pace.Pace()
        for second in (*range(900), 1000):
            rule.look(second, 0)
            rule.take(1000)
        rule.look(1001, 0)
        self.assertLess(rule.take(1000), 10)

    def test_old_trouble_slows_nothing(self):
        rule = pace.Pace()
        rule.look(0, 0)
        rule.look(3600, 50)
        self.assertEqual(100, rule.take(100))


class StartTest(common.HeatTestCase):
    """How long it takes to start 45 resources that call other services."""

    now = 0

    def seconds(self, is_late=False):
        ctx = utils.dummy_context()
        engines.add(ctx, 'another', 'host')

        def sleep(seconds):
            self.now += seconds
            if is_late:
                engines.note_late(ctx, 'another')

        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {f'r{number}': {'type': 'OS::Heat::None'}
                          for number in range(45)}})
        stack.convergence, stack.current_traversal = True, 'a-traversal'
        self.patchobject(stack, 'store')
        started = self.patchobject(stack.worker_client, 'check_resource')
        clock = self.patchobject(pace, 'time')
        clock.monotonic, clock.sleep = lambda: self.now, sleep
        self.patchobject(pace, '_pace', new=pace.Pace())
        scheduler.ENABLE_SLEEP = True
        stack._converge_create_or_update()
        self.assertEqual(45, started.call_count)
        return self.now

    def test_ten_a_second(self):
        self.assertEqual(4, self.seconds())

    def test_the_pace_of_stock_heat_can_be_set(self):
        cfg.CONF.set_override('resources_started_per_second', 1)
        self.assertEqual(45, self.seconds())

    def test_it_slows_down_when_any_engine_is_late(self):
        self.assertGreater(self.seconds(is_late=True), 8)
