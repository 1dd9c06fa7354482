# SPDX-License-Identifier: Apache-2.0

from keystoneauth1 import exceptions as keystone_errors
import oslo_messaging
import webob
import webob.exc

from heat.api.aws import exception as aws_exception
from heat.api.guest import availability
from heat.common import exception
from heat.common import messaging
from heat.common import request_timing
from heat.tests import common
from heat.tests import utils

POLL = '/p/stacks/s/i/resources/r/metadata'


class GuestRequestsTest(common.HeatTestCase):
    def get(self, path, application):
        return webob.Request.blank(path).get_response(
            availability.Middleware(application))

    def test_unavailable(self):
        for error in (keystone_errors.ConnectFailure(),
                      oslo_messaging.MessagingTimeout('late')):
            def failing(environ, start_response):
                raise error
            for path in (POLL, '/signal/arn',
                         '/?Action=DescribeStackResource'):
                self.assertRaises(exception.ServiceUnavailable, self.get, path,
                                  failing)
            self.assertRaises(type(error), self.get, '/p/stacks', failing)
        self.assertRaises(exception.ServiceUnavailable, self.get, POLL,
                          webob.exc.HTTPServiceUnavailable())
        self.assertEqual(503, aws_exception.map_remote_error(error).code)

    def test_a_slow_answer_is_logged_once_without_its_query(self):
        clock = self.patchobject(request_timing, 'time')
        self.patchobject(guest_requests, 'time', new=clock)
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
