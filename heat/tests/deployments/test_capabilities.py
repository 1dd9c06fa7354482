# SPDX-License-Identifier: Apache-2.0

import os
from unittest import mock
import uuid

from oslo_config import cfg
from oslo_log import log as logging
import webob

import heat
from heat.common import capability
from heat.common import config
from heat.common import exception
from heat.rpc import namespaces
from heat.tests import common

ID = str(uuid.uuid4())


def proof_of(url):
    return capability.prove(url.partition('token=')[2])


class TokenTest(common.HeatTestCase):
    def test_a_replaced_url(self):
        old = capability.issue('http://h/v1', 'kind', ID)
        url = capability.issue('http://h/v1', 'kind', ID, replacing=old)
        other = capability.issue('http://h/v1', 'kind', ID)
        self.assertEqual(
            [(True, True), (False, True), (False, False)],
            [(capability.grants(url, proof_of(held)),
              capability.once_granted(url, proof_of(held)))
             for held in (url, old, other)])

    def test_no_url_grants_nothing(self):
        self.assertFalse(capability.grants(None, capability.prove('')))
        self.assertFalse(capability.once_granted(None, capability.prove('')))

    def test_base(self):
        context = mock.Mock()
        for found, base in (
                ('https://h/heat-api/v1/a-project', 'https://h/heat-api/v1'),
                ('http://v1:8004/', 'http://v1:8004/v1'),
                ('http://[::1]:8004/v1/', 'http://[::1]:8004/v1')):
            context.clients.client_plugin().url_for.return_value = found
            self.assertEqual(base, capability.api_url(context))
        cfg.CONF.set_override('api_url', 'http://inside', 'capability_urls')
        self.assertEqual('http://inside/v1', capability.api_url(context))

    def test_disabled(self):
        cfg.CONF.set_override('enabled', False, 'capability_urls')
        self.assertRaises(exception.NotSupported, capability.api_url, None)


class PipelineTest(common.HeatTestCase):
    """Heat's own api-paste.ini, in each flavor."""

    scenarios = [(f'{app} {flavor}', {'app': app, 'flavor': flavor})
                 for app, flavor in (
                     ('heat-api', None), ('heat-api', 'standalone'),
                     ('heat-api', 'custombackend'), ('heat-api', 'noauth'),
                     ('heat-api-cfn', None), ('heat-api-cfn', 'standalone'))]

    def setUp(self):
        super().setUp()
        logging.register_options(cfg.CONF)
        self.mock_find_file.side_effect = lambda name: os.path.join(
            heat.__path__[0], '../etc/heat', name) if '.ini' in name else None
        cfg.CONF([], project='heat', default_config_files=[])
        cfg.CONF.set_override('flavor', self.flavor, 'paste_deploy')
        self.patch('heat.common.endpoint_utils.get_auth_uri',
                   return_value='http://keystone.invalid/v3')
        self.call = self.patchobject(namespaces, 'call')
        self.patch('heat.rpc.client.EngineClient.authenticated_to_backend',
                   return_value=False)
        self.pipeline = config.load_paste_app(self.app)

    def put(self, path=f'/v1/deployment_signals/{ID}?token=secret', **headers):
        return webob.Request.blank(path, method='PUT', body=b'{"a": 1}',
                                   headers=headers).get_response(self.pipeline)

    def test_the_engine_is_asked_by_nobody_with_a_digest(self):
        response = self.put(**{'X-Roles': 'admin', 'X-Project-Id': 'p'})
        self.assertEqual(200, response.status_code)
        context = self.call.call_args.args[0]
        self.assertEqual((False, None, []),
                         (context.is_admin, context.project_id, context.roles))
        self.assertEqual({'entity_id': ID, 'reading': {'details': {'a': 1}},
                          'proof': capability.prove('secret')},
                         self.call.call_args.kwargs)

    def test_errors_are_in_the_format_of_the_api(self):
        self.call.side_effect = exception.ServiceUnavailable(reason='down')
        response = self.put()
        self.assertEqual(503, response.status_code)
        self.assertIn('xml' if 'cfn' in self.app else 'json',
                      response.content_type)

    def test_near_misses_are_passed_on(self):
        for path in ('/v1/deployment_signals', f'/v1/stacks/{ID}',
                     f'/v1/deployment_signals/{ID}/more',
                     f'/v1/p/deployment_signals/{ID}'):
            self.assertGreaterEqual(self.put(path).status_code, 400)
        self.call.assert_not_called()

    def test_disabled(self):
        cfg.CONF.set_override('enabled', False, 'capability_urls')
        self.assertGreaterEqual(self.put().status_code, 400)
        self.call.assert_not_called()
