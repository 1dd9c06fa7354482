# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


class OwnershipTest(base.DeploymentsTest):
    def test_another_project_cannot_deploy_to_a_server(self):
        host = self.new_server()
        self.new_deployment(
            self.neighbour(), server_id=host.id, status='IN_PROGRESS',
            stack_user_project_id=self.identity_client.project_id)
        own = self.deployment(self.new_deployment(server_id=host.id))

        self.assertEqual([own['config_id']], [run.id for run in host.runs()])
        listed = self.api.get(f'/software_deployments/metadata/{host.id}')
        self.assertEqual([own['config_id']],
                         [c['id'] for c in listed.json()['metadata']])
