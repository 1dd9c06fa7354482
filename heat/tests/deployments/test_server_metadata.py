# SPDX-License-Identifier: Apache-2.0

from heat.tests.deployments import base


class ServerMetadataTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.server = self.make_server()

    def deploy(self):
        return self.make_deployment(
            server_id=self.server.resource_id)['config_id']

    def test_publishing_while_the_server_is_locked(self):
        with self.server.lock('an-engine'):
            config_id = self.deploy()
        self.assertEqual([config_id], self.published(self.server))
