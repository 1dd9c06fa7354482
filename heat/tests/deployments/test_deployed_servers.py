# SPDX-License-Identifier: Apache-2.0

from keystoneauth1 import exceptions

from heat.engine.clients.os import nova
from heat.tests.deployments import base
from heat.tests import utils


class ServerExistsTest(base.EngineTest):
    def test_without_nova(self):
        self.patchobject(nova.NovaClientPlugin, 'get_server',
                         side_effect=exceptions.EndpointNotFound)
        server = self.make_server()
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'run': {'type': 'OS::Heat::SoftwareDeployment'}}})
        deployment = {'server_id': server.resource_id}
        self.assertTrue(stack['run']._server_exists(deployment))
        self.stack.delete()
        self.assertFalse(stack['run']._server_exists(deployment))
