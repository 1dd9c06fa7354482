# SPDX-License-Identifier: Apache-2.0

from concurrent import futures
import threading

import requests

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from tests.faults import base

ENGINES = ('heat-engine-1', 'heat-engine-2')


class EnginesTest(base.FaultTest):
    def test_no_signal_that_was_answered_is_lost(self):
        count = 20
        stack = self.create(functional.template(
            server=functional.SERVER, config=stacks.config(),
            handle={'type': 'OS::Heat::WaitConditionHandle'}, **{
                f'run{number}': stacks.deployment(signal_transport=(
                    'URL_SIGNAL', 'CFN_SIGNAL')[number % 2])
                for number in range(count)}))
        host = self.guest(stack)
        self.until(lambda: len(host.runs()) == count)
        runs, answers, half_way = host.runs(), {}, threading.Event()

        def send(number):
            if number % 10:
                response = self.api.post(f'{stack}/resources/handle/signal',
                                         json={'id': number})
            else:
                response = runs[number // 10].signal()
            answers[number] = response.status_code
            if len(answers) > 80:
                half_way.set()
        with futures.ThreadPoolExecutor(12) as pool:
            sent = [pool.submit(send, number) for number in range(200)]
            self.assertTrue(half_way.wait(120))
            self.kill(ENGINES[0])
        for future in sent:
            future.result()

        self.assertEqual({200, 503}, {*answers.values(), 503})
        stored = set(self.api.get(
            f'{stack}/resources/handle/metadata').json()['metadata'])
        complete = {found['config_id'] for found in self.api.get(
            '/software_deployments', params={'status': 'COMPLETE'}
        ).json()['software_deployments']}
        stored |= {str(10 * index) for index, run in enumerate(runs)
                   if run.id in complete}
        answered = {str(n) for n, code in answers.items() if code == 200}
        self.assertGreater(len(answered), 150)
        self.assertEqual(set(), answered - stored)

    def test_a_rollout_outlives_every_engine(self):
        names = ('a', 'b', 'c')
        stack = self.create(functional.template(
            **dict.fromkeys(names, functional.SERVER)))
        first, *others = [self.guest(stack, name) for name in names]
        rollout = self.expect(200, self.api.post('/software_rollouts', json={
            'config_id': self.new_config(), 'canary': 1,
            'servers': [host.id for host in (first, *others)],
        })).json()['software_rollout']
        self.expect(200, self.next_run(first).signal())
        self.kill(*ENGINES)
        self.restart(*ENGINES)
        for host in others:
            self.expect(200, self.next_run(host).signal())
        self.until(lambda: self.api.get(
            f'/software_rollouts/{rollout["id"]}'
        ).json()['software_rollout']['status'] == 'COMPLETE')
        for host in (first, *others):
            self.assertEqual((1, []), (len(self.history(server_id=host.id)),
                                       host.runs()))

    def test_every_engine_dies_under_an_update(self):
        by_cfn = {'server': functional.server(
            software_config_transport='POLL_SERVER_CFN')}
        stack, host = self.created(self.body(1, by_cfn))
        self.update(stack, self.body(2, by_cfn))
        run = self.take(host, 'UPDATE', 2)
        self.kill(*ENGINES)

        with futures.ThreadPoolExecutor() as pool:
            signal, poll = pool.map(lambda ask: ask(), (run.signal, host.poll))
        self.assertEqual('ServiceUnavailable',
                         self.expect(503, signal).json()['error']['type'])
        self.assertIn('<Code>ServiceUnavailable', self.expect(503, poll).text)

        self.restart(*ENGINES)
        self.expect(200, run.signal())
        self.update(stack, self.body(2, by_cfn))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)
        self.assertEqual(1, self.logs().count(
            'Slow answer to a server: PUT ' + requests.utils.urlparse(
                run.url).path))
