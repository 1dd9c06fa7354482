# SPDX-License-Identifier: Apache-2.0

import requests

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import bodies
from heat_integrationtests.functional.deployments import guest


class StandaloneTest(bodies.BodyChecks, base.DeploymentsTest):
    scenarios = [
        ('url', {'transport': 'URL_SIGNAL', 'error_type': 'json'}),
        ('cfn', {'transport': 'CFN_SIGNAL', 'error_type': 'xml'})]

    def deploy(self, **fields):
        return self.new_deployment(signal_transport=self.transport, **fields)

    def run_of(self, path):
        config = self.api.get(
            '/software_configs/' + self.deployment(path)['config_id'])
        return guest.Run(config.json()['software_config'], self.verify_cert)

    def start(self):
        path = self.deploy()
        return self.run_of(path).send, path

    def test_two_runs(self):
        host = self.new_server()
        source = self.new_config(inputs=[{'name': 'word'}],
                                 outputs=[{'name': 'echo'}])
        path = self.deploy(server_id=host.id, config_id=source,
                           input_values={'word': 'one'})
        first, = host.runs()
        self.assertEqual('one', first.inputs['word'])
        self.assertEqual('Deploy data available',
                         self.deployment(path)['status_reason'])
        self.expect(200, first.signal(echo='one'))
        self.expect(200, first.signal(echo='one'))
        self.expect(409, first.signal(1))
        self.assertEqual('one', self.deployment(path)['output_values']['echo'])

        self.expect(200, self.api.put(path, json={
            'signal_transport': self.transport}))
        second = self.next_run(host, first)
        self.assertEqual(('one', 'UPDATE'),
                         (second.inputs['word'], second.action))
        self.expect(404, first.signal())
        self.expect(404, self.api.get(f'/software_configs/{first.id}'))
        waiting = self.deployment(path)
        self.assertEqual(('IN_PROGRESS', None),
                         (waiting['status'], waiting['output_values']))
        self.expect(200, requests.post(second.url, verify=self.verify_cert,
                                       json={'deploy_status_code': 2}))
        self.assertEqual('FAILED', self.deployment(path)['status'])

        self.expect(204, self.api.delete(path))
        self.assertEqual([], host.runs())
        self.expect(404, second.signal())
        self.expect(404, self.api.get(f'/software_configs/{second.id}'))
        self.expect(200, self.api.get(f'/software_configs/{source}'))

    def test_wrong_tokens(self):
        path = self.deploy()
        run = self.run_of(path)
        address = run.url.partition('?')[0]
        others = self.run_of(self.deploy()).url.partition('?')[2]
        for query in (others, '', 'token=', 'token=%FF%C3%A9'):
            run.url = f'{address}?{query}'
            self.expect(404, run.send(b'not even JSON'))
        self.expect(405, requests.get(address, verify=self.verify_cert))
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])

    def test_a_cancelled_run(self):
        path = self.deploy()
        run = self.run_of(path)
        self.expect(200, self.api.put(path, json={'status': 'FAILED'}))
        self.expect(409, run.signal())


class RequestsTest(base.DeploymentsTest):
    def test_no_signal(self):
        host = self.new_server()
        path = self.new_deployment(server_id=host.id, input_values={'a': 'b'},
                                   signal_transport='NO_SIGNAL')
        self.assertEqual('COMPLETE', self.deployment(path)['status'])
        run, = host.runs()
        self.assertEqual(('b', None), (run.inputs['a'], run.url))

    def test_a_server_that_heat_cannot_reach(self):
        path = self.new_deployment(signal_transport='URL_SIGNAL')
        self.assertIn('OS::Heat::DeployedServer',
                      self.deployment(path)['status_reason'])

    def test_an_unknown_transport(self):
        response = self.api.put(self.new_deployment(),
                                json={'signal_transport': 'SMOKE_SIGNAL'})
        self.assertIn('signal_transport', self.expect(400, response).text)

    def test_another_project(self):
        stranger = self.neighbour()
        body = {'signal_transport': 'URL_SIGNAL'}
        self.expect(404, stranger.put(self.new_deployment(), json=body))
        self.expect(404, stranger.post('/software_deployments', json={
            **body, 'server_id': 's', 'config_id': self.new_config()}))


class StoredValuesTest(base.DeploymentsTest):
    def test_a_run_refuses_values_that_are_not_a_map(self):
        path = self.new_deployment(input_values=['a=b'])
        response = self.api.put(path, json={'signal_transport': 'URL_SIGNAL'})
        self.assertIn('input_values', self.expect(400, response).text)
