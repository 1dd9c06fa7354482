# SPDX-License-Identifier: Apache-2.0

"""Going around unreachable servers, budgets for failure, and order."""

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks

DEFER = {'on_unreachable': 'defer', 'delivery_timeout': 3}


class RolloutTest(stacks.StacksTest):
    def why(self, stack):
        return self.attribute(stack, 'run', 'deploy_deferred_because')


class UnreachableTest(RolloutTest):
    def test_a_run_that_is_not_fetched_is_withdrawn_and_owed(self):
        stack, host = self.created()
        self.update(stack, self.body(2, **DEFER))
        self.assertIn('1 server was left behind (unreachable',
                      self.settle(stack, 'UPDATE_COMPLETE'))
        self.assertEqual(('UPDATE', 'UNREACHABLE', 'ran 1'), (
            self.attribute(stack, 'run', 'deploy_deferred'), self.why(stack),
            self.stdout(stack)))
        self.assertIn(f'{host.id} deferred',
                      ' '.join(self.events(stack, 'run')))

        # It has not polled since, so nothing is published to wait for.
        patient = {**DEFER, 'delivery_timeout': 3600}
        self.update(stack, self.body(3, **patient))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)

        self.update(stack, self.body(3, **patient))
        self.answer(host, 'UPDATE', 3)
        self.assertNotIn('behind', self.settle(stack, 'UPDATE_COMPLETE'))
        self.assertIsNone(self.why(stack))

    def test_a_served_run_and_a_busy_server_are_waited_for(self):
        stack, host = self.created()
        self.new_deployment(server_id=host.id, signal_transport='URL_SIGNAL')
        other = self.next_run(host, *self.answered)
        self.answered.append(other)
        self.update(stack, self.body(2, **DEFER))
        path = self.deployment_of(stack)
        self.until(lambda: self.deployment(path)['run_state'] == 'PUBLISHED')
        self.outlast(6)
        run = self.take(host, 'UPDATE', 2)
        self.expect(200, other.signal())
        self.outlast(5)
        self.expect(200, run.signal())
        self.assertNotIn('behind', self.settle(stack, 'UPDATE_COMPLETE'))

    def test_a_server_that_never_comes_is_created_and_deleted(self):
        stack = self.create(self.body(actions=stacks.ALL, **DEFER))
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual('CREATE',
                         self.attribute(stack, 'run', 'deploy_deferred'))
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')

    def test_a_server_that_heat_does_not_know_is_not_deferred(self):
        body = self.body(on_unreachable='defer', delivery_timeout=3600)
        body['resources']['run']['properties']['server'] = 'web1'
        reason = self.settle(self.create(body), 'CREATE_FAILED', timeout=30)
        self.assertRegex(reason, 'web1')
        self.assertIn('software config transport', reason)

    def test_changing_only_these_runs_nothing(self):
        def body(**properties):
            return self.body(1, on=['server'], kind='SoftwareDeploymentGroup',
                             **properties)
        stack, host = self.created(body())
        self.update(stack, body(max_failures='10%', max_unreachable=0,
                                **DEFER))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)


