# SPDX-License-Identifier: Apache-2.0

from unittest import mock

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

    def test_a_server_reads_only_its_own_scripts(self):
        server = base.server(software_config_transport='POLL_SERVER_HEAT')
        stack = self.create(base.template(
            config={'type': 'OS::Heat::SoftwareConfig'}, a=server, b=server,
            **{f'on_{name}': {
                'type': 'OS::Heat::SoftwareDeployment',
                'properties': {'config': {'get_resource': 'config'},
                               'server': {'get_resource': name},
                               'signal_transport': 'NO_SIGNAL'}}
               for name in 'ab'}))
        self.settle(stack, 'CREATE_COMPLETE')
        host, other = self.guest(stack, 'a'), self.guest(stack, 'b')

        own = self.expect(200, host.api.get(
            f'/software_deployments/metadata/{host.id}'))
        run, = host.runs()
        self.assertEqual([run.id], [c['id'] for c in own.json()['metadata']])
        for path in (f'/software_deployments/metadata/{other.id}',
                     f'{stack}/resources/b/metadata'):
            self.assertIn(host.api.get(path).status_code, (403, 404), path)


class DisabledOwnerTest(base.DeploymentsTest):
    def test_another_user_deletes_the_stack(self):
        owner = self.neighbour(project_id=self.api.get_project_id())
        with mock.patch.object(self, 'api', owner):
            self.new_server()
        self.keystone().users.update(owner.get_user_id(), enabled=False)
        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')
