# SPDX-License-Identifier: Apache-2.0

"""From the stock wheel to ours and back, on one database."""

import json

import requests

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits
from tests.outages import releases
from tools import releases as builds

# Under the default policy, stock Heat refuses the default transport.
SERVER = releases.server('POLL_SERVER_HEAT')


def fleet(version):
    report = stacks.deployment()
    report['properties']['input_values'] = {
        name: {'get_attr': [name]} for name in ('run', 'group')}
    return functional.template(
        server=SERVER, config=stacks.config(), run=stacks.deployment(version),
        group=stacks.group(version, ['server']), report=report,
        handle={'type': 'OS::Heat::WaitConditionHandle'},
        wait=waits.condition(600, count=2))


def with_our_features(version, held):
    return functional.template(
        server=releases.server(no_new_deployments=held),
        config=stacks.config(),
        run=stacks.deployment(version, signal_transport='URL_SIGNAL'),
        group=stacks.group(version, ['server'], timeout=900,
                           delivery_timeout=900),
        behind={'type': 'OS::Heat::Value', 'properties': {
            'value': {'get_attr': ['run', 'deploy_deferred']}}},
        handle=waits.handle(),
        wait=waits.condition(600, members=['a', 'b'], min_success_percent=50))


def without_them(version):
    return functional.template(
        server=SERVER, config=stacks.config(), run=stacks.deployment(version),
        group=stacks.group(version, ['server']),
        handle=waits.handle('TOKEN_SIGNAL'), wait=waits.condition(600))


