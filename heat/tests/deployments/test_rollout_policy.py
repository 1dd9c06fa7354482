# SPDX-License-Identifier: Apache-2.0

import fractions
import math
import random

from heat.engine.deployments import rollout_policy as policy
from heat.tests import common


def amount(value):
    return policy.Amount.parse(value, 'field')


def names(count):
    return [str(number) for number in range(count)]


def any_size(rng):
    return amount(rng.choice([rng.randint(1, 12), f'{rng.randint(1, 100)}%']))


class AmountTest(common.HeatTestCase):
    def test_a_number_stands_for_itself(self):
        for value in (3, '3'):
            self.assertEqual((3, 3), (amount(value).as_size(200),
                                      amount(value).as_budget(200)))

    def test_sizes_round_up_and_budgets_down(self):
        rng = random.Random(1)
        for _ in range(500):
            percent, total = rng.randint(0, 100), rng.randint(0, 10000)
            exact = fractions.Fraction(percent * total, 100)
            share = amount(f'{percent}%')
            self.assertEqual((math.ceil(exact), math.floor(exact)),
                             (share.as_size(total), share.as_budget(total)))

    def test_the_rest_is_refused_by_name(self):
        for value in (0, '0%', -1, '101%', 1.5, '1.5%', '', '%', '5 %', '5\n',
                      True, None, [1], '\u0663', 10 ** 9, '9' * 5000):
            error = self.assertRaises(ValueError, policy.Amount.parse,
                                      value, 'max_parallel', least=1)
            self.assertIn('max_parallel must be', str(error))


class PaceTest(common.HeatTestCase):
    def test_the_last_batch_size_repeats(self):
        pace = policy.Pace(batch_sizes=[amount(1), amount('25%')])
        self.assertEqual([1, 3, 3, 3],
                         [len(batch) for batch in pace.batches(names(10))])

    def test_named_canaries_go_first_and_alone(self):
        pace = policy.Pace(canary=['3', 'gone', '1', '3'])
        self.assertEqual([['3', '1'], ['0', '2', '4']], pace.batches(names(5)))

    def test_batches_hold_everyone_once_in_order(self):
        rng = random.Random(2)
        for _ in range(500):
            members = names(rng.randint(0, 40))
            first = rng.sample(members, rng.randint(0, len(members)) // 4)
            pace = policy.Pace(
                first, any_size(rng),
                [any_size(rng) for _ in range(rng.randint(0, 3))])
            batches = pace.batches(members)
            self.assertEqual(
                first + [name for name in members if name not in first],
                [name for batch in batches for name in batch])
            for batch in batches:
                self.assertEqual(1, len({name in first for name in batch}))
                self.assertLessEqual(
                    len(batch), pace.max_parallel.as_size(len(members)))

    def test_the_window_stays_full_once_the_canaries_have_ended(self):
        rng = random.Random(3)
        for _ in range(300):
            total, canaries = rng.randint(1, 40), rng.randint(0, 5)
            pace = policy.Pace(amount(canaries), any_size(rng))
            width = pace.max_parallel.as_size(total)
            started, running = 0, []
            for _ in range(total):
                more = min(pace.room(total, started, len(running)),
                           total - started)
                running += range(started, started + more)
                started += more
                self.assertLessEqual(len(running), width)
                if min(running) < canaries:
                    self.assertLess(max(running), canaries)
                elif started < total:
                    self.assertEqual(width, len(running))
                running.remove(rng.choice(running))
            self.assertEqual((total, []), (started, running))


class VerdictTest(common.HeatTestCase):
    def test_a_budget_may_be_spent_but_not_passed(self):
        for budget, allowed in ((0, 0), (2, 2), ('10%', 1), ('1%', 0)):
            self.assertEqual(
                [policy.Verdict.GO_ON, policy.Verdict.OVER_BUDGET],
                [policy.verdict(amount(budget), 19, failed)
                 for failed in (allowed, allowed + 1)])

    def test_no_budget_is_no_limit(self):
        self.assertEqual(policy.Verdict.GO_ON, policy.verdict(None, 5, 5))

    def test_a_failed_canary_stops_it_whatever_the_budget(self):
        for budget in (None, amount('100%')):
            self.assertEqual(policy.Verdict.CANARY_FAILED,
                             policy.verdict(budget, 5, 1, canary_failed=True))
