# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base as api
from heat_sandbox import agent
from heat_sandbox import settings
from tests.agents import base


class PathTest(base.AgentTest):
    def test_a_server_in_a_group(self):
        stack = self.create(api.template(fleet={
            'type': 'OS::Heat::ResourceGroup',
            'properties': {'resource_def': api.SERVER}}))
        self.settle(stack, 'CREATE_COMPLETE')
        name = stack.split('/')[2]
        self.assertEqual(
            self.guest(self.nested(stack, 'fleet'), '0').id,
            agent.Agent.of_resource(self.cloud, name, 'fleet/0').server_id)
        for path, cause in (('fleet/0/a', '0 has no nested stack'),
                            ('fleet/', 'empty')):
            self.assertRaisesRegex(settings.SandboxError, cause,
                                   agent.Agent.of_resource, self.cloud, name,
                                   path)
