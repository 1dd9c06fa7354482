# SPDX-License-Identifier: Apache-2.0

import requests

from heat_integrationtests.functional.deployments import base

HANDLE = {'type': 'OS::Heat::WaitConditionHandle'}


def waiting(count):
    return base.template(
        handle=HANDLE, other=HANDLE,
        ready={'type': 'OS::Heat::WaitCondition', 'properties': {
            'handle': {'get_resource': 'handle'}, 'count': count,
            'timeout': 300}})


class HandleTokenTest(base.DeploymentsTest):
    def test_a_token_that_keystone_refuses_still_signals_its_handle(self):
        def send(method, url, **options):
            return requests.request(
                method, url, timeout=120, verify=self.verify_cert, headers={
                    'X-Auth-Token': token, 'X-Subject-Token': token},
                **options)

        stack = self.create(waiting(0))
        self.settle(stack, 'CREATE_COMPLETE')
        token = self.attribute(stack, 'handle', 'token')
        url = self.attribute(stack, 'handle', 'endpoint')
        # Heat cannot tell a revoked token from an expired one.
        keystone = self.api.session.get_endpoint(service_type='identity',
                                                 version=3).rstrip('/')
        self.expect(204, send('DELETE', f'{keystone}/auth/tokens'))
        self.expect(401, send('GET', url.removesuffix('signal') + 'metadata'))
        self.expect(401, send('POST',
                              self.attribute(stack, 'other', 'endpoint')))

        self.update(stack, waiting(1))
        self.expect(200, send('POST', url, json={'id': 'a', 'data': 'late'}))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('{"a": "late"}',
                         self.attribute(stack, 'ready', 'data'))
        self.assertEqual(token, self.attribute(stack, 'handle', 'token'))
