# SPDX-License-Identifier: Apache-2.0

"""Polls and signals through uWSGI behind Apache, and what those log."""

import base64
import json
import re
import socket
from urllib import parse

import requests

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits
from tests.agents import base

BY_URL = functional.server(software_config_transport='POLL_URL')
BY_CFN = functional.server(software_config_transport='POLL_SERVER_CFN')


class ApacheTest(base.AgentTest):
    def log(self, name):
        return (self.cloud.folder / f'logs/{name}.log').read_text(
            errors='replace')

    def assertLoggedWithoutCredential(self, url):
        parts = parse.urlsplit(url)
        api = parts.path.split('/')[1]
        self.assertIn(api, ('heat-api', 'heat-api-cfn'))
        # Each server writes its line after it has answered.
        for name in (f'uwsgi-{api}', 'apache-common', 'apache-combined',
                     'apache-vhost_combined'):
            self.until(lambda: parse.unquote(parts.path).rpartition('/')[2]
                       in self.log(name))
        # An agent's log is on its own server.
        logs = (set(self.cloud.folder.glob('logs/*.log'))
                - set(self.cloud.folder.glob('logs/agent-*')))
        if not (credential := parts.password):
            # Only the advised formats leave out a signature.
            credential = dict(parse.parse_qsl(parts.query))['Signature']
            logs.remove(self.cloud.folder / 'logs/apache-default.log')
        for log in logs:
            self.assertEqual([], [
                line for line in self.log(log.stem).splitlines()
                if credential in parse.unquote(line)], log.name)

    def standalone(self, host, transport='URL_SIGNAL', **config):
        path = self.new_deployment(
            server_id=host.id, config_id=self.new_config(**config),
            signal_transport=transport)
        self.answered.append(self.next_run(host, *self.answered))
        return path, self.answered[-1]

    def hang_up(self, method, url, headers='', body=''):
        """Send a request, and leave without its answer."""
        parts = parse.urlsplit(url)
        user, _at, host = parts.netloc.rpartition('@')
        login = base64.b64encode(user.encode()).decode()
        with socket.create_connection((parts.hostname, parts.port)) as client:
            client.sendall(
                f'{method} {parts.path} HTTP/1.1\r\nHost: {host}\r\n'
                f'Authorization: Basic {login}\r\n'
                f'{headers}\r\n{body}'.encode())

    def run_with_agent(self, server, transport):
        stack = self.create(self.body(1, {
            'server': server,
            'config': stacks.config('#!/bin/sh\necho "ran $version"')
        }, signal_transport=transport))
        host = self.guest(stack)
        run = self.next_run(host)
        self.agent(host)
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual('ran 1\n', self.stdout(stack))
        self.assertLoggedWithoutCredential(self.expect(200, host.poll()).url)
        self.assertLoggedWithoutCredential(run.url)

    def test_agent_on_capability_urls(self):
        self.run_with_agent(BY_URL, 'URL_SIGNAL')

    def test_agent_on_signed_urls(self):
        self.run_with_agent(BY_CFN, 'CFN_SIGNAL')

    def test_wait_handles(self):
        stack = self.create(functional.template(
            handle=waits.handle(), ready=waits.condition(),
            signed=waits.handle('CFN_SIGNAL'),
            also=waits.condition(handle={'get_resource': 'signed'})))
        for name, method in (('handle', 'POST'), ('signed', 'PUT')):
            self.until(lambda: self.resource(stack, name).get(
                'resource_status') == 'CREATE_COMPLETE')
            url = json.loads(
                self.attribute(stack, name, 'signal'))['alarm_url']
            self.expect(200, requests.request(
                method, url, json={'data': name}, timeout=120))
            self.assertLoggedWithoutCredential(url)
        self.settle(stack, 'CREATE_COMPLETE')

    def test_refused_signals(self):
        host = self.new_server(**BY_URL['properties'])
        for transport in ('URL_SIGNAL', 'CFN_SIGNAL'):
            path, run = self.standalone(host, transport)
            self.expect(400, run.send(b'not JSON'))
            self.expect(411, run.send(iter([b'{', b'}'])))
            self.expect(413, run.signal(deploy_stdout='x' * 2000000))
            self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])
            self.expect(200, run.signal(deploy_stdout='x' * 900000))
            self.expect(409, run.signal(1))
            self.assertLoggedWithoutCredential(run.url)

    def test_client_hangs_up_on_a_poll(self):
        # More than the sockets hold, so that uWSGI's write fails.
        size = 900000
        host = self.new_server(**BY_URL['properties'])
        self.standalone(host, config='#' * size)
        url = host.settings['metadata_url']
        line = re.escape(parse.urlsplit(url).path.rpartition('/')[2])

        def cut_short():
            self.hang_up('GET', url)
            sent = re.findall(rf'{line} => generated (\d+) bytes',
                              self.log('uwsgi-heat-api'))
            return any(int(count) < size for count in sent)
        self.until(cut_short)
        self.assertLoggedWithoutCredential(url)

    def test_client_hangs_up_on_a_signal(self):
        path, run = self.standalone(self.new_server(**BY_URL['properties']))
        self.hang_up('PUT', run.url, 'Content-Length: 100\r\n', '{}')
        self.assertLoggedWithoutCredential(run.url)
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])
        self.hang_up('PUT', run.url, 'Content-Length: 2\r\n', '{}')
        self.assertEqual('COMPLETE', self.finished(path)['status'])
        self.assertLoggedWithoutCredential(run.url)
