# SPDX-License-Identifier: Apache-2.0

import uuid

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_random_walk
from heat_integrationtests.functional.deployments import test_rollouts

load_tests = test_random_walk.load_tests


class Tagged(test_inventory.InventoryTest, test_rollouts.Rollouts):
    def setUp(self):
        super().setUp()
        self.tag = uuid.uuid4().hex  # other tests share the project

    def machine(self, *more, name='machine'):
        host = self.register(name, tags=[self.tag, *more])
        host.runs()
        return host

    def retag(self, host, *tags):
        self.expect(200, self.api.patch(f'/software_servers/{host.id}',
                                        json={'tags': list(tags)}))

    def following(self, version=1, policy=None, **properties):
        return base.template(config=stacks.config(), run={
            'type': 'OS::Heat::SoftwareDeploymentGroup',
            'update_policy': {'rolling_update': policy} if policy else {},
            'properties': {
                'config': {'get_resource': 'config'},
                'input_values': {'version': str(version)},
                'signal_transport': 'URL_SIGNAL', 'server_tags': [self.tag],
                **properties}})


class GroupTest(Tagged):
    def test_each_update_takes_the_servers_that_have_the_tags(self):
        body = {**self.following(actions=stacks.ALL), 'outputs': {'codes': {
            'value': {'get_attr': ['run', 'deploy_status_codes']}}}}
        stack = self.create(body)
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertIn(f'No server has the tags: {self.tag}',
                      self.resource(stack, 'run')['resource_status_reason'])

        stays, leaves, other = (self.machine() for _ in range(3))
        self.retag(other, self.tag.upper())
        self.update(stack, body)
        self.assertEqual([['CREATE'], ['CREATE'], []], self.answer_all(
            stack, 'UPDATE_COMPLETE', stays, leaves, other))

        self.retag(leaves)
        self.retag(other, self.tag)
        self.update(stack, body)
        self.assertEqual([[], ['DELETE'], ['CREATE']], self.answer_all(
            stack, 'UPDATE_COMPLETE', stays, leaves, other))
        self.assertEqual({stays.id: 0, other.id: 0}, self.api.get(
            f'{stack}/outputs/codes').json()['output']['output_value'])
        self.delete(stack)
        self.answer_all(stack, 'DELETE_COMPLETE', stays, other)

    def test_a_newcomer_is_configured_unaided_and_nobody_is_removed(self):
        self.require_convergence()
        old, leaves = self.machine(), self.machine()
        body = self.following(catch_up='automatic', actions=stacks.ALL,
                              policy={'max_batch_size': 1})
        request = stacks.two_deep(**body['resources'])
        stack = self.create(**request)
        self.answer_all(stack, 'CREATE_COMPLETE', old, leaves)
        self.retag(leaves)
        asleep = self.register(tags=[self.tag])

        broken = self.machine()
        self.answer(broken, 'CREATE', 1, code=1)
        self.settle(stack, 'UPDATE_FAILED')
        new = self.machine()
        self.answer(new, 'CREATE', 1)
        self.until(lambda: 'Other servers were caught up'
                   in self.show(stack)['stack_status_reason'])
        for host in old, leaves, broken:
            self.assertNothingNew(host)
        self.assertEqual([], self.history(server_id=asleep.id))
        self.assertEqual('heat',
                         self.history(server_id=new.id)[0]['started_by'])

        self.update(stack, **request)
        hosts = old, leaves, broken, new, asleep
        self.assertEqual([[], ['DELETE'], ['CREATE'], [], ['CREATE']],
                         self.answer_all(stack, 'UPDATE_COMPLETE', *hosts))
        self.delete(stack)
        self.answer_all(stack, 'DELETE_COMPLETE', *hosts)

    def test_changing_one_servers_values_runs_only_that_server(self):
        def body(version):
            return self.following(
                server_input_values={special.id: {'version': version}})
        plain, special = self.machine(), self.machine()
        stack = self.create(body('own'))
        self.answer(plain, 'CREATE', 1)
        self.answer(special, 'CREATE', 'own')
        self.settle(stack, 'CREATE_COMPLETE')
        self.update(stack, body('other'))
        self.answer(special, 'UPDATE', 'other')
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(plain)

    def test_mistakes_are_refused_by_name(self):
        for words, properties in (
                ('not both', {'servers': {'a': 'x'}}),
                ('server_tags', {'server_tags': []}),
                ('server_tags', {'server_tags': ['a,b']}),
                ('by their IDs', {'server_input_values': {'web': {}}}),
                ('a map', {'server_input_values': {str(uuid.uuid4()): 'x'}})):
            self.assertIn(words, self.expect(400, self.api.post(
                '/stacks', json={'stack_name': f's{self.tag}',
                                 'template': self.following(**properties)}
            )).json()['error']['message'])


