# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import test_wait_handles
from heat_integrationtests.functional.deployments import waits

counted = test_wait_handles.counted


class TakeoverTest(waits.WaitsTest):
    def test_update_takes_over_from_a_waiting_condition(self):
        if not self.conf.convergence_engine_enabled:
            self.skipTest('Only convergence takes an update during another.')
        self.start(counted(2, timeout=3600))
        self.signal('a')
        self.reach(self.stack, 'ready', 'CREATE_IN_PROGRESS')
        self.update(self.stack, counted(1, timeout=3600))
        self.settle(self.stack, 'UPDATE_COMPLETE')
