# SPDX-License-Identifier: Apache-2.0

from heat.tests.deployments import base


class ServerMetadataTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.server = self.make_server()

    def deploy(self):
        return self.make_deployment(
            server_id=self.server.resource_id)['config_id']

    def test_a_stale_write_keeps_a_new_deployment(self):
        stale = dict(self.server.metadata_get(refresh=True), other='value')
        config_id = self.deploy()
        self.server.metadata_set(stale)
        self.assertEqual([config_id], self.published(self.server))
        self.assertEqual('value', self.server.metadata_get(True)['other'])

    def test_publishing_while_the_server_is_locked(self):
        with self.server.lock('an-engine'):
            config_id = self.deploy()
        self.assertEqual([config_id], self.published(self.server))
