# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


class AddedByUpdateTest(base.DeploymentsTest):
    def test_a_new_deployment_runs_during_the_update(self):
        # The transports are Heat's defaults, which a cloud may have changed.
        server = base.server(software_config_transport='POLL_SERVER_CFN')
        stack = self.create(base.template(server=server))
        self.settle(stack, 'CREATE_COMPLETE')
        host = self.guest(stack)

        self.update(stack, base.template(
            server=server,
            config={'type': 'OS::Heat::SoftwareConfig',
                    'properties': {'group': 'script', 'config': 'echo new'}},
            run={'type': 'OS::Heat::SoftwareDeployment', 'properties': {
                'config': {'get_resource': 'config'},
                'server': {'get_resource': 'server'},
                'signal_transport': 'CFN_SIGNAL'}}))
        run = self.next_run(host)
        self.assertEqual('echo new', run.config['config'])
        stored = self.expect(200, self.api.get(f'{stack}/template')).json()
        self.assertEqual({'server', 'config', 'run'}, set(stored['resources']))
        self.assertEqual('UPDATE_IN_PROGRESS',
                         self.show(stack)['stack_status'])

        self.expect(200, run.signal(deploy_stdout='new'))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('new', self.stdout(stack))
