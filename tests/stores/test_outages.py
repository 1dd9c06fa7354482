# SPDX-License-Identifier: Apache-2.0

"""These stop Swift or Zaqar, so they need the cloud to themselves."""

import time

from tests.faults import base as faults
from tests.stores import base


class OutageTest(base.RealAgentTest, faults.FaultTest):
    def test_a_run_is_pushed_once_the_store_is_back(self):
        self.kill(self.store)
        path = self.standalone(1)
        time.sleep(3)  # so that a prompt second try fails too
        self.restart(self.store)
        self.real.start()
        self.until(self.ran, timeout=60)
        self.assertEqual('COMPLETE', self.finished(path)['status'])
        self.assertEqual(['CREATE 1'], self.ran())
        self.assertFalse('temp_url_sig' in self.logs(), 'A URL was logged')