class GroupTest(RolloutTest):
    names = 'abcd'

    def fleet(self, version, rolling=None, held='', **properties):
        group = stacks.group(version, list(self.names),
                             signal_transport=self.transport, **properties)
        if rolling:
            group['update_policy'] = {'rolling_update': rolling}
        return base.template(config=stacks.config(), run=group, **{
            name: base.server(no_new_deployments=name in held)
            for name in self.names})

    def begin(self, body):
        self.stack = self.create(body)
        self.hosts = {name: self.guest(self.stack, name)
                      for name in self.names}

    def waiting(self, names):
        known = {run.id for run in self.answered}
        return {name: run for name in names
                for run in self.hosts[name].runs() if run.id not in known}

    def batch(self, names, version, failing='', dead=''):
        """Check that these run next, and no others, and answer them."""
        alive = [name for name in self.names if name not in dead]
        self.until(lambda: set(names) <= set(self.waiting(alive)))
        runs = self.waiting(alive)
        self.assertEqual(dict.fromkeys(names, str(version)), {
            name: run.inputs['version'] for name, run in runs.items()})
        for name, run in runs.items():
            self.answered.append(run)
            self.expect(200, run.signal(4 * (name in failing),
                                        deploy_stderr='no space left'))

    def behind(self):
        return {name: why for name, why in self.why(self.stack).items() if why}

    def test_with_no_order_its_stack_is_created_whole_as_in_stock_heat(self):
        self.begin(self.fleet(1))
        self.until(lambda: len(self.waiting(self.names)) == len(self.names))
        self.assertEqual('CREATE_IN_PROGRESS', self.show(
            self.nested(self.stack, 'run'))['stack_status'])
        self.batch(self.names, 1)
        self.settle(self.stack, 'CREATE_COMPLETE')

    def test_order_and_a_failed_canary(self):
        rolling = {'first': ['c'], 'batch_sizes': [1, '50%']}
        self.begin(self.fleet(1, rolling, max_failures='100%'))
        for names in ('c', 'a', 'bd'):
            self.batch(names, 1, failing='a')
        self.settle(self.stack, 'CREATE_COMPLETE')

        self.update(self.stack, self.fleet(2, rolling, max_failures='100%'))
        self.batch('c', 2, failing='c')
        self.assertIn('resources.c', self.settle(self.stack, 'UPDATE_FAILED'))
        self.assertEqual({}, self.waiting(self.names))
        self.assertEqual(
            {'a': 'CREATE', **dict.fromkeys('bcd', 'UPDATE')},
            self.attribute(self.stack, 'run', 'deploy_deferred'))

        # The member that failed waits behind the new canary.
        self.update(self.stack, self.fleet(3, {**rolling, 'first': ['d']}))
        for names in ('d', 'a', 'bc'):
            self.batch(names, 3)
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual({}, self.behind())
        runs = self.api.get('/software_runs', params={
            'server_id': self.hosts['b'].id}).json()['software_runs']
        self.assertEqual(['SUCCEEDED'] * 2, [run['state'] for run in runs])

    def test_the_next_member_stands_in_for_a_canary(self):
        def fleet(version, **properties):
            return self.fleet(version, {'first': ['a'], 'batch_sizes': [3]},
                              max_failures='100%', **properties)
        self.begin(fleet(1, held='a'))
        for names in ('b', 'cd'):
            self.batch(names, 1)
        self.settle(self.stack, 'CREATE_COMPLETE')

        self.update(self.stack, fleet(2, on_unreachable='defer',
                                      delivery_timeout=10))
        self.batch('b', 2, failing='b', dead='a')
        self.assertIn('resources.b', self.settle(self.stack, 'UPDATE_FAILED'))
        self.assertEqual({}, self.waiting('bcd'))

    def test_reaching_no_member_fails_unless_that_is_allowed(self):
        def fleet(**properties):
            return self.fleet(1, held='a', on_unreachable='defer',
                              delivery_timeout=1, **properties)
        stack = self.create(fleet())
        self.assertIn('b, c, d', self.settle(stack, 'CREATE_FAILED'))
        self.update(stack, fleet(max_unreachable='100%'))
        self.assertIn('3 servers were left behind',
                      self.settle(stack, 'UPDATE_COMPLETE'))

    def test_failures_within_the_budget_and_past_it(self):
        def fleet(version):
            return self.fleet(version, {'batch_sizes': [2, 1]},
                              max_failures='25%')
        self.begin(fleet(1))
        for names in ('ab', 'c', 'd'):
            self.batch(names, 1, failing='b')
        self.assertIn('1 server was left behind (failed',
                      self.settle(self.stack, 'CREATE_COMPLETE'))
        self.assertIn('(failed: b)', self.resource(
            self.stack, 'run')['resource_status_reason'])
        self.assertEqual({'b': 'FAILURE_TOLERATED'}, self.behind())

        self.update(self.stack, fleet(1))
        self.batch('b', 1)
        self.assertNotIn('behind', self.settle(self.stack, 'UPDATE_COMPLETE'))

        self.update(self.stack, fleet(2))
        for names in ('ab', 'c'):
            self.batch(names, 2, failing='ac')
        reason = self.settle(self.stack, 'UPDATE_FAILED')
        self.assertIn('max_failures allows: a, c.', reason)
        self.assertIn('no space left', reason)
        self.assertEqual({}, self.waiting(self.names))
        self.assertEqual({'a': 'FAILURE_TOLERATED', 'c': 'FAILURE_TOLERATED',
                          'd': 'NOT_REACHED'}, self.behind())

    def test_too_many_unreachable_with_rollback(self):
        def fleet(version, **properties):
            return self.fleet(version, {'batch_sizes': [3]}, **properties)
        self.begin(fleet(1))
        for names in ('abc', 'd'):
            self.batch(names, 1)
        self.settle(self.stack, 'CREATE_COMPLETE')

        self.update(self.stack, fleet(2, max_unreachable=1, **DEFER),
                    disable_rollback=False)
        self.batch('a', 2, dead='bc')
        # They never fetched version 2, so they have nothing to undo.
        self.batch('a', 1, dead='bc')
        self.settle(self.stack, 'ROLLBACK_COMPLETE')
        self.assertIn('left behind: b, c',
                      ' '.join(self.events(self.stack, 'run')))
        self.assertEqual(({}, {}), (self.behind(), self.waiting(self.names)))

    def test_refusals(self):
        for word, rolling, properties in (
                ('max_failures', None, {'max_failures': '101%'}),
                ('max_failures', None, {'max_failures': True}),
                ('max_unreachable', None, {'max_unreachable': -1}),
                ('on_unreachable', None, {'on_unreachable': 'skip'}),
                ('batch_sizes', {'batch_sizes': [1, '0%']}, {}),
                ('first names z', {'first': ['a', 'z']}, {})):
            self.assertIn(word, self.expect(400, self.api.post(
                '/stacks', json={'stack_name': 'refused', 'template':
                                 self.fleet(1, rolling, **properties)})).text)
