# SPDX-License-Identifier: Apache-2.0

from heat.api.openstack.v1 import deployment_fields
from heat.api.openstack.v1 import software_deployments
from heat.common import exception
from heat.common import policy
from heat.tests.api.openstack_v1 import tools
from heat.tests import common


class FieldsTest(common.HeatTestCase):
    def test_refused(self):
        for field, value in (
                ('status', 'BANANA'), ('status', ['FAILED']), ('status', 0),
                ('action', 'PEEL'), ('action', 'ACTION1\n'),
                ('input_values', 'a=b'), ('output_values', [1]),
                ('server_id', 'x' * 37), ('server_id', 7),
                ('server_id', 'a\0b'), ('config_id', '\ud800'),
                ('stack_user_project_id', 'x' * 65)):
            error = self.assertRaises(exception.Invalid,
                                      deployment_fields.check, {field: value})
            self.assertIn(f'"{field}"', str(error))

    def test_required(self):
        for body in ({}, {'server_id': None}, {'server_id': ''}):
            self.assertRaises(exception.Invalid, deployment_fields.check,
                              body, required=['server_id'])

    def test_accepted(self):
        for body in ({}, {'action': 'ACTION0', 'server_id': 'dummy_server'},
                     {'action': 'INIT', 'status': 'COMPLETE'},
                     {'input_values': [], 'status': None, 'action': ''}):
            self.assertIsNone(deployment_fields.check(body))


class ControllerTest(tools.ControllerTest, common.HeatTestCase):
    def test_create_and_update_check_them(self):
        self.patchobject(policy.Enforcer, 'enforce')
        api = software_deployments.SoftwareDeploymentController({})
        req = self._post('/software_deployments', '{}')
        api.rpc_client = None  # it must not be reached
        self.assertRaises(exception.Invalid, api.create, req,
                          tenant_id=self.tenant, body={})
        self.assertRaises(exception.Invalid, api.update, req,
                          tenant_id=self.tenant, deployment_id='an-id',
                          body={'status': 'BANANA'})
