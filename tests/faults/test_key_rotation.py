# SPDX-License-Identifier: Apache-2.0

import subprocess
import sys

from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts
from tests.faults import base

NEW_KEY = 'n' * 32


class KeyRotationTest(base.FaultTest, test_rollouts.Rollouts,
                      test_inventory.InventoryTest):
    def manage(self, *arguments):
        folder = self.cloud.folder
        subprocess.run([
            sys.executable, '-c', 'from heat.cmd import manage; manage.main()',
            '--config-file', folder / 'heat.conf', 'update_params',
            *arguments], check=True, capture_output=True)

    def stored(self):
        return str([self.sql('SELECT work FROM software_rollout'),
                    self.sql('SELECT own_metadata FROM software_server')])

    def as_before_an_upgrade(self):
        """Have the next engine to start encrypt what is in plain text."""
        self.sql("DELETE FROM engine_lease WHERE name = 'migrated'")

    def test_our_tables_follow_heats_key(self):
        first, second = hosts = self.register(), self.register()
        path = self.start(hosts, max_parallel=1,
                          input_values={'word': 'marigold'})
        run = self.next_run(first)
        self.assertNotIn('marigold', self.stored())

        # As Heat's manual has it: decrypt, and change the key.
        self.manage('decrypt')
        self.addCleanup(self.as_before_an_upgrade)
        self.addCleanup(self.manage, 'decrypt', NEW_KEY)
        self.assertIn('marigold', self.stored())
        self.as_before_an_upgrade()
        self.configure('heat', {'DEFAULT': {'auth_encryption_key': NEW_KEY}})
        self.assertNotIn('marigold', self.stored())

        self.assertEqual([run.id], [each.id for each in first.runs()])
        run.signal()
        run = self.next_run(second)
        self.assertEqual('marigold', run.inputs['word'])
        run.signal()
        self.ended(path, 'COMPLETE')
