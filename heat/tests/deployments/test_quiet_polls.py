# SPDX-License-Identifier: Apache-2.0

import time
import uuid

from oslo_config import cfg
import webob

from heat.api.guest import polls
from heat.api.guest import routes
from heat.api.middleware import fault
from heat.api.openstack import wsgi as heat_api
from heat.common import capability
from heat.rpc import software as rpc
from heat.tests import common
from heat.tests.deployments import test_routes

URL = f'/v1/server_metadata/{uuid.uuid4()}?token=secret'


class QuietPollsTest(common.HeatTestCase):
    """Heat's own api-paste.ini, after a first poll that brought no news."""

    def setUp(self):
        super().setUp()
        self.pipeline = test_routes.application(self, heat_api)
        self.patchobject(polls.Polls, '_keep_asking')
        self.addCleanup(routes.polls_of_this_process.cache_clear)
        self.fetch = self.patchobject(rpc, 'client').return_value.call
        self.fetch.return_value = {
            'metadata': '{"deployments": []}', 'source': '1',
            'quiet_server': ('project', 'server')}
        self.hear([])
        self.first = self.poll()
        self.later_filter = self.patchobject(
            fault.FaultWrapper, 'process_request', autospec=True,
            side_effect=fault.FaultWrapper.process_request)

    def hear(self, changed):
        answers = routes.polls_of_this_process()._answers
        # Dated ahead, so that a slow test does not outlast the news.
        answers.learn(answers.question(time.monotonic() + 600),
                      {'batch': 1, 'changed': changed, 'valid': []})

    def poll(self, url=URL, method='GET', **headers):
        return webob.Request.blank(
            url, method=method, headers=headers).get_response(self.pipeline)

    def test_the_answer_is_the_same_without_the_other_filters(self):
        again = self.poll()
        self.later_filter.assert_not_called()
        for response in (self.first, again):
            self.assertRegex(response.headers.pop('X-OpenStack-Request-ID'),
                             '^req-')
        self.assertEqual(
            ('200 OK', {'deployments': []}, dict(self.first.headers)),
            (again.status, again.json, dict(again.headers)))

    def test_head(self):
        response = self.poll(method='HEAD')
        self.assertEqual((200, b''), (response.status_code, response.body))
        self.later_filter.assert_not_called()

    def test_news_is_fetched(self):
        self.hear(['1'])
        self.fetch.return_value['metadata'] = '{"deployments": [1]}'
        self.assertEqual({'deployments': [1]}, self.poll().json)

    def test_another_token_is_left_to_the_engine(self):
        self.fetch.side_effect = capability.unknown()
        for url in (f'{URL}2', URL.partition('?')[0]):
            self.assertEqual(404, self.poll(url).status_code)

    def test_what_is_no_plain_poll_is_passed_on(self):
        self.assertEqual(405, self.poll(method='PUT').status_code)
        self.poll(Origin='http://dashboard.invalid')
        self.poll(**{'Cache-Control': 'no-cache'})
        self.assertEqual(3, self.later_filter.call_count)

    def test_disabled(self):
        cfg.CONF.set_override('enabled', False, 'capability_urls')
        for method in ('HEAD', 'GET'):
            self.assertGreaterEqual(self.poll(method=method).status_code, 400)