class TagWalkTest(Tagged, test_random_walk.WalkTest):
    """Tags come and go between updates and reruns."""

    scenarios = [(f'seed {seed}', {'seed': seed})
                 for seed in range(max(test_random_walk.WALKS // 2, 1))]

    def expect_runs(self, step, actions):
        self.steps.append(f'{step}: expecting {actions}')
        ran = {}

        def ended():
            for name, host in self.hosts.items():
                for run in host.runs():
                    if run.id not in {each.id for each in self.answered}:
                        self.answered.append(run)
                        ran[name] = ran.get(name, '') + run.action
                        self.expect(200, run.signal())
            return len(ran) >= len(actions) and self.show(
                self.stack)['stack_status'].endswith('COMPLETE')
        self.until(ended)
        self.assertEqual(actions, ran)

    def test_servers_run_what_the_manual_says(self):
        def body():
            return self.following(
                version, {'max_batch_size': self.seed + 1},
                catch_up='automatic', actions=stacks.ALL)
        self.require_convergence()
        self.hosts = {name: self.machine() for name in 'abc'}
        version, tagged, members = 1, set('abc'), set('abc')
        self.stack = self.create(body())
        self.expect_runs('create', dict.fromkeys(members, 'CREATE'))
        for step in self.rng.choices(('tag', 'update', 'rerun'), (5, 3, 1),
                                     k=test_random_walk.STEPS // 2):
            name, actions = self.rng.choice('abc'), {}
            if step == 'tag':
                tagged ^= {name}
                self.retag(self.hosts[name], *[self.tag] * (name in tagged))
                actions = dict.fromkeys(tagged - members, 'CREATE')
                members |= tagged
            elif step == 'update':
                version += (is_new := self.rng.random() < 0.5)
                self.update(self.stack, body())
                actions = {**dict.fromkeys(tagged if is_new else (), 'UPDATE'),
                           **dict.fromkeys(members - tagged, 'DELETE')}
                members = set(tagged)
            elif name in members:
                self.expect(200, self.api.post(
                    f'{self.stack}/resources/run/rerun',
                    json={'servers': [self.hosts[name].id]}))
                actions = {name: 'UPDATE'}
            self.expect_runs(f'{step} {name}', actions)
        self.delete(self.stack)
        self.expect_runs('delete', dict.fromkeys(members, 'DELETE'))


class FiltersTest(Tagged):
    def test_lists_and_rollouts(self):
        red, both, blue = (
            self.machine(*tags, name=name) for name, tags in (
                ('a', ['red']), ('b', ['red', 'blue']), ('c', ['blue'])))
        for hosts, filters in (
                ([both], {'tags': f'{self.tag},red,blue'}),
                ([red, both], {'tags-any': 'red,green'}),
                ([blue], {'not-tags': 'red,green'}),
                ([red, both, blue], {'not-tags': 'RED'})):
            self.assertEqual([host.id for host in hosts],
                             self.listed(**{'tags': self.tag, **filters}))
        self.assertIn('not-tags', self.expect(400, self.api.get(
            '/software_servers', params={'not-tags': ''})).text)

        fields = {'config_id': self.new_config(), 'tags': [self.tag],
                  'not-tags': ['red'], 'input_values': {'a': '1', 'b': '1'}}
        for name, wrong in (('tags-any', ['green']), ('tags', []),
                            ('server_input_values', {red.id: {'a': '2'}})):
            self.assertIn(name, self.expect(400, self.api.post(
                test_rollouts.PATH, json={**fields, name: wrong})).text)
        path = self.post(test_rollouts.PATH, **fields, servers=[red.id],
                         server_input_values={blue.id: {'a': '2'}})
        for host, values in ((red, ['1', '1']), (blue, ['2', '1'])):
            run = self.next_run(host)
            self.assertEqual(values, [run.inputs[name] for name in 'ab'])
            self.expect(200, run.signal())
        self.assertEqual(2, self.ended(path, 'COMPLETE')['total'])
