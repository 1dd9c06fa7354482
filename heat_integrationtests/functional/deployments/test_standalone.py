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

    def published(self, path):
        config = self.api.get(
            '/software_configs/' + self.deployment(path)['config_id'])
        return guest.Run(config.json()['software_config'], self.verify_cert)

    def start(self):
        path = self.deploy()
        return self.published(path).send, path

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
        run = self.published(path)
        url, token = run.url, guest.token_of(run.url)
        others = guest.token_of(self.published(self.deploy()).url)
        for wrong in (others, '', token[:-1], '%C3%A9'):
            run.url = url.replace(token, wrong)
            self.expect(404, run.send(b'not even JSON'))
        self.expect(405, requests.get(url, verify=self.verify_cert))
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])

    def test_a_cancelled_run(self):
        path = self.deploy()
        run = self.published(path)
        self.expect(200, self.api.put(path, json={'status': 'FAILED'}))
        self.expect(409, run.signal(deploy_stdout='all the same'))
        self.assertEqual('FAILED', self.deployment(path)['status'])
        self.assertEqual('all the same',
                         self.run_of(path)['output_values']['deploy_stdout'])

    def test_a_result_after_the_timeout(self):
        host = self.new_server()
        path = self.deploy(server_id=host.id)
        run = self.next_run(host)
        self.time_out(path)
        for _ in range(2):
            self.expect(200, run.signal(3, deploy_stderr='late'))
        self.expect(409, run.signal())
        record = self.run_of(path)
        self.assertEqual(('FAILED', 'LATE_SIGNAL', 3), (
            record['state'], record['code'], record['exit_code']))
        self.assertEqual(
            'late', self.deployment(path)['output_values']['deploy_stderr'])


class RequestsTest(base.DeploymentsTest):
    def test_no_signal(self):
        host = self.new_server()
        path = self.new_deployment(server_id=host.id, input_values={'a': 'b'},
                                   signal_transport='NO_SIGNAL')
        self.assertEqual('COMPLETE', self.deployment(path)['status'])
        run, = host.runs()
        self.assertEqual(('b', None), (run.inputs['a'], run.url))

    def test_an_input_with_no_value_is_named(self):
        config_id = self.new_config(inputs=[
            {'name': 'target'}, {'name': 'mode', 'default': ''}])
        run = {'signal_transport': 'URL_SIGNAL', 'config_id': config_id}
        path = self.new_deployment(**run, input_values={'target': ''})
        for values in ({}, {'tagret': 'x'}, {'target': None}):
            body = {**run, 'input_values': values}
            for response in (
                    self.api.post('/software_deployments',
                                  json={**body, 'server_id': 'a-server'}),
                    self.api.put(path, json=body)):
                self.assertIn('target', self.expect(400, response).text)

    def test_deployments_of_one_name_are_served_in_the_order_made(self):
        host, config_id = self.new_server(), self.new_config()
        steps = [str(number) for number in range(8)]
        for step in steps:
            self.new_deployment(
                server_id=host.id, config_id=config_id,
                signal_transport='URL_SIGNAL', input_values={'step': step})
        self.assertEqual(steps, [run.inputs['step'] for run in host.runs()])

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
