# SPDX-License-Identifier: Apache-2.0

from heat.common import grouputils
from heat.engine import template
from heat.tests.deployments import base
from heat.tests import utils


class DefaultTransportTest(base.EngineTest):
    def transport(self, **properties):
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'group': {
                'type': 'OS::Heat::SoftwareDeploymentGroup',
                'properties': {'servers': {'a': 'a'}, **properties}}}})
        return stack['group'].get_resource_def()['signal_transport']

    def test_members_keep_theirs_unless_told(self):
        self.assertEqual('CFN_SIGNAL', self.transport())
        self.patchobject(
            grouputils.GroupInspector, 'template',
            return_value=template.Template({
                'heat_template_version': 'wallaby',
                'resources': {'a': {
                    'properties': {'signal_transport': 'HEAT_SIGNAL'}}}}))
        self.assertEqual('HEAT_SIGNAL', self.transport())
        self.assertEqual('NO_SIGNAL',
                         self.transport(signal_transport='NO_SIGNAL'))
