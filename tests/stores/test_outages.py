# SPDX-License-Identifier: Apache-2.0

"""These stop Swift or Zaqar, so they need the cloud to themselves."""

from tests.faults import base as faults
from tests.stores import base


class OutageTest(base.RealAgentTest, faults.FaultTest):
    def test_a_run_is_pushed_once_the_store_is_back(self):
        self.kill(self.store)
        path = self.standalone(1)
        # Two failures show that Heat keeps trying.
        failure = f'deliver deployment data to server {self.real.server_id}'
        self.until(lambda: self.logs().count(failure) > 1)
        self.restart(self.store)
        self.real.start()
        self.until(self.ran, timeout=60)
        self.assertEqual('COMPLETE', self.finished(path)['status'])
        self.assertEqual(['CREATE 1'], self.ran())
        self.assertFalse('temp_url_sig' in self.logs(), 'A URL was logged')


class UnreadResultTest(base.PlayedServerTest, faults.FaultTest):
    def test_a_result_that_was_not_read_before_the_time_limit(self):
        run = self.begin(timeout=600)
        engines = [name for name in self.heat_processes() if 'engine' in name]
        self.kill(*engines)
        self.send(run, {'deploy_stdout': 'ran 1'})
        # As the supervisor leaves it, if it comes before the next look.
        self.sql("UPDATE software_run SET state = 'TIMED_OUT', code = "
                 "'TIMEOUT', ended_at = UTC_TIMESTAMP(), deadline = NULL "
                 'WHERE config_id = :id', id=run.id)
        self.sql("UPDATE software_deployment SET status = 'FAILED', "
                 'updated_at = UTC_TIMESTAMP() + INTERVAL 2 SECOND '
                 'WHERE config_id = :id', id=run.id)
        self.restart(*engines)
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual('ran 1', self.stdout(self.stack))
