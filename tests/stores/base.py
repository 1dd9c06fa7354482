# SPDX-License-Identifier: Apache-2.0

"""Tests on a cloud with Swift and Zaqar."""

import json
import uuid

from keystoneauth1 import adapter
from keystoneauth1.identity import v3
from keystoneauth1 import session
import requests
from swiftclient import client as swift_client

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_sandbox import agent
from tests.agents import base

SWIFT = ('swift', {'store': 'swift', 'poll': 'POLL_TEMP_URL',
                   'transport': 'TEMP_URL_SIGNAL'})
ZAQAR = ('zaqar', {'store': 'zaqar', 'poll': 'ZAQAR_MESSAGE',
                   'transport': 'ZAQAR_SIGNAL'})

# A test holds a version back with the file wait-N, and fails it with fail-N.
SCRIPT = """#!/bin/sh
cd
echo "$deploy_action $version" | tee -a ran
for i in $(seq 600); do [ -e "wait-$version" ] || break; sleep 0.2; done
printf 'größe %s' "$version" > "$heat_outputs_path.out"
! rm "fail-$version"
"""


class Queue:
    """A Zaqar queue, as the server that was given its login sees it."""

    def __init__(self, settings, prefix=''):
        login = {name: settings[prefix + name] for name in (
            'auth_url', 'user_id', 'password', 'project_id')}
        self._path = f'/v2/queues/{settings[prefix + "queue_id"]}/messages'
        self._zaqar = adapter.Adapter(
            session.Session(v3.Password(**login), timeout=120),
            service_type='messaging',
            additional_headers={'Client-ID': str(uuid.uuid4())})

    def post(self, body):
        self._zaqar.post(self._path,
                         json={'messages': [{'body': body, 'ttl': 600}]})

    def bodies(self):
        found = self._zaqar.get(self._path, params={'limit': 20}).json()
        return [message['body'] for message in found['messages']]


class StoresTest(base.AgentTest):
    scenarios = [SWIFT, ZAQAR]

    def setUp(self):
        super().setUp()
        self.swift = swift_client.Connection(session=self.cloud.session())
        # Or the stock client would set one, over the key that Heat had.
        self.swift.post_account({'x-account-meta-temp-url-key':
                                 self.cloud.settings.secrets['demo']})

    def body(self, version=1, held=False, **properties):
        server = functional.server(software_config_transport=self.poll,
                                   no_new_deployments=held)
        return super().body(
            version, {'config': stacks.config(SCRIPT), 'server': server},
            **properties)

    def put(self, url, body):
        """Send a signal to Swift: bytes as they are, the rest as JSON."""
        self.expect(201, requests.put(url, timeout=120, data=(
            body if isinstance(body, bytes) else json.dumps(body))))

    def assertStillWaiting(self, stack):
        self.outlast(2)  # Heat looks in Swift and Zaqar every second
        found = self.show(stack)
        self.assertIn('IN_PROGRESS', found['stack_status'],
                      found['stack_status_reason'])


class RealAgentTest(StoresTest):
    """One server, which fetches from the store."""

    def setUp(self):
        super().setUp()
        self.stack = self.create(functional.template(
            server=functional.server(software_config_transport=self.poll)))
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.real = agent.Agent.of_resource(
            self.cloud, self.stack.split('/')[2], 'server')
        self.real.folder.mkdir(parents=True)
        self.addCleanup(self.real.stop)

    def ran(self):
        path = self.real.folder / 'ran'
        return path.read_text().splitlines() if path.exists() else []

    def standalone(self, version, **fields):
        return self.new_deployment(
            server_id=self.real.server_id, signal_transport='URL_SIGNAL',
            config_id=self.new_config(config=SCRIPT,
                                      inputs=[{'name': 'version'}]),
            input_values={'version': str(version)}, **fields)


class PlayedServerTest(StoresTest):
    """The test is the server, so it chooses what is sent and when."""

    poll = 'POLL_URL'
    scenarios = [(name, {'transport': values['transport']})
                 for name, values in (SWIFT, ZAQAR)]

    def begin(self, **properties):
        self.stack = self.create(self.body(**properties))
        self.host = self.guest(self.stack)
        return self.take(self.host, 'CREATE', 1)

    def send(self, run, body):
        if self.transport == 'ZAQAR_SIGNAL':
            Queue(run.inputs, 'deploy_').post(body)
        else:
            self.put(run.url, body)
