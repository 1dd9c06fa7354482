# SPDX-License-Identifier: Apache-2.0

"""Members of a group that fail, are held or are marked unhealthy."""

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_holds
from heat_integrationtests.functional.deployments import test_inventory


class BatchesTest(stacks.StacksTest):
    def test_a_retry_after_a_new_script_failed_in_the_first_batch(self):
        def body(script):
            return base.template(
                a=base.SERVER, b=base.SERVER, config=stacks.config(script),
                run={**stacks.group(1, ['a', 'b']), 'update_policy': {
                    'rolling_update': {'max_batch_size': 1}}})
        stack = self.create(body('old'))
        a, b = self.guest(stack, 'a'), self.guest(stack, 'b')
        self.answer_all(stack, 'CREATE_COMPLETE', a, b)
        self.update(stack, body('new'))
        self.answer(b, 'UPDATE', 1, code=1)  # the last member goes first
        self.settle(stack, 'UPDATE_FAILED')
        self.update(stack, body('new'))
        self.assertEqual([['UPDATE'], ['UPDATE']],
                         self.answer_all(stack, 'UPDATE_COMPLETE', a, b))
        self.assertEqual(['new', 'new'], [run.config['config']
                                          for run in self.answered[-2:]])

    def test_one_server_is_swapped_for_another(self):
        def body(name):
            group = stacks.group(1, [name], actions=stacks.ALL,
                                 signal_transport=self.transport)
            group['update_policy'] = {'rolling_update': {'max_batch_size': 1}}
            return self.body(1, {'other': base.SERVER, 'run': group})
        stack, old = self.created(body('server'))
        new = self.guest(stack, 'other')
        self.update(stack, body('other'))
        self.assertEqual([['DELETE'], ['CREATE']],
                         self.answer_all(stack, 'UPDATE_COMPLETE', old, new))


class HeldMembersTest(test_holds.HoldsTest):
    def fleet(self, version, held=''):
        group = stacks.group(version, list('abc'),
                             signal_transport=self.transport)
        group['update_policy'] = {'rolling_update': {'max_batch_size': 1}}
        return base.template(
            config=stacks.config(), run=group,
            single=stacks.deployment(1, 'a', signal_transport='NO_SIGNAL'),
            **{name: base.server(no_new_deployments=name in held)
               for name in 'abc'})

    def waiting(self):
        known = {run.id for run in self.answered}
        return {name: run for name, host in self.hosts.items()
                for run in host.runs() if run.url and run.id not in known}

    def answer_one(self, version):
        self.until(self.waiting)
        (name, run), = self.waiting().items()
        self.assertEqual(str(version), run.inputs['version'])
        self.answered.append(run)
        self.expect(200, run.signal())
        return name

    def setUp(self):
        super().setUp()
        self.stack = self.create(self.fleet(1))
        self.hosts = {name: self.guest(self.stack, name) for name in 'abc'}
        self.until(lambda: len(self.waiting()) == 3)
        self.answered = list(self.waiting().values())
        for run in self.answered:
            self.expect(200, run.signal())
        self.settle(self.stack, 'CREATE_COMPLETE')

    def test_a_release_is_previewed_and_goes_in_batches(self):
        self.update(self.stack, self.fleet(2, held='ab'))
        self.assertEqual('c', self.answer_one(2))
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual({'a': 'UPDATE', 'b': 'UPDATE', 'c': None},
                         self.deferred(self.stack))

        changes = self.expect(200, self.api.put(
            f'{self.stack}/preview', params={'show_nested': True},
            json={'template': self.fleet(2)})).json()['resource_changes']
        self.assertEqual([], changes['replaced'])
        self.assertEqual(['a', 'b'], sorted(
            change['resource_name'] for change in changes['updated']
            if change['resource_type'] == 'OS::Heat::SoftwareDeployment'))

        self.update(self.stack, self.fleet(2))
        self.assertEqual({'a', 'b'}, {self.answer_one(2), self.answer_one(2)})
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual({}, self.waiting())

    def test_a_failed_batch_leaves_the_rest_behind(self):
        self.update(self.stack, self.fleet(2))
        done = self.answer_one(2)
        failing, = self.until(self.waiting).values()
        self.answered.append(failing)
        self.expect(200, failing.signal(1))
        self.settle(self.stack, 'UPDATE_FAILED')
        owed = {name: None if name == done else 'UPDATE' for name in 'abc'}
        self.assertEqual(owed, self.deferred(self.stack))
        members = self.nested(self.stack, 'run')
        self.assertEqual(owed, {
            name: self.attribute(members, name, 'deploy_deferred')
            for name in 'abc'})

        self.update(self.stack, self.fleet(2))
        self.assertEqual(set('abc') - {done},
                         {self.answer_one(2), self.answer_one(2)})
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual(dict.fromkeys('abc'), self.deferred(self.stack))

    def fail_on_c(self, version, owed, held=''):
        """Fail the first batch, and check what the others are said to miss."""
        self.update(self.stack, self.fleet(version, held))
        (name, run), = self.until(self.waiting).items()
        self.assertEqual('c', name)
        self.answered.append(run)
        self.expect(200, run.signal(1))
        self.settle(self.stack, 'UPDATE_FAILED')
        self.assertEqual({'a': owed, 'b': owed, 'c': 'UPDATE'},
                         self.deferred(self.stack))

    def test_those_not_reached_are_compared_with_the_latest_template(self):
        self.fail_on_c(2, 'UPDATE', held='a')
        for version, owed in ((1, None), (3, 'UPDATE'), (1, None)):
            self.fail_on_c(version, owed)
        self.update(self.stack, self.fleet(1))
        self.assertEqual('c', self.answer_one(1))
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual({}, self.waiting())

    def test_rescue_in_the_middle_of_a_rolling_update(self):
        self.require_convergence()
        self.update(self.stack, self.fleet(2))
        self.answer_one(2)
        (dead, stuck), = self.until(self.waiting).items()
        self.answered.append(stuck)
        self.update(self.stack, self.fleet(2, held=dead))
        self.answer_one(2)
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual(
            [dead], [name for name, owed in self.deferred(self.stack).items()
                     if owed])


