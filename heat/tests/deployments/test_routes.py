# SPDX-License-Identifier: Apache-2.0

import io
import os
import uuid

from keystoneauth1 import exceptions as keystone_errors
from kombu import exceptions as kombu_errors
from oslo_config import cfg
from oslo_log import log as logging
import oslo_messaging
import webob
import webob.exc

import heat
from heat.api.aws import exception as aws_exception
from heat.api.cfn import wsgi as cfn_api
from heat.api.guest import availability
from heat.api.guest import bodies
from heat.api.guest import polls
from heat.api.guest import routes
from heat.api.middleware import fault
from heat.api.openstack import wsgi as heat_api
from heat.common import capability
from heat.common import config
from heat.common import exception
from heat.common import messaging
from heat.common import request_timing
from heat.rpc import software as software_rpc
from heat.tests import common
from heat.tests import utils

ID = str(uuid.uuid4())
POLL = '/p/stacks/s/i/resources/r/metadata'


def application(test, entry_point, flavor=None):
    """Start an API as a web server does, with Heat's own api-paste.ini."""
    test.mock_find_file.side_effect = lambda name: os.path.join(
        heat.__path__[0], '../etc/heat', name) if '.ini' in name else None
    test.patch('sys.argv', new=['heat'])
    test.patchobject(cfg, 'find_config_files', return_value=[])
    for name in ('i18n', 'messaging', 'profiler'):
        test.patchobject(entry_point, name)
    test.patchobject(logging, 'setup')
    test.patchobject(config, 'set_config_defaults', side_effect=lambda: (
        cfg.CONF.set_override('flavor', flavor, 'paste_deploy')))
    test.patch('heat.common.endpoint_utils.get_auth_uri',
               return_value='http://keystone.invalid/v3')
    test.patchobject(availability, 'announce')
    return entry_point.init_application()


def router(test, pipeline):
    test.patchobject(availability, 'announce')
    return routes.Router('an-api', pipeline, routes.HEAT_API + routes.CFN_API)


class PipelineTest(common.HeatTestCase):
    """Heat's own api-paste.ini, in each flavor."""

    scenarios = [(f'{app} {flavor}', {'app': app, 'flavor': flavor})
                 for app, flavor in (
                     ('heat-api', None), ('heat-api', 'standalone'),
                     ('heat-api', 'custombackend'), ('heat-api', 'noauth'),
                     ('heat-api-cfn', None), ('heat-api-cfn', 'standalone'))]

    def setUp(self):
        super().setUp()
        self.call = self.patchobject(software_rpc, 'client').return_value.call
        self.patch('heat.rpc.client.EngineClient.authenticated_to_backend',
                   return_value=False)
        self.pipeline = application(
            self, cfn_api if 'cfn' in self.app else heat_api, self.flavor)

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

    def test_a_result_outlives_the_engine_that_was_sent_it(self):
        self.call.side_effect = [oslo_messaging.MessagingTimeout('lost'), None]
        self.assertEqual(200, self.put().status_code)

    def test_a_broker_that_refuses_a_new_connection_is_an_outage(self):
        self.call.side_effect = kombu_errors.OperationalError('refused')
        self.assertEqual(503, self.put().status_code)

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


class PollRouteTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.client = self.patchobject(software_rpc, 'client')
        self.patchobject(polls.Polls, '_keep_asking')
        self.addCleanup(routes.polls_of_this_process.cache_clear)

    def poll(self, method):
        request = webob.Request.blank(f'/server_metadata/{ID}', method=method)
        return request.get_response(router(self, None))

    def test_a_lost_call_is_made_again_while_the_agent_waits(self):
        self.client.return_value.call.side_effect = [
            oslo_messaging.MessagingTimeout('lost'),
            {'metadata': '{"deployments": []}', 'source': '1',
             'quiet_server': None}]
        self.assertEqual({'deployments': []}, self.poll('GET').json)
        self.assertLess(self.client.call_args_list[0].kwargs['timeout'], 5)

    def test_head_costs_no_call(self):
        response = self.poll('HEAD')
        self.assertEqual((200, None),
                         (response.status_code, response.last_modified))
        self.client.assert_not_called()


class AvailabilityTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        logging.register_options(cfg.CONF)

    def get(self, path, application):
        return webob.Request.blank(path).get_response(
            router(self, application))

    def assertUnavailable(self, path, application):
        response = self.get(path, application)
        self.assertEqual(503, response.status_code)
        self.assertIn('Try again later', response.text)

    def test_unavailable(self):
        for error in (keystone_errors.ConnectFailure(),
                      oslo_messaging.MessagingTimeout('late')):
            def failing(environ, start_response):
                raise error
            for path in (POLL, '/signal/arn',
                         '/?Action=DescribeStackResource'):
                self.assertUnavailable(path, failing)
            self.assertRaises(type(error), self.get, '/p/stacks', failing)
        self.assertUnavailable(POLL, webob.exc.HTTPServiceUnavailable())
        self.assertEqual(503, aws_exception.map_remote_error(error).code)

    def test_any_request_gets_503_in_an_outage(self):
        for error, status in (
                (oslo_messaging.RemoteError('DBConnectionError'), 503),
                (oslo_messaging.MessagingTimeout('late'), 503),
                (oslo_messaging.RemoteError('KeyError'), 500)):
            def failing(environ, start_response):
                raise error
            self.assertEqual(status, self.get(
                '/p/stacks', fault.FaultWrapper(failing)).status_code)

    def test_engines_hear_of_late_answers_but_not_of_a_single_one(self):
        clock = self.patchobject(request_timing, 'time')
        self.patchobject(availability, 'time', new=clock)
        self.patchobject(availability, '_lateness',
                         new=availability._Lateness())
        cast = self.patchobject(software_rpc, 'client').return_value.cast

        def slow(environ, start_response):
            messaging.RequestContextSerializer(None).serialize_context(
                utils.dummy_context())
            clock.time.return_value = 104.0
            return webob.Response()(environ, start_response)

        for reports in (0, 1, 1):
            clock.time.return_value = 100.0
            self.get(POLL, slow)
            self.assertEqual(['note_late'] * reports,
                             [call.args[1] for call in cast.call_args_list])

    def test_a_slow_answer_is_logged_once_without_its_query(self):
        clock = self.patchobject(request_timing, 'time')
        self.patchobject(availability, 'time', new=clock)
        clock.time.return_value = 100.0
        serializer = messaging.RequestContextSerializer(None)

        def slow(environ, start_response):
            clock.time.return_value += 4
            self.in_engine = serializer.deserialize_context(
                serializer.serialize_context(utils.dummy_context()))
            clock.time.return_value += 7
            return webob.Response()(environ, start_response)
        self.get(f'{POLL}?token=secret', slow)
        self.assertEqual(1, self.LOG.output.count(
            '4.0 s on the request and Keystone, and 7.0 s on heat-engine'))
        self.assertNotIn('secret', self.LOG.output)
        self.assertEqual(11, request_timing.elapsed(self.in_engine))


class ReceiveTest(common.HeatTestCase):
    def receive(self, body, **environ):
        cfg.CONF.set_override('max_json_body_size', 100)
        self.stream = io.BytesIO(body)
        request = webob.Request.blank('/', method='POST')
        request.environ.update({'wsgi.input': self.stream, **environ})
        return bodies.receive(request).reading()

    def test_chunked(self):
        chunked = {'HTTP_TRANSFER_ENCODING': 'chunked'}
        self.assertIn('Content-Length',
                      self.receive(b'{}', **chunked)['problem'])
        chunked['wsgi.input_terminated'] = True
        self.assertEqual({'details': {}}, self.receive(b'{}', **chunked))
        self.assertTrue(self.receive(b' ' * 101, **chunked)['too_large'])

    def test_a_body_that_never_came_is_not_an_empty_one(self):
        self.assertIn('cut short',
                      self.receive(b'', CONTENT_LENGTH='9')['problem'])

    def test_the_limit(self):
        self.assertEqual({'details': None},
                         self.receive(b' ' * 100, CONTENT_LENGTH='100'))
        self.assertTrue(
            self.receive(b' ' * 101, CONTENT_LENGTH='101')['too_large'])

    def test_a_huge_body_is_not_read(self):
        reading = self.receive(b' ' * 999, CONTENT_LENGTH=str(2 ** 40))
        self.assertTrue(reading['too_large'])
        self.assertEqual(0, self.stream.tell())
