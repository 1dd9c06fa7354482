# SPDX-License-Identifier: Apache-2.0

from heat.engine import scheduler
from heat.tests.deployments import waits


class DeleteTest(waits.WaitTest):
    def test_signals_outlive_a_condition(self):
        self.make_handle(old=waits.condition(), new=waits.condition())
        self.signal('a')
        self.make('old')
        scheduler.TaskRunner(self.stack['old'].delete)()
        self.begin('new')
        self.assertTrue(self.finishes())
