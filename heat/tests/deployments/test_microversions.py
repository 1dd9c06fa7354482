# SPDX-License-Identifier: Apache-2.0

import webob

from heat.api.openstack import wsgi as heat_api
from heat.tests import common
from heat.tests.deployments import test_routes

HEADER = 'OpenStack-API-Version'


class MicroversionsTest(common.HeatTestCase):
    def get(self, path, **headers):
        return webob.Request.blank(path, headers=headers).get_response(
            test_routes.application(self, heat_api))

    def test_the_range_is_given_without_a_token(self):
        for path in ('/v1', '/v1/'):
            found = self.get(path).json['version']
            self.assertEqual(('1.0', '1.1'),
                             (found['min_version'], found['max_version']))

    def test_a_request_is_told_its_version(self):
        for asked, given in (('1.0', '1.0'), ('latest', '1.1')):
            self.assertEqual(f'orchestration {given}', self.get(
                '/v1', **{HEADER: f'orchestration {asked}'}).headers[HEADER])

    def test_a_later_version_is_refused(self):
        self.assertEqual(406, self.get(
            '/v1/project/stacks', **{HEADER: 'orchestration 1.2'}).status_code)

    def test_a_stack_may_be_named_v1(self):
        self.assertNotIn('max_version', self.get('/v1/project/stacks/v1').text)