class ListedMembersTest(test_inventory.InventoryTest):
    def test_it_is_behind_while_marked_unhealthy(self):
        body = self.body(1, {
            'group': stacks.group(1, ['server'], signal_transport='NO_SIGNAL'),
            'no_create': stacks.deployment(actions=['DELETE'],
                                           signal_transport='NO_SIGNAL')})
        stack = self.create(body)
        host = self.guest(stack)
        self.until(lambda: len(host.runs()) == 2)
        self.answered = host.runs()
        for run in self.answered:
            if run.url:
                run.signal()
        self.settle(stack, 'CREATE_COMPLETE')
        for name, owed in (('run', 'CREATE'), ('group', {'server': 'CREATE'}),
                           ('no_create', None)):
            self.mark_unhealthy(stack, name)
            self.assertEqual([('CREATE', 'UNHEALTHY')] if owed else [],
                             self.missed(host))
            self.assertEqual(owed,
                             self.attribute(stack, name, 'deploy_deferred'))
            self._request(lambda: self.api.patch(
                f'{stack}/resources/{name}', json={'mark_unhealthy': False}))
            self.assertEqual([], self.missed(host))
        self.update(stack, body)
        self.assertEqual([[]], self.answer_all(stack, 'UPDATE_COMPLETE', host))

    def test_holds_by_the_api_in_batches(self):
        hosts = a, b, c = [self.register(name) for name in 'abc']

        def body(version):
            group = stacks.group(version, [], signal_transport=self.transport)
            group['properties']['servers'] = dict(
                zip('abc', (host.id for host in hosts)))
            group['update_policy'] = {'rolling_update': {'max_batch_size': 1}}
            return base.template(config=stacks.config(), run=group)

        def waited_for():
            known = {run.id for run in self.answered}
            return [host for host in hosts
                    if any(run.id not in known for run in host.runs())]

        stack = self.create(body(1))
        self.answer_all(stack, 'CREATE_COMPLETE', *hosts)
        self.update(stack, body(2))
        dead = []
        for _ in range(2):
            host, = self.until(waited_for)
            self.take(host, 'UPDATE', 2)
            self.hold(host)
            dead.append(host)
        host, = self.until(waited_for)
        self.answer(host, 'UPDATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')

        for host in dead:
            self.release(host)
        self.update(stack, body(2))
        for _ in dead:
            self.until(waited_for)
            host, = waited_for()
            self.answer(host, 'UPDATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual([[]] * 3, [self.missed(host) for host in (a, b, c)])
