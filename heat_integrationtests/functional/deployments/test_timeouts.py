# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks


class TimeoutsTest(stacks.StacksTest):
    def assertExplained(self, stack, host, words):
        for reason in (
                self.deployment(self.deployment_of(stack))['status_reason'],
                self.resource(stack, 'run')['resource_status_reason'],
                ' '.join(self.events(stack, 'run'))):
            self.assertIn(f'Server {host.id} {words}', reason)

    def test_delivery(self):
        stack = self.create(self.body(delivery_timeout=2))
        host = self.guest(stack)
        reason = self.settle(stack, 'CREATE_FAILED')
        self.assertIn(f'(delivery_timeout: 2 s). Server {host.id}', reason)
        self.assertExplained(stack, host, 'has never polled')

    def test_served_in_time_but_answered_late(self):
        body = self.body(delivery_timeout=10, timeout=12)
        stack = self.create(body)
        host = self.guest(stack)
        run = self.take(host, 'CREATE', 1)
        self.assertIn('(timeout: 12 s)', self.settle(stack, 'CREATE_FAILED'))
        self.assertExplained(stack, host, 'was served at')

        self.expect(409, run.send('{"deploy_status": "IN_PROGRESS"}'))
        self.expect(200, run.signal(deploy_stdout='late'))
        path = self.deployment_of(stack)
        record = self.run_of(path)
        self.assertEqual(
            ('COMPLETE', 'SUCCEEDED', 'LATE_SIGNAL', 'late'),
            (self.deployment(path)['status'], record['state'], record['code'],
             record['output_values']['deploy_stdout']))
        self.settle(stack, 'CREATE_FAILED')
        self.update(stack, body)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)
        self.assertEqual('late', self.stdout(stack))

    def test_a_delete_has_the_values_of_a_late_success(self):
        stack, host = self.created(actions=stacks.ALL)
        self.update(stack, self.body(2, actions=stacks.ALL, timeout=1))
        self.settle(stack, 'UPDATE_FAILED')
        self.answer(host, 'UPDATE', 2)
        self.delete(stack)
        self.answer(host, 'DELETE', 2)
        self.settle(stack, 'DELETE_COMPLETE')

    def test_the_stack_gives_up(self):
        stack = self.create(self.body(), timeout_mins=1)
        host = self.guest(stack)
        self.settle(stack, 'CREATE_FAILED', timeout=120)
        self.assertExplained(stack, host, 'has never polled')

    def test_changing_them_runs_nothing(self):
        def body(**limits):
            return self.body(1, {'group': stacks.group(
                1, ['server'], kind='StructuredDeploymentGroup',
                signal_transport='NO_SIGNAL', **limits)}, **limits)
        stack = self.create(body())
        host = self.guest(stack)
        self.until(lambda: len(host.runs()) == 2)
        self.answered = host.runs()
        self.expect(200, self.api.post(f'{stack}/resources/run/signal'))
        self.settle(stack, 'CREATE_COMPLETE')
        self.update(stack, body(timeout=1, delivery_timeout=1))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)

    def test_shortening_a_wait(self):
        self.require_convergence()
        stack = self.create(self.body())
        host = self.guest(stack)
        self.take(host, 'CREATE', 1)
        self.update(stack, self.body(timeout=1))
        self.assertIn('timed out', self.settle(stack, 'UPDATE_FAILED'))
        self.assertNothingNew(host)

    def test_in_a_group(self):
        stack = self.create(base.template(
            server=base.SERVER, config=stacks.config(),
            run=stacks.group(1, ['server'], timeout=1)))
        self.assertIn('never polled', self.settle(stack, 'CREATE_FAILED'))

    def test_a_run_that_times_out_has_no_output(self):
        stack, _host = self.created()
        self.update(stack, self.body(2, timeout=1))
        self.settle(stack, 'UPDATE_FAILED')
        # This is what "openstack stack failures list" prints.
        self.assertFalse(
            self.deployment(self.deployment_of(stack))['output_values'])


class OwnTimeTest(stacks.StacksTest):
    """A run's limits count from when that run is published."""

    scenarios = [('single', {'on': 'server', 'kind': 'SoftwareDeployment'}),
                 ('group', {'on': ['server'],
                            'kind': 'SoftwareDeploymentGroup'})]
    LIMIT = 8

    def version(self, number):
        return self.body(number, on=self.on, kind=self.kind,
                         actions=stacks.ALL, timeout=self.LIMIT,
                         delivery_timeout=self.LIMIT)

    def test_an_update_and_its_retry(self):
        stack, host = self.created(self.version(1))
        for code, status in ((1, 'UPDATE_FAILED'), (0, 'UPDATE_COMPLETE')):
            self.outlast(self.LIMIT)
            self.update(stack, self.version(2))
            self.answer(host, 'UPDATE', 2, code)
            self.settle(stack, status)

    def test_a_delete(self):
        stack, host = self.created(self.version(1))
        self.outlast(self.LIMIT)
        self.delete(stack)
        self.answer(host, 'DELETE', 1)
        self.settle(stack, 'DELETE_COMPLETE')
