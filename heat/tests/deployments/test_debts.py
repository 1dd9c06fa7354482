# SPDX-License-Identifier: Apache-2.0

import json
import random

from heat.engine.deployments import debts
from heat.tests import common

BOTH = ('CREATE', 'UPDATE')


class DebtsTest(common.HeatTestCase):
    def test_the_stored_form(self):
        debt = debts.Debt('UPDATE', 'a', 'b', 'c', True, 'UPDATE', True)
        stored = json.loads(debt.dumps())
        self.assertEqual(1, stored['version'])
        self.assertEqual(debt, debts.Debt.loads(
            json.dumps({**stored, 'added_later': 1})))

    def test_failures_that_left_no_record(self):
        for failed, last, owed in (
                ('CREATE', None, 'CREATE'),
                ('CREATE', ('CREATE', 'FAILED'), 'CREATE'),
                ('CREATE', ('CREATE', 'COMPLETE'), None),
                ('UPDATE', ('CREATE', 'IN_PROGRESS'), 'CREATE'),
                ('UPDATE', ('UPDATE', 'COMPLETE'), 'UPDATE'),
                ('DELETE', ('DELETE', 'FAILED'), 'CREATE'),
                ('RESUME', ('RESUME', 'FAILED'), None)):
            debt = debts.after_failure(failed, None,
                                       last and debts.LastRun('c', *last))
            self.assertEqual(owed, debt and debt.action, (failed, last))

    def test_a_server_catches_up_and_repeats_nothing(self):
        """Updates whose runs succeed, fail, hang or are never published."""
        rng = random.Random(4)
        for _ in range(300):
            debt, last = debts.Debt('CREATE'), None
            created, has = False, None
            for step in range(12):
                wanted = rng.choice('ab')
                debt = debt.given(last)
                action = debt.owed(wanted, BOTH)
                self.assertEqual(
                    'CREATE' if not created else
                    None if has == wanted else 'UPDATE', action)
                if action is None:
                    continue
                if not debt.is_under_way(wanted, last):
                    debt = debts.Debt(action, None, wanted, str(step))
                status = rng.choice(['COMPLETE', 'FAILED', 'IN_PROGRESS', ''])
                if status:
                    last = debts.LastRun(debt.config_id, action, status)
                created |= status == 'COMPLETE'
                has = wanted if status == 'COMPLETE' else None
