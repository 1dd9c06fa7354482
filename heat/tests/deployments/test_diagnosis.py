# SPDX-License-Identifier: Apache-2.0

import dataclasses
import datetime

from heat.engine.software.rules import diagnosis
from heat.tests import common

BEFORE, PUBLISHED, SERVED, LATER = (datetime.datetime(2026, 1, 1, hour)
                                    for hour in range(4))
FACTS = diagnosis.Facts('a-server', 'script', diagnosis.Route.POLLED,
                        PUBLISHED)


class DiagnoseTest(common.HeatTestCase):
    def test_each_case_has_its_own_words(self):
        before = {'last_poll_at': BEFORE}
        served = {'last_poll_at': SERVED, 'served_at': SERVED}
        for code, words, facts in (
                ('NEVER_POLLED', 'never polled', {}),
                ('NOT_SERVED', 'before this run', before),
                ('NOT_SERVED', 'deployment d,', {**before, 'busy_with': 'd'}),
                ('NOT_SERVED', 'took 12 s',
                 {**before, 'slow_poll_seconds': 12}),
                ('SERVED', 'no further poll', served),
                ('SERVED', "missing 'script' hook",
                 {**served, 'last_poll_at': LATER}),
                ('SERVED', 'no signal is expected',
                 {**served, 'expects_signal': False}),
                ('SIGNAL_REFUSED', '100%d', {'refusal': '100%d'}),
                ('SIGNALLED', 'result', {'signalled': True, 'refusal': 'x'}),
                ('ANSWERED', 'User ann',
                 {'signalled': True, 'answered_by': 'ann'}),
                ('NO_WAY_TO_SIGNAL', 'signal_transport',
                 {**served, 'can_signal': False}),
                ('NO_ROUTE', 'no route', {'route': diagnosis.Route.NONE}),
                ('UNKNOWN', 'Swift', {'route': diagnosis.Route.UNSEEN})):
            found = diagnosis.diagnose(dataclasses.replace(FACTS, **facts))
            self.assertEqual(code, found['code'])
            self.assertIn(words, found['message'])
            self.assertIn('a-server', found['message'])
