# SPDX-License-Identifier: Apache-2.0

import fractions
import itertools
import math
import random

from heat.engine.software.rules import batches
from heat.tests import common


def amount(value):
    return batches.Amount.parse(value, 'field')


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
            error = self.assertRaises(ValueError, batches.Amount.parse,
                                      value, 'max_parallel', least=1)
            self.assertIn('max_parallel must be', str(error))


def batch_sizes(policy, total):
    sizes, progress = [], batches.Progress(total)
    while left := total - progress.started:
        sizes.append(min(policy.room(progress), left))
        progress = batches.Progress(
            total, started=sum(sizes),
            batches=progress.batches + (not policy.needs_canaries(progress)))
        assert sizes[-1], 'it would never end'
    return sizes


class RoomTest(common.HeatTestCase):
    def test_the_last_batch_size_repeats(self):
        self.assertEqual([1, 3, 3, 3], batch_sizes(
            batches.Policy(batch_sizes=[amount(1), amount('25%')]), 10))

    def test_canaries_go_first_and_alone(self):
        self.assertEqual([2, 3], batch_sizes(batches.Policy(amount(2)), 5))

    def test_a_batch_waits_for_the_whole_of_the_one_before(self):
        policy = batches.Policy(batch_sizes=[amount(3)])
        self.assertEqual([0, 3], [
            policy.room(batches.Progress(9, started=3, running=running))
            for running in (1, 0)])

    def test_a_script_that_outlasts_its_run_keeps_its_place(self):
        progress = batches.Progress(9, started=3, overruns=1)
        for policy in (batches.Policy(max_parallel=amount(3)),
                       batches.Policy(batch_sizes=[amount(3)])):
            self.assertEqual(2, policy.room(progress))

    def test_no_batch_mixes_in_canaries_or_passes_the_limit(self):
        rng = random.Random(2)
        for _ in range(500):
            total = rng.randint(1, 40)
            canaries = rng.randint(0, total) // 4
            policy = batches.Policy(
                amount(canaries), any_size(rng),
                [any_size(rng) for _ in range(rng.randint(0, 3))])
            sizes = batch_sizes(policy, total)
            self.assertIn(canaries, itertools.accumulate(sizes, initial=0))
            self.assertLessEqual(max(sizes),
                                 policy.max_parallel.as_size(total))

    def test_the_window_stays_full_once_the_canaries_have_ended(self):
        rng = random.Random(3)
        for _ in range(300):
            total, canaries = rng.randint(1, 40), rng.randint(0, 5)
            policy = batches.Policy(amount(canaries), any_size(rng))
            width = policy.max_parallel.as_size(total)
            started, running = 0, []
            for _ in range(total):
                more = min(total - started, policy.room(
                    batches.Progress(total, started, len(running))))
                running += range(started, started + more)
                started += more
                self.assertLessEqual(len(running), width)
                if min(running) < canaries:
                    self.assertLess(max(running), canaries)
                elif started < total:
                    self.assertEqual(width, len(running))
                running.remove(rng.choice(running))
            self.assertEqual((total, []), (started, running))


class StopTest(common.HeatTestCase):
    def test_a_budget_may_be_spent_but_not_passed(self):
        for limit, count, code in (
                ('max_errors', 'errors', 'TOO_MANY_ERRORS'),
                ('max_unreachable', 'unreachable', 'UNREACHABLE')):
            for budget, allowed in ((0, 0), (2, 2), ('10%', 1), ('1%', 0)):
                policy = batches.Policy(**{limit: amount(budget)})
                self.assertEqual([None, code], [
                    policy.reason_to_stop(
                        batches.Progress(19, 9, **{count: n}))
                    for n in (allowed, allowed + 1)])

    def test_no_budget_is_no_limit(self):
        self.assertIsNone(batches.Policy(max_errors=None).reason_to_stop(
            batches.Progress(9, started=5, errors=5, unreachable=4)))

    def test_a_failed_canary_stops_it_whatever_the_budget(self):
        for budget in (None, amount('100%')):
            policy = batches.Policy(amount(2), max_errors=budget)
            self.assertEqual(['CANARY_FAILED', None], [
                policy.reason_to_stop(batches.Progress(5, started, errors=1))
                for started in (2, 3)])
