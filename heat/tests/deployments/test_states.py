# SPDX-License-Identifier: Apache-2.0

import random

from heat.engine.software.rules import states
from heat.tests import common

State = states.State
Code = states.Code
FINAL = {'SUCCEEDED', 'FAILED', 'TIMED_OUT', 'CANCELLED', 'SUPERSEDED',
         'SKIPPED', 'LOST'}


def allows(old, new, code=None):
    try:
        states.check(old, State(new), code)
    except ValueError:
        return False
    return True


class StatesTest(common.HeatTestCase):
    def test_any_life_goes_forward_to_an_end(self):
        rng, reached = random.Random(7), set()
        for _ in range(500):
            life = [None]
            while ways := [new for new in State if allows(life[-1], new)]:
                life.append(rng.choice(ways))
                self.assertEqual(len(life), len(set(life)), life)
            self.assertEqual([life[-1]], [s for s in life if s in FINAL])
            if life == [None, 'QUEUED', 'FAILED']:
                continue  # its rollout could not publish it
            if {'SERVED', 'SUCCEEDED', 'FAILED', 'TIMED_OUT'} & set(life):
                self.assertIn('PUBLISHED', life)
            if 'SKIPPED' in life:
                self.assertNotIn('PUBLISHED', life)
            reached.update(life)
        self.assertEqual({None, *State}, reached)

    def test_a_signal_needs_no_poll_on_record(self):
        for result in ('SUCCEEDED', 'FAILED'):
            self.assertTrue(allows('PUBLISHED', result, Code.SIGNAL))

    def test_only_a_late_result_changes_a_run_that_has_ended(self):
        self.assertEqual(
            {(old, new, 'LATE_SIGNAL')
             for old in ('TIMED_OUT', 'LOST', 'CANCELLED')
             for new in ('SUCCEEDED', 'FAILED')},
            {(old, new, code) for old in FINAL for new in State
             for code in Code if allows(old, new, code)})

    def test_the_status_of_a_deployment(self):
        for state, status in (
                ('PUBLISHED', 'IN_PROGRESS'), ('SERVED', 'IN_PROGRESS'),
                ('SUCCEEDED', 'COMPLETE'), ('FAILED', 'FAILED'),
                ('TIMED_OUT', 'FAILED'), ('CANCELLED', 'FAILED')):
            self.assertEqual(status, states.status_of(state))
