# SPDX-License-Identifier: Apache-2.0

import subprocess
import sys

from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts
from tests.faults import base

NEW_KEY = 'n' * 32
# As it is, heat-manage fails on SQLite if an engine writes meanwhile.
MANAGE = """
from heat.cmd import manage
from heat_sandbox import sqlite
sqlite.allow_concurrent_writers()
manage.main()
"""


class KeyRotationTest(base.FaultTest, test_rollouts.Rollouts,
                      test_inventory.InventoryTest):
    def manage(self, *arguments):
        result = subprocess.run([
            sys.executable, '-c', MANAGE, '--config-file',
            self.cloud.folder / 'heat.conf', 'update_params', *arguments],
            capture_output=True, text=True)
        self.assertEqual(0, result.returncode, result.stderr)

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
