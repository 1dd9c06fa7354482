# SPDX-License-Identifier: Apache-2.0

"""A stack with a wait handle, which tests signal as its servers would."""

import json

import fixtures
import requests

from heat_integrationtests.functional.deployments import base

HANDLE = {'get_resource': 'handle'}


def handle(transport='URL_SIGNAL'):
    return {'type': 'OS::Heat::WaitConditionHandle',
            'properties': {'signal_transport': transport}}


def condition(timeout=300, **properties):
    return {'type': 'OS::Heat::WaitCondition', 'properties': {
        'handle': HANDLE, 'timeout': timeout, **properties}}


class WaitsTest(base.DeploymentsTest):
    def setUp(self):
        super().setUp()
        if self.conf.ca_file:  # for the scripts that stand in for a server's
            self.useFixture(fixtures.EnvironmentVariable('CURL_CA_BUNDLE',
                                                         self.conf.ca_file))

    def start(self, body, **fields):
        """Create a stack, and find the URL of its handle."""
        self.stack = self.create(body, **fields)
        self.reach(self.stack, 'handle', 'CREATE_COMPLETE')
        self.url = self.attribute(self.stack, 'handle', 'endpoint')

    def send(self, body, method='POST', url=None, **headers):
        return requests.request(
            method, url or self.url, headers=headers, timeout=120,
            data=body if isinstance(body, str) else json.dumps(body),
            verify=self.verify_cert)

    def signal(self, *ids, **fields):
        for id_ in ids:
            self.expect(200, self.send({'id': id_, **fields}))

    def data(self, name='ready'):
        return json.loads(self.attribute(self.stack, name, 'data'))

    def stored(self):
        return self.expect(200, self.api.get(
            f'{self.stack}/resources/handle/metadata')).json()['metadata']
