# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks


class AllAttributesTest(stacks.StacksTest):
    """A deployment whose input is "get_attr" of another, with no name."""

    scenarios = [
        ('deployment', {'on': 'server', 'names': {
            'deploy_stdout', 'deploy_stderr', 'deploy_status_code'}}),
        ('group', {'on': ['server'], 'names': {
            'deploy_stdouts', 'deploy_stderrs', 'deploy_status_codes'}})]

    def reporting(self, held, version):
        make = stacks.deployment if self.on == 'server' else stacks.group
        return base.template(
            server=base.server(no_new_deployments=held), other=base.SERVER,
            config=stacks.config(),
            run=make(version, self.on, signal_transport=self.transport),
            named={'type': 'OS::Heat::Value', 'properties': {
                'value': {'get_attr': ['run', 'deploy_deferred']}}},
            report=stacks.deployment(
                on='other', signal_transport='NO_SIGNAL',
                input_values={'all': {'get_attr': ['run']}}))

    def test_a_hold_does_not_run_it_again(self):
        stack, _host = self.created(self.reporting(False, 1))
        other = self.guest(stack, 'other')
        first, = other.runs()
        self.assertEqual(self.names, set(first.inputs['all']))

        self.update(stack, self.reporting(True, 2))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertIn('UPDATE', str(self.attribute(stack, 'named', 'value')))
        self.assertEqual([first.id], [run.id for run in other.runs()])
