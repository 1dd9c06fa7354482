# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from heat.api.openstack.v1 import software_deployments
from heat.common import exception
from heat.common import policy
from heat.tests.api.openstack_v1 import tools
from heat.tests import common


class FieldsTest(tools.ControllerTest, common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.patchobject(policy.Enforcer, 'enforce')
        self.api = software_deployments.SoftwareDeploymentController({})
        self.engine = self.api.rpc_client = mock.Mock()
        self.req = self._post('/software_deployments', '{}')

    def create(self, **fields):
        self.api.create(self.req, tenant_id=self.tenant, body={
            'config_id': 'a-config', 'server_id': 'a-server', **fields})
        return self.engine.create_software_deployment.call_args.kwargs

    def update(self, **fields):
        self.api.update(self.req, tenant_id=self.tenant,
                        deployment_id='an-id', body=fields)
        return self.engine.update_software_deployment.call_args.kwargs

    def assertNamed(self, field, send, value, **others):
        error = self.assertRaises(exception.Invalid, send,
                                  **{field: value}, **others)
        self.assertIn(f'"{field}"', str(error))
        self.assertEqual([], self.engine.mock_calls)

    def test_what_cannot_be_stored(self):
        for field, value in (('status', ['FAILED']), ('status', 'x' * 256),
                             ('action', {'a': 1}), ('action', 'a\0b'),
                             ('config_id', '\ud800')):
            self.assertNamed(field, self.create, value)
            self.assertNamed(field, self.update, value)
        for field, value in (('server_id', 'x' * 37), ('server_id', 7),
                             ('stack_user_project_id', 'x' * 65)):
            self.assertNamed(field, self.create, value)
        self.assertNamed('output_values', self.update, [1])

    def test_required(self):
        for field in ('server_id', 'config_id'):
            for blank in (None, ''):
                self.assertNamed(field, self.create, blank)

    def test_a_run_needs_words_that_heat_knows(self):
        for field, value in (('status', 'BANANA'), ('action', 'PEEL'),
                             ('action', 'ACTION1\n'), ('input_values', 'a=b')):
            for send in (self.create, self.update):
                self.assertNamed(field, send, value,
                                 signal_transport='URL_SIGNAL')

    def test_a_caller_keeps_its_own_words(self):
        for field, value in (('action', 'BACKUP'), ('action', 'x' * 255),
                             ('action', 2), ('status', 'en attente \uff01'),
                             ('input_values', ['a=b']), ('action', '')):
            for send in (self.create, self.update):
                self.assertEqual(value, send(**{field: value})[field])
        self.assertEqual('a\tb', self.create(server_id='a\tb')['server_id'])

    def test_a_field_that_is_not_read_is_not_checked(self):
        self.assertNotIn('output_values', self.create(output_values='none'))
        self.assertEqual({'status': 'FAILED'}, self.update(
            status='FAILED', server_id=7, stack_user_project_id=7))
