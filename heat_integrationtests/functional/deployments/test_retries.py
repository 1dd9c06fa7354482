# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks

ROLLED_BACK = r'^Stack \w+ completed successfully.*status code: 1'


class RetryTest(stacks.StacksTest):
    transport = 'CFN_SIGNAL'

    def test_a_failed_update_runs_again_and_deletes_nothing(self):
        stack, host = self.created(actions=stacks.ALL)
        for code, status in ((1, 'UPDATE_FAILED'), (0, 'UPDATE_COMPLETE')):
            self.update(stack, self.body(2, actions=stacks.ALL))
            self.answer(host, 'UPDATE', 2, code)
            self.settle(stack, status)
        self.update(stack, self.body(2, actions=stacks.ALL))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)

    def test_delete_runs_after_failed_updates_of_the_script(self):
        stack, host = self.created(actions=stacks.ALL)
        for script in ('second', 'third'):
            self.update(stack, self.body(1, {'config': stacks.config(script)},
                                         actions=stacks.ALL))
            self.answer(host, 'UPDATE', 1, code=1)
            self.settle(stack, 'UPDATE_FAILED')
        self.delete(stack)
        self.answer(host, 'DELETE', 1)
        self.settle(stack, 'DELETE_COMPLETE')

    def test_only_update_is_an_action(self):
        stack = self.create(self.body(actions=['UPDATE']))
        self.settle(stack, 'CREATE_COMPLETE')
        host = self.guest(stack)
        for code, status in ((1, 'UPDATE_FAILED'), (0, 'UPDATE_COMPLETE')):
            self.update(stack, self.body(2, actions=['UPDATE']))
            self.answer(host, 'UPDATE', 2, code)
            self.settle(stack, status)

    def test_a_failed_create_runs_as_create(self):
        stack = self.create(self.body())
        host = self.guest(stack)
        self.answer(host, 'CREATE', 1, code=1)
        self.settle(stack, 'CREATE_FAILED')
        self.update(stack, self.body(2))
        self.answer(host, 'CREATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_rollback_runs_the_old_values(self):
        stack, host = self.created(actions=stacks.ALL)
        self.update(stack, self.body(2, actions=stacks.ALL),
                    disable_rollback=False)
        self.answer(host, 'UPDATE', 2, code=1)
        self.answer(host, 'UPDATE', 1)
        self.assertRegex(self.settle(stack, 'ROLLBACK_COMPLETE'), ROLLED_BACK)
        self.assertNothingNew(host)

    def test_the_rollback_of_a_create_keeps_its_cause(self):
        stack = self.create(self.body(), disable_rollback=False)
        self.answer(self.guest(stack), 'CREATE', 1, code=1)
        self.assertRegex(self.settle(stack, 'ROLLBACK_COMPLETE'), ROLLED_BACK)

    def test_a_failed_resume_runs_again(self):
        actions = ['CREATE', 'UPDATE', 'RESUME']
        stack, host = self.created(actions=actions)
        self.act(stack, 'suspend')
        self.settle(stack, 'SUSPEND_COMPLETE')
        self.act(stack, 'resume')
        # A poll while its user is being enabled can leave Keystone's cache
        # saying that it is not.
        self.reach(stack, 'server', 'RESUME_COMPLETE')
        self.answer(host, 'RESUME', 1, code=1)
        self.settle(stack, 'RESUME_FAILED')
        self.assertEqual('RESUME',
                         self.attribute(stack, 'run', 'deploy_deferred'))
        self.update(stack, self.body(2, {'config': stacks.config('mended')},
                                     actions=actions))
        for action in ('RESUME', 'UPDATE'):
            self.assertEqual('mended',
                             self.answer(host, action, 2).config['config'])
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_a_failed_removal_that_is_taken_back(self):
        stack, host = self.created(actions=stacks.ALL)
        self.update(stack, base.template(server=base.SERVER,
                                         config=stacks.config()))
        self.answer(host, 'DELETE', 1, code=1)
        self.settle(stack, 'UPDATE_FAILED')
        self.update(stack, self.body(actions=stacks.ALL))
        self.answer(host, 'CREATE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)

    def failed_move(self, actions):
        def body(version, on):
            return self.body(version, {'other': base.SERVER}, on=on,
                             actions=actions)
        stack, host = self.created(body(1, 'server'))
        other = self.guest(stack, 'other')
        self.update(stack, body(1, 'other'))
        self.answer(other, 'CREATE', 1, code=1)
        self.settle(stack, 'UPDATE_FAILED')
        return stack, host, other, body

    def test_going_back_after_a_failed_move(self):
        stack, host, _other, body = self.failed_move(['CREATE', 'UPDATE'])
        self.update(stack, body(2, 'server'))
        run = self.next_run(host, *self.answered)
        self.expect(200, run.signal(deploy_stdout='back'))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('back', self.stdout(stack))

    def test_retrying_a_failed_move_deletes_nothing_on_the_new_server(self):
        stack, host, other, body = self.failed_move(stacks.ALL)
        self.update(stack, body(1, 'other'))
        # The legacy engine clears away the replaced resource first.
        if not self.conf.convergence_engine_enabled:
            self.answer(host, 'DELETE', 1)

        # The failed one's DELETE may be out before the CREATE, but not after.
        def new_runs():
            known = {run.id for run in self.answered}
            return [run.action for run in other.runs() if run.id not in known]
        self.until(lambda: new_runs() == ['CREATE'])
        self.answer(other, 'CREATE', 1)
        if self.conf.convergence_engine_enabled:
            self.answer(host, 'DELETE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(other)

    def test_deleting_after_a_failed_move(self):
        stack, host, other, _body = self.failed_move(stacks.ALL)
        self.delete(stack)
        waiting = [host, other]

        def answer_any():
            for server in list(waiting):
                for run in server.runs():
                    if run.action == 'DELETE':
                        self.expect(200, run.signal())
                        waiting.remove(server)
            return not waiting
        self.until(answer_any)
        self.settle(stack, 'DELETE_COMPLETE')


class HealthTest(stacks.StacksTest):
    scenarios = [('single', {'on': 'server', 'kind': 'SoftwareDeployment'}),
                 ('group', {'on': ['server'],
                            'kind': 'SoftwareDeploymentGroup'})]

    def version(self, number):
        return self.body(number, on=self.on, kind=self.kind,
                         actions=stacks.ALL)

    def test_a_check_does_not_forgive_a_failed_run(self):
        stack = self.create(self.version(1))
        host = self.guest(stack)
        for action, number in (('CREATE', 1), ('UPDATE', 2)):
            if action == 'UPDATE':
                self.update(stack, self.version(number))
            self.answer(host, action, number, code=1)
            self.settle(stack, f'{action}_FAILED')
            self.act(stack, 'check')
            self.until(lambda: self.show(stack)['stack_status']
                       in ('CHECK_COMPLETE', 'CHECK_FAILED'))
            self.update(stack, self.version(number))
            self.assertEqual([[action]],
                             self.answer_all(stack, 'UPDATE_COMPLETE', host))

    def test_marked_unhealthy_the_server_ends_with_create(self):
        stack, host = self.created(self.version(1))
        if self.on == 'server':
            self.mark_unhealthy(stack, 'run')
        else:
            self.mark_unhealthy(self.nested(stack, 'run'), 'server')
        self.update(stack, self.version(1))
        ran, = self.answer_all(stack, 'UPDATE_COMPLETE', host)
        self.assertIn(ran, (['CREATE'], ['DELETE', 'CREATE']))


class TakeoverTest(stacks.StacksTest):
    scenarios = [('single', {'on': 'server', 'kind': 'SoftwareDeployment'}),
                 ('group', {'on': ['server'],
                            'kind': 'SoftwareDeploymentGroup'})]

    def setUp(self):
        super().setUp()
        self.require_convergence()
        self.stack, self.host = self.created(self.version(1))
        self.update(self.stack, self.version(2))
        self.unanswered = self.take(self.host, 'UPDATE', 2)

    def version(self, number, extra=None):
        return self.body(number, extra, on=self.on, kind=self.kind)

    def test_a_change(self):
        self.update(self.stack, self.version(3))
        latest = self.take(self.host, 'UPDATE', 3)
        self.expect(404, self.unanswered.signal())
        self.expect(200, latest.signal())
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertNotIn('failed', ' '.join(
            self.events(self.stack, self.stack.split('/')[2])))

    def test_a_removal(self):
        self.update(self.stack, base.template(server=base.SERVER))
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual([], self.host.runs())

    def test_a_cancel(self):
        self.act(self.stack, 'cancel_update')
        self.answer(self.host, 'UPDATE', 1)
        self.settle(self.stack, 'ROLLBACK_COMPLETE')

    def test_a_delete(self):
        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')
        self.expect(404, self.unanswered.signal())

    def test_no_change(self):
        self.update(self.stack,
                    self.version(2, {'added': {'type': 'OS::Heat::None'}}))
        self.until(lambda: self.resource(self.stack, 'added').get(
            'resource_status') == 'CREATE_COMPLETE')
        self.expect(200, self.unanswered.signal())
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(self.host)
        if self.on == 'server':
            self.assertNotIn('aborted',
                             ' '.join(self.events(self.stack, 'run')))


class FailedReplacementTest(stacks.StacksTest):
    scenarios = [(poll, {'poll': poll})
                 for poll in ('POLL_SERVER_CFN', 'POLL_URL')]

    def test_the_old_server_runs_its_delete_script(self):
        def body(**properties):
            return self.body(1, {'server': base.server(**properties)},
                             actions=stacks.ALL)
        stack, old = self.created(body(software_config_transport=self.poll))
        self.expect(200, self.api.patch(f'{stack}/resources/server',
                                        json={'mark_unhealthy': True}))
        # No container can have this name, so the new server cannot be made.
        nowhere = {'container': 'x' * 300}
        self.update(stack, body(software_config_transport='POLL_TEMP_URL',
                                deployment_swift_data=nowhere))
        self.settle(stack, 'UPDATE_FAILED')
        self.delete(stack)
        self.answer(old, 'DELETE', 1)
        self.settle(stack, 'DELETE_COMPLETE')
