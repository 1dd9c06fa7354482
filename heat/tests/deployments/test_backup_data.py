# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from heat.tests.deployments import base


class BackupDataTest(base.EngineTest):
    def test_each_id_keeps_its_own_data(self):
        old = self.make_server()
        backup = self.stack
        failed = self.make_server()
        failed.state_set('CREATE', 'FAILED')
        for server in (old, failed):
            server.data_set('owner', server.resource_id)

        with mock.patch.object(backup, 'delete'):
            self.stack._delete_backup_stack(backup)
        self.assertEqual(old.uuid, failed.resource_id)
        for server in (old, failed):
            self.assertEqual(server.resource_id, server.data()['owner'])
