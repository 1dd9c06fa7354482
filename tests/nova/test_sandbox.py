# SPDX-License-Identifier: Apache-2.0

"""The sandbox's Nova does what the other tests here rely on."""

from heat_integrationtests.common import test
from tests.nova import base


def _template(**resources):
    return {'heat_template_version': 'wallaby', 'resources': resources}


class SandboxTest(base.NovaTest):
    def _resource(self, stack, name):
        return self.client.resources.get(stack, name)

    def _server_ids(self):
        return [server.id for server in self.compute_client.servers.list()]

    def test_server_is_configured_replaced_and_deleted(self):
        # Stock Heat's default policy refuses the default transport.
        server = self.server(software_config_transport='POLL_SERVER_HEAT')
        stack = self.stack_create(template=_template(server=server))
        first = self._resource(stack, 'server').physical_resource_id
        self.start_agent(first)

        self.update_stack(stack, _template(
            server=server,
            config={'type': 'OS::Heat::SoftwareConfig', 'properties': {
                'group': 'script', 'config': '#!/bin/sh\necho hello\n'}},
            deployment={'type': 'OS::Heat::SoftwareDeployment', 'properties': {
                'server': {'get_resource': 'server'},
                'config': {'get_resource': 'config'}}}))
        ran = self.client.software_deployments.get(
            self._resource(stack, 'deployment').physical_resource_id)
        self.assertEqual('hello\n', ran.output_values['deploy_stdout'])

        self.update_stack(stack, _template(
            server=self.server(user_data_format='RAW', user_data='second')))
        second = self._resource(stack, 'server').physical_resource_id
        self.assertEqual({'cfn-userdata': 'second'}, self.user_data(second))
        self.assertNotIn(first, self._server_ids())
        self.assertIn(second, self._server_ids())

        self._stack_delete(stack)
        self.assertNotIn(second, self._server_ids())

    def test_group_member_signals_the_url_in_its_user_data(self):
        stack = self.stack_create(expected_status=None, template=_template(
            handle={'type': 'AWS::CloudFormation::WaitConditionHandle'},
            wait={'type': 'AWS::CloudFormation::WaitCondition', 'properties': {
                'Handle': {'get_resource': 'handle'}, 'Timeout': 120}},
            launch=self.launch_configuration(
                UserData={'get_resource': 'handle'}),
            group={'type': 'OS::Heat::InstanceGroup', 'properties': {
                'AvailabilityZones': ['nova'], 'Size': 1,
                'LaunchConfigurationName': {'get_resource': 'launch'}}}))
        self.assertTrue(test.call_until_true(60, 1, lambda: self._resource(
            stack, 'group').resource_status == 'CREATE_COMPLETE'))
        member, = self.client.resources.list(
            self._resource(stack, 'group').physical_resource_id)

        url = self.user_data(member.physical_resource_id)['cfn-userdata']
        self.cfn_signal(url, 'member', '--data', 'booted')

        self._wait_for_stack_status(stack, 'CREATE_COMPLETE')
        self.assertEqual('{"member": "booted"}',
                         self._resource(stack, 'wait').attributes['Data'])
