# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


def fleet(version, held):
    """Deploy to "up" and "down" as a group, and to "down" once more."""
    shared = {'config': {'get_resource': 'config'},
              'input_values': {'version': version},
              'signal_transport': 'CFN_SIGNAL'}
    return base.template(
        up=base.server(), down=base.server(no_new_deployments=held),
        config={'type': 'OS::Heat::SoftwareConfig',
                'properties': {'group': 'script', 'config': 'true'}},
        single={'type': 'OS::Heat::SoftwareDeployment', 'properties': {
            **shared, 'server': {'get_resource': 'down'}}},
        group={'type': 'OS::Heat::SoftwareDeploymentGroup', 'properties': {
            **shared, 'servers': {name: {'get_resource': name}
                                  for name in ('up', 'down')}}})


class HeldServerTest(base.DeploymentsTest):
    def answer(self, host, count, action, version):
        def new_runs():
            runs = [run for run in host.runs() if run.id not in self.answered]
            return len(runs) == count and runs

        for run in self.until(new_runs):
            self.assertEqual((action, version),
                             (run.action, run.inputs['version']))
            self.answered.add(run.id)
            self.expect(200, run.signal(deploy_stdout=version))

    def assertSettled(self, status, stdout):
        self.settle(self.stack, status)
        for host in (self.up, self.down):
            self.assertLessEqual({run.id for run in host.runs()},
                                 self.answered)
        if stdout:
            self.assertEqual(stdout, self.stdout(self.stack, 'single'))

    def test_a_release_runs_what_was_missed_once(self):
        self.answered = set()
        self.stack = self.create(fleet('1', held=True))
        self.up = self.guest(self.stack, 'up')
        self.down = self.guest(self.stack, 'down')
        self.answer(self.up, 1, 'CREATE', '1')
        self.assertSettled('CREATE_COMPLETE', None)
        self.expect(409, self.api.post('/software_deployments', json={
            'server_id': self.down.id, 'config_id': self.new_config(),
            'signal_transport': 'URL_SIGNAL'}))

        self.update(self.stack, fleet('1', held=False))
        self.answer(self.down, 2, 'CREATE', '1')
        self.assertSettled('UPDATE_COMPLETE', '1')

        self.update(self.stack, fleet('2', held=True))
        self.answer(self.up, 1, 'UPDATE', '2')
        self.assertSettled('UPDATE_COMPLETE', '1')

        self.update(self.stack, fleet('2', held=False))
        self.answer(self.down, 2, 'UPDATE', '2')
        self.assertSettled('UPDATE_COMPLETE', '2')

        self.update(self.stack, fleet('2', held=False))
        self.assertSettled('UPDATE_COMPLETE', '2')
