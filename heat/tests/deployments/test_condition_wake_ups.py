# SPDX-License-Identifier: Apache-2.0

import time

from oslo_utils import timeutils

from heat.common import exception
from heat.engine import scheduler
from heat.engine.waiting import wake_ups
from heat.engine.waiting import watches
from heat.tests.deployments import waits


class WakeUpTest(waits.WaitTest):
    def wait_on(self, transport):
        """Start to wait, and return a mock of the look at the signals."""
        self.make_handle(
            {**waits.HANDLE, 'properties': {'signal_transport': transport}},
            ready=waits.condition())
        self.patchobject(scheduler, 'ENABLE_SLEEP', new=True)
        look = self.patchobject(self.handle, 'get_status', return_value=[])
        self.begin()
        self.addCleanup(self.task.cancel)
        self.assertFalse(self.finishes())
        return look

    def test_looks_only_when_there_is_news(self):
        look = self.wait_on('TOKEN_SIGNAL')
        look.return_value = ['SUCCESS']
        wake_ups.send(self.ctx, self.stack.id, 'another', followed=True)
        self.assertFalse(self.finishes())
        self.assertEqual(1, look.call_count)
        wake_ups.send(self.ctx, self.stack.id, 'handle', followed=True)
        self.assertTrue(self.finishes())

    def test_rests_until_its_timeout(self):
        rest = self.patchobject(watches.Watch, 'rest')
        self.wait_on('TOKEN_SIGNAL')
        self.assertAlmostEqual(time.time() + 60, rest.call_args.args[0],
                               delta=30)

    def test_timeout_needs_no_news(self):
        self.wait_on('TOKEN_SIGNAL')
        self.patchobject(timeutils, 'is_older_than', return_value=True)
        self.assertRaises(exception.ResourceFailure, self.finishes)

    def test_swift_is_polled(self):
        self.assertEqual(3, self.wait_on('TEMP_URL_SIGNAL').call_count)

    def test_zaqar_is_polled(self):
        self.assertEqual(3, self.wait_on('ZAQAR_SIGNAL').call_count)
