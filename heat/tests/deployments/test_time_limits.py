# SPDX-License-Identifier: Apache-2.0

import datetime
import time

from oslo_utils import timeutils

from heat.common import exception
from heat.tests.deployments import waiting


class TimeLimitsTest(waiting.WaitingTest):
    def pass_time(self, seconds):
        later = timeutils.utcnow() + datetime.timedelta(seconds=seconds)
        self.patchobject(timeutils, 'utcnow', return_value=later)
        self.patchobject(time, 'time', return_value=time.time() + seconds)

    def assertEndsTheWait(self, limit):
        task = self.begin(self.define(signal_transport='URL_SIGNAL',
                                      **{limit: 600}))
        self.pass_time(500)
        self.assertFalse(task.step())
        self.pass_time(200)
        reason = str(self.assertRaises(exception.ResourceFailure, task.step))
        self.assertIn(f'({limit}: 600 s)', reason)
        self.assertIn(f'{self.server.resource_id} has never polled', reason)

    def test_timeout(self):
        self.assertEndsTheWait('timeout')

    def test_delivery_timeout(self):
        self.assertEndsTheWait('delivery_timeout')

    def test_a_wait_that_the_stack_ends_is_explained_too(self):
        resource = self.define(signal_transport='URL_SIGNAL')
        self.begin(resource).cancel()
        for reason in (resource.status_reason,
                       self.row(resource).status_reason):
            self.assertIn('has never polled', reason)
