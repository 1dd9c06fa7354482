# SPDX-License-Identifier: Apache-2.0

from concurrent import futures

from heat_integrationtests.functional.deployments import base


class UserSignalTest(base.DeploymentsTest):
    def setUp(self):
        super().setUp()
        self.path = self.new_deployment(
            status='IN_PROGRESS',
            config_id=self.new_config(outputs=[{'name': 'port'}]))
        self.url = f'{self.path}/signal'

    def test_the_first_signal_wins(self):
        def send(port):
            return self.api.post(self.url, json={'port': port}).status_code

        with futures.ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(send, range(4)))
        self.assertEqual([200, 409, 409, 409], sorted(answers))
        winner = answers.index(200)
        self.assertEqual(200, send(winner))
        found = self.deployment(self.path)
        self.assertEqual(('COMPLETE', winner),
                         (found['status'], found['output_values']['port']))

    def test_a_failure_is_never_taken_for_a_success(self):
        self.expect(400, self.api.post(self.url, data='{"deploy_status_c'))
        # This is how curl labels a body unless it is told otherwise.
        self.expect(200, self.api.post(
            self.url, data='{"deploy_status_code": 1}',
            headers={'Content-Type': 'application/x-www-form-urlencoded'}))
        self.assertEqual('FAILED', self.deployment(self.path)['status'])

    def test_only_a_member_of_the_project_may_signal(self):
        reader = self.neighbour('reader', self.api.get_project_id())
        self.expect(403, reader.post(self.url, json={}))
        self.expect(404, self.neighbour().post(self.url, json={}))
        self.assertEqual('IN_PROGRESS', self.deployment(self.path)['status'])
