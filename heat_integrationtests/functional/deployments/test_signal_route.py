# SPDX-License-Identifier: Apache-2.0

from concurrent import futures

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import bodies


class SignalRouteTest(bodies.BodyChecks, base.DeploymentsTest):
    error_type = 'json'

    def start(self):
        path = self.new_deployment(status='IN_PROGRESS')

        def send(body, content_type):
            return self.api.post(f'{path}/signal', data=body, log=False,
                                 headers={'Content-Type': content_type or ''})
        return send, path

    def test_one_of_two_signals_wins_whole(self):
        for _ in range(6):
            path = self.new_deployment(status='IN_PROGRESS')

            def signal(code):
                return self.api.post(f'{path}/signal', json={
                    'deploy_status_code': code, 'deploy_stdout': str(code)})
            with futures.ThreadPoolExecutor() as pool:
                answers = [r.status_code for r in pool.map(signal, (0, 1))]
            self.assertEqual([200, 409], sorted(answers))
            winner, found = answers.index(200), self.deployment(path)
            self.assertEqual(('COMPLETE', 'FAILED')[winner], found['status'])
            self.assertEqual(str(winner),
                             found['output_values']['deploy_stdout'])
            self.expect(200, signal(winner))

    def test_a_status_word_that_is_not_a_success(self):
        plain = self.new_config()
        declared = self.new_config(outputs=[{'name': 'status'}])
        for config_id, body, status in (
                (plain, {'status': 'FAILURE.'}, 'FAILED'),
                (plain, {'deploy_status': 'error'}, 'FAILED'),
                (plain, {'status': 'ok'}, 'COMPLETE'),
                (plain, {'status': 'Success'}, 'COMPLETE'),
                (plain, {'deploy_status': 'SUCCEEDED'}, 'COMPLETE'),
                (plain, {'deploy_status': 'COMPLETE'}, 'COMPLETE'),
                (plain, {'status': 'up', 'deploy_status_code': 0}, 'COMPLETE'),
                (declared, {'status': 'up'}, 'COMPLETE')):
            path = self.new_deployment(config_id=config_id,
                                       status='IN_PROGRESS')
            self.expect(200, self.api.post(f'{path}/signal', json=body))
            self.assertEqual(status, self.deployment(path)['status'], body)

    def test_a_long_error_output(self):
        path = self.new_deployment(config_id=self.new_config(
            outputs=[{'name': 'error', 'error_output': True}]))
        text = '\N{COLLISION SYMBOL}' + 'x' * 70000
        self.expect(200, self.api.post(f'{path}/signal', json={'error': text}))
        found = self.deployment(path)
        self.assertEqual('FAILED', found['status'])
        self.assertEqual(text, found['output_values']['error'])
