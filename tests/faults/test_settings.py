# SPDX-License-Identifier: Apache-2.0

import datetime
from urllib import parse

from keystoneclient.contrib.ec2 import utils as ec2_utils
import requests

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits
from tests.agents import test_explanations
from tests.faults import base


class SettingsTest(base.FaultTest):
    transport = 'CFN_SIGNAL'

    def test_credentials_outlive_keystones_limits(self):
        self.configure('keystone', {'credential': {'auth_ttl': 0},
                                    'token': {'expiration': 5}})
        self.check_a_handles_token()
        self.check_a_signed_url()

    def check_a_handles_token(self):
        def body(count):
            return functional.template(
                handle={'type': 'OS::Heat::WaitConditionHandle'},
                ready=waits.condition(count=count))
        stack = self.create(body(0))
        self.settle(stack, 'CREATE_COMPLETE')
        handle = self.resource(stack, 'handle')['attributes']
        headers = {'X-Auth-Token': handle['token']}
        self.until(lambda: requests.get(
            f'{self.conf.auth_url}/auth/catalog', headers=headers
        ).status_code == 401)
        self.update(stack, body(1))
        self.expect(200, requests.post(handle['endpoint'], headers=headers))
        self.settle(stack, 'UPDATE_COMPLETE')

    def check_a_signed_url(self):
        _stack, host = self.created()

        def answer(**extra):
            url = parse.urlsplit(self.answered[0].url)
            params = {'AWSAccessKeyId': host.settings['access_key_id'],
                      'SignatureVersion': '2', **extra}
            signer = ec2_utils.Ec2Signer(host.settings['secret_access_key'])
            params['Signature'] = signer.generate({
                'params': params, 'verb': 'PUT', 'host': url.netloc,
                'path': parse.unquote(url.path)})
            return requests.put(url._replace(query='').geturl(), params=params)

        # The limit is in force: a timestamp, as stock Heat signs, is too old.
        self.expect(409, answer())
        self.expect(403, answer(Timestamp=datetime.datetime.now(
            datetime.UTC).strftime('%Y-%m-%dT%H:%M:%SZ')))

    def test_a_new_default_transport_and_no_capability_urls(self):
        def body(version):
            return functional.template(
                server=functional.SERVER, config=stacks.config(),
                run=stacks.deployment(version),
                group=stacks.group(1, ['server']))
        stack = self.create(body(1))
        host = self.guest(stack)
        self.new_deployment(server_id=host.id, signal_transport='URL_SIGNAL')
        self.until(lambda: len(host.runs()) == 3)
        self.answered = host.runs()
        by_url, = [run for run in self.answered if '//heat:' in run.url]
        for run in self.answered:
            self.expect(200, run.signal())
        self.settle(stack, 'CREATE_COMPLETE')

        self.configure('heat', {
            'DEFAULT': {'default_deployment_signal_transport': 'HEAT_SIGNAL'},
            'capability_urls': {'enabled': False}})
        self.update(stack, body(1))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)
        self.update(stack, body(2))
        self.assertTrue(self.take(host, 'UPDATE', 2).inputs['deploy_password'])

        self.expect(401, by_url.signal())
        self.assertIn('capability_urls', self.expect(400, self.api.post(
            '/software_deployments', json={
                'server_id': host.id, 'config_id': self.new_config(),
                'signal_transport': 'URL_SIGNAL'})).text)

    def test_moving_a_server_to_a_transport_that_became_the_default(self):
        host = self.new_server()
        self.configure('heat', {
            'DEFAULT': {'default_software_config_transport': 'POLL_URL'}})
        for collector, properties in (
                ('cfn', {}),
                ('request', {'software_config_transport': 'POLL_URL'})):
            self.update(self.stack, functional.template(
                server=functional.server(**properties)))
            self.settle(self.stack, 'UPDATE_COMPLETE')
            self.assertIn(collector,
                          host.metadata()['os-collect-config']['collectors'])

    def test_keystone_is_down(self):
        stack = self.create(self.body(1, {
            'other': functional.server(
                software_config_transport='POLL_SERVER_HEAT'),
            'by_url': functional.server(software_config_transport='POLL_URL'),
        }))
        hosts = [self.guest(stack, name)
                 for name in ('server', 'other', 'by_url')]
        run = self.take(hosts[0], 'CREATE', 1)
        path = self.new_deployment(server_id=hosts[2].id,
                                   signal_transport='URL_SIGNAL')
        poll = self.api.get_endpoint() + f'{stack}/resources/other/metadata'
        self.kill('keystone')

        for response in (hosts[0].poll(), run.signal()):
            self.assertIn('<Code>ServiceUnavailable</Code>',
                          self.expect(503, response).text)
        refused = requests.get(poll, headers={'X-Auth-Token': 'not cached'})
        self.assertEqual('ServiceUnavailable',
                         self.expect(503, refused).json()['error']['type'])
        self.expect(200, hosts[2].runs()[0].signal())
        self.assertEqual('COMPLETE', self.deployment(path)['status'])


class OversizedTest(test_explanations.Explaining, base.FaultTest):
    def test_a_signal_over_the_limit(self):
        # The agent itself fails on more than the default limit allows.
        self.configure('heat', {'DEFAULT': {'max_json_body_size': 50000}})
        self.real.start()
        self.assertExplained(self.deploy('#!/bin/sh\nseq 20000'),
                             'SIGNAL_REFUSED', 'over the limit')
