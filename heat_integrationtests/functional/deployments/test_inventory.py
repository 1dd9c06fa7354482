# SPDX-License-Identifier: Apache-2.0

import uuid

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional.deployments import stacks

SERVERS = '/software_servers'


class InventoryTest(stacks.StacksTest):
    def with_url(self, response):
        found = self.expect(200, response).json()['software_server']
        return guest.Guest(found['id'], {
            'collectors': ['request'],
            'request': {'metadata_url': found['poll_url']}}, self.verify_cert)

    def register(self, name='machine', **fields):
        host = self.with_url(self.api.post(SERVERS,
                                           json={'name': name, **fields}))
        # It is refused until the stacks that use it have gone.
        self.addCleanup(self.until, lambda: self.api.delete(
            f'{SERVERS}/{host.id}').status_code != 409, timeout=30)
        return host

    def shown(self, host, *fields):
        found = self.expect(200, self.api.get(f'{SERVERS}/{host.id}'))
        return tuple(found.json()['software_server'][name] for name in fields)

    def listed(self, field='id', **filters):
        found = self.expect(200, self.api.get(SERVERS, params=filters))
        return [server[field] for server in found.json()['software_servers']]

    def hold(self, host, **fields):
        self.expect(200, self.api.put(f'{SERVERS}/{host.id}/hold',
                                      json=fields or None))

    def release(self, host):
        self.expect(204, self.api.delete(f'{SERVERS}/{host.id}/hold'))

    def missed(self, host):
        because, = self.shown(host, 'behind_because')
        return [(each['action'], each['code']) for each in because]

    def on(self, host, version=1, **properties):
        """Return a template that names a server by its ID."""
        body = self.body(version, **properties)
        del body['resources']['server']
        body['resources']['run']['properties']['server'] = host.id
        return body


class RegisteredTest(InventoryTest):
    def run_on(self, host):
        return self.new_deployment(server_id=host.id,
                                   signal_transport='URL_SIGNAL')

    def test_from_registration_to_deletion(self):
        host = self.register('web 1', tags=['web', 'é', 'web'])
        self.assertEqual(
            ('web 1', ['web', 'é'], None, 'POLL_URL', 'NEVER_POLLED'),
            self.shown(host, 'name', 'tags', 'stack_id', 'transport',
                       'reachability'))
        self.assertNotIn('token', self.api.get(f'{SERVERS}/{host.id}').text)
        self.assertEqual([], host.runs())
        self.assertEqual(('ONLINE',), self.shown(host, 'reachability'))

        path = self.run_on(host)
        run = self.next_run(host)
        self.assertEqual(('BUSY',), self.shown(host, 'reachability'))
        self.expect(200, run.signal())
        self.assertEqual('COMPLETE', self.deployment(path)['status'])
        self.assertEqual(('ONLINE',), self.shown(host, 'reachability'))

        renewed = self.with_url(self.api.post(f'{SERVERS}/{host.id}/poll_url'))
        self.assertRevoked(host)
        self.assertEqual([run.id], [each.id for each in renewed.runs()])

        self.run_on(host)
        self.expect(204, self.api.delete(f'{SERVERS}/{host.id}'))
        self.assertRevoked(renewed)
        self.expect(404, self.api.get(f'{SERVERS}/{host.id}'))
        self.assertEqual(
            [('web 1', 'SERVER_DELETED'), ('web 1', 'SIGNAL')],
            [(each['server_name'], each['code'])
             for each in self.history(server_id=host.id)])

    def test_one_that_a_stack_uses_cannot_be_deleted(self):
        host = self.register()
        group = stacks.group(1, [], signal_transport='NO_SIGNAL')
        group['properties']['servers'] = {'member': host.id}
        unused, grouped = both = (
            self.create(self.on(host, actions=['DELETE'])),
            self.create(base.template(config=stacks.config(), run=group)))
        for stack in both:
            self.settle(stack, 'CREATE_COMPLETE')
        refusal = self.expect(409, self.api.delete(f'{SERVERS}/{host.id}'))
        for stack in both:
            self.assertIn(stack.split('/')[2], refusal.text)

        self.delete(grouped)
        self.settle(grouped, 'DELETE_COMPLETE')
        self.delete(unused)
        self.answer(host, 'DELETE', 1)
        self.settle(unused, 'DELETE_COMPLETE')
        self.expect(204, self.api.delete(f'{SERVERS}/{host.id}'))

    def test_it_is_busy_after_heat_has_stopped_waiting(self):
        def cancel(path):
            self.expect(200, self.api.put(path, json={'status': 'FAILED'}))
        host = self.register()
        for give_up in (self.time_out, cancel):
            path = self.run_on(host)
            self.next_run(host)
            give_up(path)
            self.assertEqual(('BUSY',), self.shown(host, 'reachability'))
            self.assertEqual([], host.runs())
            self.assertEqual(('ONLINE',), self.shown(host, 'reachability'))

    def test_filters_and_pages(self):
        ours = uuid.uuid4().hex
        b, a, c = (self.register(f'{ours}-{name}', tags=[ours, *more])
                   for name, more in (('b', ['db']), ('a', []), ('c', ['DB'])))
        c.runs()
        self.hold(a)
        self.expect(200, self.api.patch(f'{SERVERS}/{a.id}',
                                        json={'tags': [ours, 'db']}))
        for filters, expected in (
                ({}, [a, b, c]), ({'limit': 2}, [a, b]),
                ({'marker': a.id, 'limit': 1}, [b]), ({'marker': c.id}, []),
                ({'tag': [ours, 'db']}, [a, b]), ({'name': f'{ours}-b'}, [b]),
                ({'name': f'{ours}-B'}, []), ({'held': True}, [a]),
                ({'held': False, 'limit': 1}, [b]), ({'behind': True}, []),
                ({'reachability': 'ONLINE'}, [c])):
            self.assertEqual([host.id for host in expected],
                             self.listed(**{'tag': ours, **filters}), filters)

    def test_who_may(self):
        host = self.register()
        one = f'{SERVERS}/{host.id}'
        writes = (('PATCH', one), ('PUT', f'{one}/hold'), ('DELETE', one),
                  ('DELETE', f'{one}/hold'), ('POST', f'{one}/poll_url'))
        reader = self.neighbour('reader', self.api.get_project_id())
        own_user = self.new_server(
            software_config_transport='POLL_SERVER_HEAT').api
        stranger = self.neighbour()
        for api, status, requests in (
                (stranger, 404, (('GET', one), *writes)),
                (reader, 200, (('GET', one), ('GET', SERVERS))),
                (reader, 403, (('POST', SERVERS), *writes)),
                (own_user, 403, (('GET', one), ('GET', SERVERS),
                                 ('POST', SERVERS), *writes))):
            for method, path in requests:
                body = {'tags': ['x']} if method == 'PATCH' else None
                self.expect(status, api.request(path, method, json=body))
        self.assertEqual([], stranger.get(SERVERS).json()['software_servers'])
        self.new_deployment(stranger, server_id=host.id,
                            signal_transport='URL_SIGNAL')
        self.assertEqual([], host.runs())


