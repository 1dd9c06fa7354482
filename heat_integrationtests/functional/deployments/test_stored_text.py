# SPDX-License-Identifier: Apache-2.0

"""A NUL, which PostgreSQL cannot hold in text, loses no result or reason."""

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits

TEXT = 'before\0after'
# The words on both sides are kept, whatever stands for the NUL.
KEPT = r'before.{0,6}after'


class DeploymentTextTest(stacks.StacksTest):
    def test_error_output(self):
        stack = self.create(self.body(1, {'config': stacks.config(
            outputs=[{'name': 'problem', 'error_output': True}])}))
        run = self.take(self.guest(stack), 'CREATE', 1)
        self.expect(200, run.signal(problem=TEXT, deploy_stderr=TEXT))
        self.assertRegex(self.settle(stack, 'CREATE_FAILED'), KEPT)
        self.assertRegex(self.resource(stack, 'run')['resource_status_reason'],
                         KEPT)
        self.assertRegex(' '.join(self.events(stack, 'run')), KEPT)
        found = self.deployment(self.deployment_of(stack))
        self.assertRegex(found['status_reason'], KEPT)
        self.assertEqual([TEXT, TEXT], [
            found['output_values'][name]
            for name in ('problem', 'deploy_stderr')])

    def test_reason_from_a_user(self):
        path = self.new_deployment(status='IN_PROGRESS', status_reason=TEXT)
        self.assertRegex(self.deployment(path)['status_reason'], KEPT)
        self.expect(200, self.api.put(path, json={
            'status': 'FAILED', 'status_reason': f'Now {TEXT}'}))
        self.assertRegex(self.deployment(path)['status_reason'], f'Now {KEPT}')

    def test_reason_for_marking_unhealthy(self):
        stack, _ = self.created()
        self._request(lambda: self.api.patch(f'{stack}/resources/run', json={
            'mark_unhealthy': True, 'resource_status_reason': TEXT}))
        self.assertRegex(self.resource(stack, 'run')['resource_status_reason'],
                         KEPT)


class HandleTextTest(waits.WaitsTest):
    def setUp(self):
        super().setUp()
        self.start(base.template(handle=waits.handle(),
                                 ready=waits.condition()))

    def test_success(self):
        self.signal(TEXT, reason=TEXT, data=TEXT)
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual({TEXT: TEXT}, self.data())
        self.assertRegex(' '.join(self.events(self.stack, 'handle')), KEPT)

    def test_failure(self):
        self.signal('one', status='FAILURE', reason=TEXT)
        self.assertRegex(self.settle(self.stack, 'CREATE_FAILED'), KEPT)
        self.assertRegex(' '.join(self.events(self.stack, 'ready')), KEPT)
