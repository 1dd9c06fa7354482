# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks


class RerunTest(stacks.StacksTest):
    def setUp(self):
        super().setUp()
        self.require_convergence()

    def rerun(self, stack, *hosts, name='run', status=200, api=None):
        return self.expect(status, (api or self.api).post(
            f'{stack}/resources/{name}/rerun',
            json={'servers': [host.id for host in hosts]} if hosts else None))

    def test_dependents_follow_and_nothing_else_runs(self):
        stack = self.create(self.body(extra={
            'other': stacks.deployment(7, signal_transport='URL_SIGNAL'),
            'seen': {'type': 'OS::Heat::Value', 'properties': {
                'value': {'get_attr': ['run', 'deploy_stdout']}}}}))
        host = self.guest(stack)
        self.answer_all(stack, 'CREATE_COMPLETE', host)
        for word, code in (('again', 0), ('broken', 1), ('mended', 0)):
            owed, = self.rerun(stack).json()['software_runs']
            run = self.take(host, 'UPDATE', 1)
            self.rerun(stack, status=409)
            self.expect(200, run.signal(code, deploy_stdout=word))
            self.settle(stack, 'UPDATE_FAILED' if code else 'UPDATE_COMPLETE')
            self.until(lambda: self.show(stack)['stack_status']
                       != 'UPDATE_IN_PROGRESS')
            self.assertEqual('again' if code else word,
                             self.attribute(stack, 'seen', 'value'))
            self.assertEqual((code, self.conf.username), tuple(
                self.record(owed)[name]
                for name in ('exit_code', 'started_by_name')))
        self.assertNothingNew(host)
        self.rerun(stack, name='seen', status=400)
        self.rerun(stack, name='nothing', status=404)
        self.rerun(stack, status=403,
                   api=self.neighbour('reader', self.api.get_project_id()))

    def test_a_group_keeps_its_order_and_a_failure_stops_it(self):
        group = stacks.group(1, list('abc'), signal_transport='URL_SIGNAL',
                             actions=['CREATE'], catch_up='automatic')
        group['update_policy'] = {'rolling_update': {'batch_sizes': [1]}}
        stack = self.create(base.template(
            **dict.fromkeys('abc', base.SERVER), config=stacks.config(),
            run=group))
        hosts = a, b, c = [self.guest(stack, name) for name in 'abc']
        self.answer_all(stack, 'CREATE_COMPLETE', *hosts)

        self.rerun(stack)
        self.answer(a, 'CREATE', 1, code=1)
        self.settle(stack, 'UPDATE_FAILED')
        self.until(lambda: self.api.post(
            f'{stack}/resources/run/rerun', json={'servers': [a.id]}).ok)
        self.assertEqual([['CREATE'], [], []],
                         self.answer_all(stack, 'UPDATE_COMPLETE', *hosts))
        self.assertEqual(
            {'a': None, 'b': 'RERUN', 'c': 'RERUN'},
            self.attribute(stack, 'run', 'deploy_deferred_because'))

        self.expect(200, self.api.put(f'/software_servers/{c.id}/hold'))
        self.rerun(stack, c, status=409)
        self.rerun(stack)
        self.assertEqual([['CREATE'], ['CREATE'], []],
                         self.answer_all(stack, 'UPDATE_COMPLETE', *hosts))
