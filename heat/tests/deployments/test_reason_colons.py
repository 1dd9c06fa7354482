# SPDX-License-Identifier: Apache-2.0

from heat.common import exception
from heat.tests import common


class ColonsTest(common.HeatTestCase):
    def passed_up(self, reason):
        return str(exception.ResourceFailure(reason, None, action='CREATE'))

    def test_a_message_is_kept_as_it_is(self):
        for message in ('Served at 2026-01-01T17:51:21Z: no signal',
                        'code : 2, at http://[::1]:80/', 'usage:\n  it', ''):
            self.assertEqual(
                f'Error: resources.run: {message}', self.passed_up(
                    f'Resource CREATE failed: Error: resources.run: '
                    f'{message}'))

    def test_a_time_is_not_taken_for_a_path(self):
        reason = 'Resource CREATE failed: no poll since 17:51:21Z'
        self.assertEqual(reason, self.passed_up(reason))
