# SPDX-License-Identifier: Apache-2.0

import json

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks

AUTOMATIC = {'catch_up': 'automatic', 'signal_transport': 'URL_SIGNAL'}


def value(of):
    return {'type': 'OS::Heat::Value', 'properties': {'value': of}}


class CatchUpTest(stacks.StacksTest):
    def setUp(self):
        super().setUp()
        if not self.conf.convergence_engine_enabled:
            self.skipTest('Only convergence catches up.')

    def hold(self, host):
        self.expect(200, self.api.put(f'/software_servers/{host.id}/hold'))

    def release(self, host):
        self.expect(204, self.api.delete(f'/software_servers/{host.id}/hold'))

    def said(self, stack, words):
        return [reason for reason in self.events(stack, stack.split('/')[2])
                if words in reason]

    def left_behind(self, body, **fields):
        """Return a stack at version 2, and its held server, still at 1."""
        stack = self.create(body(1), **fields)
        host = self.guest(stack)
        self.answer_all(stack, 'CREATE_COMPLETE', host)
        self.hold(host)
        self.update(stack, body(2), **fields)
        self.settle(stack, 'UPDATE_COMPLETE')
        return stack, host

    def see_another_caught_up(self):
        """Wait until Heat has looked for stacks to catch up."""
        _stack, host = self.left_behind(
            lambda version: self.body(version, **AUTOMATIC))
        self.release(host)
        self.answer(host, 'UPDATE', 2)

    def test_a_release_runs_the_latest_values_and_feeds_dependents(self):
        out = {'get_attr': ['run', 'deploy_stdout']}

        def body(version):
            return self.body(version, **AUTOMATIC, extra={
                'seen': value(out),
                'text': stacks.config(options={'seen': out}),
                'secret': {'type': 'OS::Heat::RandomString',
                           'properties': {'salt': out}}})
        stack, host = self.left_behind(body)
        self.update(stack, body(3))
        self.settle(stack, 'UPDATE_COMPLETE')
        secret = self.attribute(stack, 'secret', 'value')

        self.release(host)
        self.answer(host, 'UPDATE', 3)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('ran 3', self.attribute(stack, 'seen', 'value'))
        text = self.resource(stack, 'text')['physical_resource_id']
        self.assertIn('ran 3', self.api.get(f'/software_configs/{text}').text)
        self.assertEqual(secret, self.attribute(stack, 'secret', 'value'))
        self.assertIn('would be replaced', ''.join(self.events(stack,
                                                               'secret')))
        caught_up, created = self.history(server_id=host.id)
        self.assertEqual(('SUCCEEDED', 'heat'),
                         (caught_up['state'], caught_up['started_by']))

        # The user's next update does what Heat would not, and runs nothing.
        self.update(stack, body(3))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNotEqual(secret, self.attribute(stack, 'secret', 'value'))
        self.assertNothingNew(host)

    def test_servers_two_stacks_deep_go_together_once_it_is_resumed(self):
        names = 'a', 'b', 'c'

        def files(version):
            servers = {'get_param': 'servers'}
            inner = base.template(config=stacks.config(), **{
                name: stacks.group(version, (), catch_up=catch_up,
                                   signal_transport='URL_SIGNAL')
                for name, catch_up in (('own', 'automatic'),
                                       ('other', 'next_update'))})
            for name in 'own', 'other':
                inner['resources'][name]['properties']['servers'] = servers
            return {'inner.yaml': json.dumps({
                **inner, 'parameters': {'servers': {'type': 'json'}},
                'outputs': {'ran': {'value': {
                    'get_attr': ['own', 'deploy_stdouts']}}}})}
        # On the stock transports, a suspended server is not allowed to poll.
        server = base.server(software_config_transport='POLL_URL')
        body = base.template(
            **dict.fromkeys(names, server),
            inner={'type': 'inner.yaml', 'properties': {'servers': {
                name: {'get_resource': name} for name in names}}},
            seen=value({'get_attr': ['inner', 'ran']}))
        stack = self.create(body, files=files(1))
        a, b, c = hosts = [self.guest(stack, name) for name in names]
        self.answer_all(stack, 'CREATE_COMPLETE', *hosts)
        for host in hosts:
            self.hold(host)
        self.update(stack, body, files=files(2))
        self.settle(stack, 'UPDATE_COMPLETE')

        self.act(stack, 'suspend')
        self.settle(stack, 'SUSPEND_COMPLETE')
        self.release(a)
        self.see_another_caught_up()
        self.release(b)
        self.assertNothingNew(a)
        self.assertNothingNew(b)
        self.act(stack, 'resume')
        self.answer(a, 'UPDATE', 2)
        self.answer(b, 'UPDATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual(1, len(self.said(stack, 'catching up')))
        self.assertEqual({'a': 'ran 2', 'b': 'ran 2', 'c': None},
                         self.attribute(stack, 'seen', 'value'))
        self.assertEqual('heat', self.history(
            server_id=a.id, state='SUCCEEDED')[0]['started_by'])
        for host in hosts:
            self.assertNothingNew(host)

        # The other group's runs were still owed.
        self.update(stack, body, files=files(2))
        self.assertEqual([['UPDATE'], ['UPDATE'], []],
                         self.answer_all(stack, 'UPDATE_COMPLETE', *hosts))
        self.assertNotEqual('heat', self.history(
            server_id=a.id, state='SUCCEEDED')[0]['started_by'])

    def test_a_script_that_outlasts_a_hold_runs_once(self):
        stack, host = self.created(**AUTOMATIC)
        self.update(stack, self.body(2, **AUTOMATIC))
        run = self.take(host, 'UPDATE', 2)
        self.hold(host)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.release(host)
        self.reach(stack, 'run', 'UPDATE_IN_PROGRESS')
        self.expect(200, run.signal(deploy_stdout='once'))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)
        self.assertEqual('once', self.stdout(stack))

    def check_a_failure(self, deployments):
        """It is not retried or rolled back, and holds up no other server."""
        def body(version):
            return base.template(broken=base.SERVER, sound=base.SERVER,
                                 config=stacks.config(),
                                 **deployments(version))
        stack = self.create(body(1), disable_rollback=False)
        broken, sound = hosts = [self.guest(stack, name)
                                 for name in ('broken', 'sound')]
        self.answer_all(stack, 'CREATE_COMPLETE', *hosts)
        for host in hosts:
            self.hold(host)
        self.update(stack, body(2), disable_rollback=False)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.release(broken)
        self.answer(broken, 'UPDATE', 2, code=1)
        self.settle(stack, 'UPDATE_FAILED')

        self.release(sound)
        self.answer(sound, 'UPDATE', 2)
        self.assertIn('broken', self.settle(stack, 'UPDATE_FAILED'))
        self.assertNothingNew(broken)
        self.assertFalse(self.show(stack)['disable_rollback'])
        self.update(stack, body(2))
        self.assertEqual([['UPDATE'], []],
                         self.answer_all(stack, 'UPDATE_COMPLETE', *hosts))

    def test_a_failure_of_one_deployment(self):
        self.check_a_failure(lambda version: {
            f'on_{name}': stacks.deployment(version, name, **AUTOMATIC)
            for name in ('broken', 'sound')})

    def test_a_failure_of_one_member(self):
        self.check_a_failure(lambda version: {
            'run': stacks.group(version, ['broken', 'sound'], **AUTOMATIC)})

    def test_a_stack_that_needs_repair_is_left_alone_until_it_is_well(self):
        stack, host = self.left_behind(lambda version: self.body(
            version, **AUTOMATIC, extra={'ill': value(1)}))
        self.mark_unhealthy(stack, 'ill')
        self.release(host)
        reason, = self.until(lambda: self.said(stack, 'Not catching up'))
        self.assertIn('ill is CHECK_FAILED', reason)
        self.assertNothingNew(host)

        self.expect(200, self.api.patch(f'{stack}/resources/ill',
                                        json={'mark_unhealthy': False}))
        self.answer(host, 'UPDATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_a_users_update_takes_over(self):
        stack, host = self.left_behind(
            lambda version: self.body(version, **AUTOMATIC))
        self.release(host)
        self.take(host, 'UPDATE', 2)
        self.update(stack, self.body(3, **AUTOMATIC))
        self.answer(host, 'UPDATE', 3)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNotEqual('heat',
                            self.history(server_id=host.id)[0]['started_by'])

    def test_changing_only_the_property_runs_nothing(self):
        def body(**properties):
            return self.body(**properties, extra={'group': stacks.group(
                1, ['server'], signal_transport='URL_SIGNAL', **properties)})
        stack = self.create(body())
        host = self.guest(stack)
        self.answer_all(stack, 'CREATE_COMPLETE', host)
        for catch_up in 'automatic', 'next_update':
            self.update(stack, body(catch_up=catch_up))
            self.assertEqual([[]], self.answer_all(stack, 'UPDATE_COMPLETE',
                                                   host))

    def test_a_server_that_polls_again_is_caught_up_each_time(self):
        def body(version):
            return base.template(
                server=base.SERVER, config=stacks.config(), run=stacks.group(
                    version, ['server'], on_unreachable='defer',
                    delivery_timeout=5, **AUTOMATIC))
        stack = self.create(body(1))
        host = self.guest(stack)
        self.settle(stack, 'CREATE_COMPLETE')
        self.answer(host, 'CREATE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')

        self.update(stack, body(2))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.see_another_caught_up()
        self.assertEqual(1, len(self.said(stack, 'catching up')))
        self.answer(host, 'UPDATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual({'server': None},
                         self.attribute(stack, 'run', 'deploy_deferred'))
