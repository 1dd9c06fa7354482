# SPDX-License-Identifier: Apache-2.0

"""Groups of real instances, which signal with the real cfn-signal."""

import json

from tests.nova import base


class GroupTest(base.NovaTest):
    def _template(self, kind, **size):
        return {'heat_template_version': 'wallaby', 'resources': {
            'handle': {'type': 'AWS::CloudFormation::WaitConditionHandle'},
            'launch': self.launch_configuration(
                UserData={'get_resource': 'handle'}),
            'group': {'type': kind, 'properties': {
                'AvailabilityZones': ['nova'], **size,
                'LaunchConfigurationName': {'get_resource': 'launch'}}},
            'ready': {
                'type': 'AWS::CloudFormation::WaitCondition', 'properties': {
                    'Handle': {'get_resource': 'handle'}, 'Timeout': 300,
                    'Members': {'get_attr': ['group', 'refs_map']}}}}}

    def _status(self, stack):
        return self.client.resources.get(stack, 'ready').resource_status

    def _attribute(self, stack, name, attribute):
        return self.client.resources.get(stack, name).attributes[attribute]

    def _boot_new(self, stack, action, booted):
        """See the condition wait for each new instance in turn."""
        waiting = f'{action}_IN_PROGRESS'
        self.until(lambda: self._status(stack) == waiting, 240)
        instances = set(self._attribute(stack, 'group', 'refs'))
        for instance in instances - booted:
            self.outlast(1)  # Heat has had its chance to end it
            self.assertEqual(waiting, self._status(stack))
            self.cfn_signal(self.user_data(instance)['cfn-userdata'], instance)
        self._wait_for_stack_status(stack, f'{action}_COMPLETE')
        self.assertEqual(instances, set(json.loads(
            self._attribute(stack, 'ready', 'Data'))))
        return instances

    def _regrow(self, of_size):
        stack = self.stack_create(template=of_size(2), expected_status=None)
        first = self._boot_new(stack, 'CREATE', set())
        self.update_stack(stack, of_size(1))
        self.update_stack(stack, of_size(2),
                          expected_status='UPDATE_IN_PROGRESS')
        second = self._boot_new(stack, 'UPDATE', first)
        self.assertEqual(1, len(second - first))

    def test_instance_group(self):
        self._regrow(lambda size: self._template('OS::Heat::InstanceGroup',
                                                 Size=size))

    def test_aws_group(self):
        self._regrow(lambda size: self._template(
            'AWS::AutoScaling::AutoScalingGroup', MinSize=0, MaxSize=2,
            DesiredCapacity=size))