class OfStackTest(InventoryTest):
    def test_it_is_behind_for_the_actions_that_would_run(self):
        host = self.register()

        def body(version):
            actions = ['CREATE', 'RESUME']
            made = self.on(host, version, actions=actions)
            made['resources'].update(
                component={'type': 'OS::Heat::SoftwareComponent',
                           'properties': {'configs': [{
                               'actions': actions, 'tool': 'script',
                               'config': 'true'}]}},
                part=stacks.deployment(
                    version, config={'get_resource': 'component'},
                    signal_transport=self.transport))
            made['resources']['part']['properties']['server'] = host.id
            return made

        def assertOwed(action):
            for name in ('run', 'part'):
                self.assertEqual(
                    action, self.attribute(stack, name, 'deploy_deferred'))
            self.assertEqual([(action, 'FAILED')] * 2 if action else [],
                             self.missed(host))
            self.assertEqual(bool(action), host.id in self.listed(behind=True))
        stack = self.create(body(1))
        self.answer_all(stack, 'CREATE_COMPLETE', host)
        self.hold(host)
        self.update(stack, body(2))
        self.settle(stack, 'UPDATE_COMPLETE')
        assertOwed(None)

        self.release(host)
        self.act(stack, 'suspend')
        self.settle(stack, 'SUSPEND_COMPLETE')
        self.act(stack, 'resume')
        self.until(lambda: [run.action for run in host.runs()]
                   == ['RESUME'] * 2)
        for run in host.runs():
            run.signal(1)
        self.settle(stack, 'RESUME_FAILED')
        assertOwed('RESUME')

    def test_what_was_owed_outlasts_a_mark_that_is_taken_back(self):
        stack, host = self.created()
        self.hold(host)
        self.update(stack, self.body(2))
        self.settle(stack, 'UPDATE_COMPLETE')
        for unhealthy, owed in ((True, ('CREATE', 'UNHEALTHY')),
                                (False, ('UPDATE', 'HELD'))):
            self._request(lambda: self.api.patch(
                f'{stack}/resources/run', json={'mark_unhealthy': unhealthy}))
            self.assertEqual([owed], self.missed(host))
        self.release(host)
        self.update(stack, self.body(2))
        self.answer(host, 'UPDATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_a_new_poll_url_changes_nothing_else(self):
        body = self.body(extra={
            'server': base.server(software_config_transport='POLL_URL'),
            'other': base.server(software_config_transport='POLL_SERVER_CFN')})
        stack, host = self.created(body)
        self.assertEqual(
            {'POLL_URL', 'POLL_SERVER_CFN'},
            set(self.listed('transport', stack_id=stack.split('/')[3])))
        self.assertEqual((*stack.split('/')[2:], 'server'), self.shown(
            host, 'stack_name', 'stack_id', 'resource_path'))
        self.expect(400, self.api.delete(f'{SERVERS}/{host.id}'))
        self.expect(400, self.api.post(
            f'{SERVERS}/{self.guest(stack, "other").id}/poll_url'))

        renewed = self.with_url(self.api.post(f'{SERVERS}/{host.id}/poll_url'))
        self.update(stack, body)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertRevoked(host)
        self.assertNothingNew(renewed)
        now = self.guest(stack)
        self.assertEqual((host.id, renewed.settings), (now.id, now.settings))
        self.assertEqual(renewed.settings,
                         renewed.metadata()['os-collect-config']['request'])


class ApiHoldTest(InventoryTest):
    def test_each_wait_ends_at_once(self):
        host = self.register()
        actions = [*stacks.ALL, 'SUSPEND']
        stack = self.create(self.on(host, actions=actions))
        self.take(host, 'CREATE', 1)
        self.hold(host, reason='disk swap')
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual(
            (['api'], 'disk swap', self.api.get_user_id(), True),
            self.shown(host, 'held_by', 'hold_reason', 'hold_user_id',
                       'behind'))
        self.assertEqual([('CREATE', 'HELD')], self.missed(host))
        self.expect(409, self.api.post('/software_deployments', json={
            'server_id': host.id, 'config_id': self.new_config()}))

        self.release(host)
        self.assertEqual((False, None, None),
                         self.shown(host, 'held', 'held_at', 'hold_reason'))
        self.assertNothingNew(host)
        self.update(stack, self.on(host, actions=actions))
        self.answer(host, 'CREATE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual([], self.missed(host))

        self.act(stack, 'suspend')
        self.take(host, 'SUSPEND', 1)
        self.hold(host)
        self.settle(stack, 'SUSPEND_COMPLETE')
        self.release(host)
        self.delete(stack)
        self.take(host, 'DELETE', 1)
        self.hold(host)
        self.settle(stack, 'DELETE_COMPLETE')

    def test_a_script_that_outlasts_a_hold_runs_once(self):
        stack, host = self.created()
        self.update(stack, self.body(2))
        run = self.take(host, 'UPDATE', 2)
        self.hold(host)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.release(host)
        self.update(stack, self.body(2))
        self.reach(stack, 'run', 'UPDATE_IN_PROGRESS')
        self.expect(200, run.signal(deploy_stdout='once'))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)
        self.assertEqual('once', self.stdout(stack))

    def test_nothing_follows_a_create_that_never_ran(self):
        host = self.register()
        self.hold(host)
        stack = self.create(self.on(
            host, actions=['CREATE', 'SUSPEND', 'RESUME', 'DELETE']))
        self.settle(stack, 'CREATE_COMPLETE')
        self.release(host)
        for action in ('SUSPEND', 'RESUME'):
            self.act(stack, action.lower())
            self.assertEqual([[]], self.answer_all(stack, f'{action}_COMPLETE',
                                                   host))
            self.assertIn(f'{action} run skipped',
                          ' '.join(self.events(stack, 'run')))
        self.delete(stack)
        self.assertEqual([[]], self.answer_all(stack, 'DELETE_COMPLETE', host))
        self.assertEqual(['DELETE', 'RESUME', 'SUSPEND'], [
            run['action']
            for run in self.history(server_id=host.id, state='SKIPPED')
            if run['code'] == 'NEVER_CREATED'])

    def test_a_late_result_leaves_nothing_owed(self):
        stack, host = self.created()
        self.update(stack, self.body(2))
        run = self.take(host, 'UPDATE', 2)
        self.hold(host)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual([('UPDATE', 'HELD')], self.missed(host))
        self.expect(200, run.signal())
        self.assertEqual([], self.missed(host))

        self.update(stack, self.body(2, {
            'server': base.server(no_new_deployments=True)}))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual((['api', 'property'],), self.shown(host, 'held_by'))
        self.release(host)
        self.assertEqual((True, ['property']),
                         self.shown(host, 'held', 'held_by'))
        self.update(stack, self.body(2))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)
