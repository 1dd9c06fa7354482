# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks


class DiagnosisTest(base.DeploymentsTest):
    scenarios = [(poll, {'poll': poll}) for poll in (
        'POLL_SERVER_CFN', 'POLL_SERVER_HEAT')]

    def setUp(self):
        super().setUp()
        self.host = self.new_server(software_config_transport=self.poll)

    def deploy(self, **fields):
        return self.new_deployment(server_id=self.host.id,
                                   signal_transport='URL_SIGNAL', **fields)

    def assertDiagnosis(self, path, code, words=''):
        found = self.deployment(path)['diagnosis']
        self.assertEqual(code, found['code'])
        self.assertIn(words, found['message'])

    def test_from_never_polled_to_signalled(self):
        first = self.deploy()
        self.expect(200,
                    self.api.get(f'{self.stack}/resources/server/metadata'))
        self.assertDiagnosis(first, 'NEVER_POLLED')
        run, = self.host.runs()
        self.assertDiagnosis(first, 'SERVED', 'no further poll')

        second = self.deploy()
        self.assertDiagnosis(second, 'NOT_SERVED', first.rpartition('/')[2])
        self.expect(413, run.signal(deploy_stdout='x' * 2000000))
        self.assertDiagnosis(first, 'SIGNAL_REFUSED', 'over the limit')
        self.expect(200, run.signal(1))
        self.assertDiagnosis(first, 'SIGNALLED')
        self.assertDiagnosis(second, 'NOT_SERVED', 'that it is up')

        self.host.runs()
        self.host.runs()
        self.assertDiagnosis(second, 'SERVED', 'hook')

    def test_an_unserved_run_is_withdrawn_though_nobody_looked(self):
        late, cancelled = self.deploy(delivery_timeout=1), self.deploy()
        self.expect(200, self.api.put(cancelled, json={'status': 'FAILED'}))
        self.outlast(1)
        self.assertEqual([], self.host.runs())
        self.assertIn('never polled', self.deployment(late)['status_reason'])
        self.assertEqual([], self.host.runs())


class CausesTest(stacks.StacksTest):
    def diagnosis(self, path):
        return self.deployment(path)['diagnosis']

    def test_an_operator_who_answers_is_named(self):
        stack = self.create(self.body())
        host = self.guest(stack)
        self.take(host, 'CREATE', 1)
        alone = self.new_deployment(server_id=host.id,
                                    signal_transport='URL_SIGNAL')
        for path, route in (
                (self.deployment_of(stack), f'{stack}/resources/run'),
                (alone, alone)):
            self.expect(200, self.api.post(f'{route}/signal'))
            found = self.diagnosis(path)
            self.assertEqual('ANSWERED', found['code'])
            self.assertIn(self.api.get_user_id(), found['message'])

    def test_no_way_to_signal(self):
        host = self.new_server()
        path = self.new_deployment(server_id=host.id, status='IN_PROGRESS')
        for _ in range(2):
            host.runs()
            found = self.diagnosis(path)
            self.assertEqual('NO_WAY_TO_SIGNAL', found['code'])
            self.assertNotIn('hook', found['message'])

    def test_a_new_run_forgets_a_refused_signal(self):
        stack = self.create(self.body())
        host = self.guest(stack)
        first = self.take(host, 'CREATE', 1)
        alone = self.new_deployment(server_id=host.id,
                                    signal_transport='URL_SIGNAL')
        for path, run in ((alone, self.next_run(host, first)),
                          (self.deployment_of(stack), first)):
            self.expect(400, run.send('not JSON'))
            self.assertEqual('SIGNAL_REFUSED', self.diagnosis(path)['code'])
            for status in ('FAILED', 'IN_PROGRESS'):
                self.expect(200, self.api.put(path, json={'status': status}))
            self.assertIn(self.diagnosis(path)['code'],
                          ('NOT_SERVED', 'SERVED'))


class LimitsTest(base.DeploymentsTest):
    def test_changing_a_timeout_runs_nothing(self):
        path = self.new_deployment(signal_transport='URL_SIGNAL', timeout=600)
        before = self.deployment(path)
        self.assertEqual('NO_ROUTE', before['diagnosis']['code'])
        self.expect(200, self.api.put(path, json={'timeout': 1}))
        self.until(lambda: self.deployment(path)['status'] == 'FAILED')
        self.assertEqual(before['config_id'],
                         self.deployment(path)['config_id'])

    def test_refusals(self):
        path = self.new_deployment()
        for body in ({'timeout': 5}, {'timeout': 5, 'action': 'UPDATE'},
                     *({'signal_transport': 'URL_SIGNAL', 'timeout': bad}
                       for bad in (0, -1, 1.5, '5', True))):
            self.expect(400, self.api.put(path, json=body))
