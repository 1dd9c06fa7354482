# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


class ConfigInUseTest(base.DeploymentsTest):
    def test_conflict(self):
        config_id = self.new_config()
        deployment = self.new_deployment(config_id=config_id)
        self.expect(409, self.api.delete(f'/software_configs/{config_id}'))
        self.expect(204, self.api.delete(deployment))
        self.expect(204, self.api.delete(f'/software_configs/{config_id}'))
