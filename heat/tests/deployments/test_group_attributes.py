# SPDX-License-Identifier: Apache-2.0

from heat.tests import common
from heat.tests.deployments import waits
from heat.tests import utils


class ResizeTest(common.HeatTestCase):
    def has_members(self, *names):
        self.rpc.show_stack.return_value = [{'outputs': [{
            'output_key': 'refs_map',
            'output_value': {name: f'id-{name}' for name in names}}]}]
        self.rpc.list_stack_resources.return_value = [
            {'resource_name': name, 'resource_status': 'COMPLETE',
             'creation_time': ''} for name in names]

    def test_attributes_follow_a_resize(self):
        stack = utils.parse_stack(waits.template(
            group={'type': 'OS::Heat::AutoScalingGroup'}))
        group = stack['group']
        self.rpc = self.patchobject(group, 'rpc_client').return_value
        self.patchobject(group, 'nested_identifier', return_value={})
        for method in ('_create_template', 'update_with_template',
                       'check_update_complete', '_lb_reload'):
            self.patchobject(group, method)
        self.has_members('a')
        self.assertEqual(['id-a'], group.FnGetAtt('refs'))
        self.has_members('a', 'b')
        group.resize(2)
        self.assertEqual(['id-a', 'id-b'], group.FnGetAtt('refs'))

    def test_outputs_follow_any_update(self):
        stack = utils.parse_stack(waits.template(
            group={'type': 'OS::Heat::ResourceGroup'}))
        group = stack['group']
        group.resource_id = 'a-stack'
        self.rpc = self.patchobject(group, 'rpc_client').return_value
        self.patchobject(group, 'nested_identifier', return_value={})
        self.patchobject(group, '_stack_kwargs',
                         return_value={'template_id': 1})
        self.patch('heat.objects.stack.Stack.get_status',
                   return_value=('CREATE', 'COMPLETE', '', None))
        self.has_members('a')
        self.assertEqual({'a': 'id-a'}, group.get_output('refs_map'))
        self.has_members('b')
        group.update_with_template(waits.template())
        self.assertEqual({'b': 'id-b'}, group.get_output('refs_map'))