class StockTest(releases.ReleasesTest):
    def signal_handle(self, stack, name):
        self.expect(200, self.api.post(f'{stack}/resources/handle/signal',
                                       json={'id': name, 'data': name}))

    def data(self, stack):
        return json.loads(self.attribute(stack, 'wait', 'data'))

    def plain_deployment(self, host):
        """Publish a config as it is, which is all that stock Heat can do."""
        path = self.new_deployment(server_id=host.id, status='IN_PROGRESS')
        self.answered.append(self.next_run(host, *self.answered))
        return path

    def signed_urls(self, stack):
        return (self.attribute(stack, 'url', 'value'), json.loads(
            self.attribute(stack, 'other', 'signal'))['alarm_url'])

    def assertSignedUrlsLast(self, stack, urls):
        """Check that each signals its own handle, when Keystone refuses it."""
        self.configure('keystone', {'credential': {'auth_ttl': 0}})
        self.assertEqual(urls, self.signed_urls(stack))
        aws, native = urls
        body = {'Status': 'SUCCESS', 'UniqueId': 'late', 'Reason': '',
                'Data': ''}
        self.expect(200, requests.put(aws, json=body))
        self.expect(200, requests.put(native, json={'id': 'late'}))
        for name in ('handle', 'other'):
            self.assertIn('late', self.api.get(
                f'{stack}/resources/{name}/metadata').json()['metadata'])
        for wrong in (aws.replace('handle?', 'other?'),
                      aws.replace('Signature=', 'Signature=x')):
            self.expect(403, requests.put(wrong, json=body))

    def test_upgrade(self):
        self.begin_with(builds.stock())
        stack = self.create(fleet(1))
        host = self.watched(stack)
        self.answer_next(host, 3)
        for name in 'ab':
            self.signal_handle(stack, name)
        self.settle(stack, 'CREATE_COMPLETE')
        standalone = self.plain_deployment(host)
        first_runs = host.runs()
        one_run = self.body(1, {'server': SERVER},
                            signal_transport='CFN_SIGNAL')
        waiting = self.create(one_run)
        busy = self.watched(waiting)
        in_flight = self.take(busy, 'CREATE', 1)
        self.deployment_of(waiting)
        signed = self.create(functional.template(
            handle={'type': 'AWS::CloudFormation::WaitConditionHandle'},
            other=waits.handle('CFN_SIGNAL'),
            url={'type': 'OS::Heat::Value',
                 'properties': {'value': waits.HANDLE}}))
        self.settle(signed, 'CREATE_COMPLETE')
        urls = self.signed_urls(signed)

        before = self.everything()
        self.move_engines(builds.today())
        self.assertEqual(before, self.everything())
        # The API is still the stock one.
        self.expect(200, in_flight.signal())
        self.assertQuiet(waiting, busy, one_run)
        self.assertQuiet(stack, host, fleet(1))
        self.update(stack, fleet(2))
        self.answer_next(host, 3)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.expect(204, self.api.delete(self.plain_deployment(host)))

        self.move_api(builds.today())
        self.expect(200, self.api.post(f'{standalone}/signal'))
        self.assertEqual('COMPLETE', self.deployment(standalone)['status'])
        self.assertEqual({'a': 'a', 'b': 'b'}, self.data(stack))
        self.endings[in_flight.id] = 'SUCCEEDED'
        self.endings.update((run.id, 'SUCCEEDED') for run in first_runs)
        self.assertHistory()
        self.assertSignedUrlsLast(signed, urls)

        # A stack that uses nothing of ours goes back with no preparation.
        before = self.everything()
        self.move_engines(builds.stock())
        self.assertIn('heat-engine is older', self.expect(
            503, self.api.post(f'{standalone}/signal')).text)
        self.move_api(builds.stock())
        self.assertEqual(before, self.everything())
        self.assertQuiet(stack, host, fleet(2))
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')

    def test_going_back_and_forward(self):
        self.begin_with(builds.today())
        stack = self.create(with_our_features(1, held=False))
        host = self.guest(stack)
        self.answer_next(host, 2)
        self.until(lambda: self.resource(stack, 'wait'))
        self.signal_handle(stack, 'a')
        self.settle(stack, 'CREATE_COMPLETE')
        (done, run), (deleted, other), (cancelled, stopped), (waiting, _) = (
            self.standalone(host) for _ in range(4))
        for each in (run, other):
            self.expect(200, each.signal(deploy_stdout='done'))
        self.expect(200, self.api.put(cancelled, json={'status': 'FAILED'}))
        self.endings.update({run.id: 'SUCCEEDED', other.id: 'SUCCEEDED',
                             stopped.id: 'CANCELLED'})
        self.assertQuiet(stack, host, with_our_features(2, held=True))

        # The manual's steps.
        self.update(stack, with_our_features(2, held=False))
        self.answer_next(host, 2)
        self.settle(stack, 'UPDATE_COMPLETE')
        old_handle = self.resource(stack, 'handle')['physical_resource_id']
        self.update(stack, without_them(2))
        self.answer_next(host, 1)  # a new transport replaces the deployment
        self.until(lambda: self.resource(stack, 'wait')['resource_status']
                   .endswith('IN_PROGRESS'))
        self.assertNotEqual(
            old_handle, self.resource(stack, 'handle')['physical_resource_id'])
        self.signal_handle(stack, 'b')
        self.settle(stack, 'UPDATE_COMPLETE')
        host = guest.Guest(host.id, host.metadata()['os-collect-config'],
                           self.verify_cert)
        self.hosts.append(host)
        for path in (cancelled, waiting):
            self.expect(204, self.api.delete(path))

        self.move_to(builds.stock())
        self.assertQuiet(stack, host, without_them(2))
        self.assertEqual({'b': 'b'}, self.data(stack))
        self.update(stack, without_them(3))
        self.answer_next(host, 2)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.expect(204, self.api.delete(deleted))
        in_flight = self.plain_deployment(host)

        self.move_to(builds.today())
        self.assertResult(done, 'COMPLETE', 'done')
        self.assertQuiet(stack, host, without_them(3))
        self.expect(200, self.api.post(f'{in_flight}/signal',
                                       json={'deploy_stdout': 'late'}))
        self.assertResult(in_flight, 'COMPLETE', 'late')
        self.endings.update((each.id, 'SUCCEEDED') for each in host.runs())
        # Version 2 is the last that this release ran, but the server has 3.
        self.update(stack, without_them(2))
        self.answer_next(host, 2)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
        self.assertHistory()
