# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from heat.common import exception
from heat.common import grouputils
from heat.tests import common
from heat.tests.deployments import waits
from heat.tests import utils


class RefsTest(common.HeatTestCase):
    scenarios = [('native', {'kind': 'OS::Heat::InstanceGroup'}),
                 ('aws', {'kind': 'AWS::AutoScaling::AutoScalingGroup'})]

    def setUp(self):
        super().setUp()
        self.stack = utils.parse_stack(waits.template(
            group={'type': self.kind}))
        self.group = self.stack['group']

    def test_failed_members_are_left_out(self):
        self.patchobject(self.group, 'get_output', return_value={
            'a': 'id-a', 'b': 'id-b', 'failed': 'id-c'})
        self.patchobject(grouputils.GroupInspector, 'member_names',
                         return_value=['b', 'a'])
        self.assertEqual(['id-b', 'id-a'], self.group.FnGetAtt('refs'))
        self.assertEqual({'a': 'id-a', 'b': 'id-b'},
                         self.group.FnGetAtt('refs_map'))

    def test_get_attr_with_no_name_gives_what_it_did(self):
        stack = utils.parse_stack(waits.template(
            group={'type': self.kind},
            every={'type': 'OS::Heat::Value',
                   'properties': {'value': {'get_attr': ['group']}}}))
        self.assertEqual({'InstanceList'}, stack['group'].referenced_attrs())

    def test_nested_stack_from_before_it_had_outputs(self):
        self.patchobject(self.group, 'get_output',
                         side_effect=exception.NotFound)
        member = mock.Mock(**{'FnGetRefId.return_value': 'id-a'})
        member.name = 'a'
        self.patchobject(grouputils, 'get_members', return_value=[member])
        self.assertEqual({'a': 'id-a'}, self.group.FnGetAtt('refs_map'))
