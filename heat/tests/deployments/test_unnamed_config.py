# SPDX-License-Identifier: Apache-2.0

from heat.tests.deployments import base


class UnnamedConfigTest(base.EngineTest):
    def test_sorted_first(self):
        server = self.make_server()
        configs = [self.make_config(name=name) for name in ('a', None)]
        for config_id in configs:
            self.make_deployment(server_id=server.resource_id,
                                 config_id=config_id)
        self.assertEqual(configs[::-1], self.published(server))
