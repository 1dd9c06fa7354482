# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from oslo_config import cfg

from heat.api.aws import exception as aws_exception
from heat.api.cfn.v1 import signal
from heat.common import context
from heat.common import policy
from heat.common import wsgi
from heat.engine import readers
from heat.rpc import client
from heat.tests.deployments import base
from heat.tests import utils


def request_of(roles):
    req = wsgi.Request.blank('/', headers={
        'X-Roles': roles, 'X-Project-Id': 'ours', 'X-User-Id': 'someone'})
    context.ContextMiddleware(None, None).process_request(req)
    return req


class ReadersTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        # The default rules, with no policy file.
        self.patchobject(cfg.ConfigOpts, 'find_file', return_value=None)
        self.patchobject(policy, 'get_enforcer',
                         return_value=policy.Enforcer())

    def test_who_gets_masked_answers(self):
        for roles, is_masked in (('reader', True), ('member,reader', False),
                                 ('heat_stack_user', False), ('', True)):
            cnxt = request_of(roles).context
            self.assertEqual(is_masked, cnxt.gets_masked_answers, roles)
            in_an_engine = context.RequestContext.from_dict(cnxt.to_dict())
            self.assertFalse(in_an_engine.gets_masked_answers)

    def test_a_reader_cannot_signal_on_the_cfn_api(self):
        self.assertRaises(
            aws_exception.HeatAccessDeniedError,
            signal.SignalController({}).signal, request_of('reader'), 'arn')

    def test_any_answer_of_the_engine_is_masked(self):
        self.patch('heat.rpc.software.call').side_effect = (
            lambda cnxt, _method, **arguments:
            readers.Endpoint().mask(cnxt, **arguments))
        rpc = client.EngineClient()
        rpc._client = mock.Mock()
        rpc._client.call.return_value = self.engine.show_software_config(
            self.ctx, self.make_config(inputs=[{'name': 'a', 'value': 'b'}]))
        for roles, script, value in (('reader', '******', '******'),
                                     ('member', 'true', 'b')):
            shown = rpc.call(request_of(roles).context, ('a_new_call', {}))
            self.assertEqual(
                ('config', script, 'a', value),
                (shown['name'], shown['config'], shown['inputs'][0]['name'],
                 shown['inputs'][0]['value']))

    def test_a_secret_is_masked_wherever_a_template_puts_it(self):
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'parameters': {'word': {'type': 'string', 'hidden': True}},
            'resources': {'made': {'type': 'OS::Heat::RandomString'}},
            'outputs': {'both': {'value': {'list_join': [' and ', [
                {'get_param': 'word'}, {'get_attr': ['made', 'value']}]]}}},
        }, {'word': 'COMPLETE'})
        stack.create()
        stack.store()
        shown, = readers.Endpoint().mask(self.ctx, self.engine.show_stack(
            self.ctx, stack.identifier()), None)
        self.assertEqual(
            ('COMPLETE', '****** and ******'),
            (shown['stack_status'], shown['outputs'][0]['output_value']))
