# SPDX-License-Identifier: Apache-2.0

import datetime

from oslo_utils import timeutils

from heat.common import exception
from heat.tests.deployments import waits


class TimeoutTest(waits.WaitTest):
    def run_out(self):
        self.begin()
        self.patchobject(timeutils, 'utcnow', return_value=(
            timeutils.utcnow() + datetime.timedelta(seconds=61)))

    def reason(self):
        self.run_out()
        return self.assertRaises(exception.ResourceFailure,
                                 self.finishes).error_message

    def test_reasons_that_are_not_plain_text(self):
        self.make_handle(ready=waits.condition())
        self.signal('a', status='FAILURE', reason=7)
        self.signal('b', status='FAILURE', reason='\ud800')
        self.assertEqual('7;\\ud800', self.reason())
