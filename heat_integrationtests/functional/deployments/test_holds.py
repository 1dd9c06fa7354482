# SPDX-License-Identifier: Apache-2.0

import json

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks


class HoldsTest(stacks.StacksTest):
    flag_on = 'server'

    def held(self, held, version=1, extra=None, **properties):
        flag = {'no_new_deployments': held}
        if self.flag_on == 'server':
            return self.body(version, {'server': base.server(**flag),
                                       **(extra or {})}, **properties)
        return self.body(version, extra, **flag, **properties)

    def apply(self, stack, body, status='UPDATE_COMPLETE', **fields):
        self.update(stack, body, **fields)
        self.settle(stack, status)

    def deferred(self, stack):
        return self.attribute(stack, 'run', 'deploy_deferred')

    def assertDeleteSkipped(self, host):
        last = self.history(server_id=host.id)[0]
        self.assertEqual(('DELETE', 'SKIPPED', 'HELD'),
                         (last['action'], last['state'], last['code']))


class DeferralTest(HoldsTest):
    scenarios = [(on, {'flag_on': on}) for on in ('server', 'deployment')]

    def test_a_release_runs_once_with_the_latest_values(self):
        copy = {'copy': {'type': 'OS::Heat::Value', 'properties': {
            'value': {'get_attr': ['run', 'deploy_stdout']}}}}
        stack, host = self.created(self.held(False, 1, copy))
        for version in (2, 3):
            self.apply(stack, self.held(True, version, copy))
        self.assertNothingNew(host)
        self.assertEqual('UPDATE', self.deferred(stack))
        self.assertEqual('ran 1', self.attribute(stack, 'copy', 'value'))
        self.assertIn(f'UPDATE run on server {host.id} deferred',
                      ' '.join(self.events(stack, 'run')))

        self.update(stack, self.held(False, 3, copy))
        self.answer(host, 'UPDATE', 3)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertIsNone(self.deferred(stack))
        self.assertEqual('ran 3', self.attribute(stack, 'copy', 'value'))

    def test_there_and_back_is_free(self):
        stack, host = self.created()
        other = {'config': stacks.config('another script')}
        for body in (self.held(True), self.held(False),
                     self.held(True, 2, other), self.held(False)):
            self.apply(stack, body)
        self.assertNothingNew(host)

    def test_a_deferred_create(self):
        stack = self.create(self.held(True, actions=['CREATE']))
        self.settle(stack, 'CREATE_COMPLETE')
        self.apply(stack, self.held(True, 2, actions=['CREATE']))
        host = self.guest(stack)
        self.assertEqual(([], 'CREATE'), (host.runs(), self.deferred(stack)))
        self.update(stack, self.held(False, 2, actions=['CREATE']))
        self.answer(host, 'CREATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_other_actions_are_skipped(self):
        actions = stacks.ALL + ['SUSPEND', 'RESUME']
        stack, host = self.created(actions=actions)
        self.apply(stack, self.held(True, actions=actions))
        for action in ('suspend', 'resume'):
            self.act(stack, action)
            self.settle(stack, f'{action.upper()}_COMPLETE')
            self.assertIn(f'{action.upper()} run skipped: no_new_deployments '
                          f'is set.', self.events(stack, 'run'))
        self.assertNothingNew(host)
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')

    def rescue(self):
        stack, host = self.created()
        self.update(stack, self.body(2))
        stuck = self.take(host, 'UPDATE', 2)
        if not self.conf.convergence_engine_enabled:
            # As the stack's timeout would, without the wait for it.
            self.expect(200, self.api.put(self.deployment_of(stack), json={
                'status': 'FAILED', 'status_reason': 'Deployment cancelled.'}))
            self.settle(stack, 'UPDATE_FAILED')
        self.apply(stack, self.held(True, 2))
        self.assertEqual(('UPDATE', 'ran 1'),
                         (self.deferred(stack), self.stdout(stack)))
        return stack, host, stuck

    def test_an_interrupted_run_is_owed(self):
        stack, host, stuck = self.rescue()
        self.update(stack, self.held(False, 2))
        # The server polls on with no signal, as it would after a reboot.
        self.answer(host, 'UPDATE', 2)
        self.settle(stack, 'UPDATE_COMPLETE')
        if self.conf.convergence_engine_enabled:
            self.assertEqual([stuck.id], [
                run['config_id']
                for run in self.history(server_id=host.id, state='LOST')])

    def test_a_run_finished_while_held_is_kept(self):
        stack, host, stuck = self.rescue()
        self.expect(200, stuck.signal(deploy_stdout='late'))
        self.assertIsNone(self.deferred(stack))
        self.apply(stack, self.held(False, 2))
        self.assertNothingNew(host)
        self.assertEqual('late', self.stdout(stack))


class RemovedMemberTest(HoldsTest):
    scenarios = [(on, {'flag_on': on}) for on in ('server', 'group')]

    def test_released_and_removed_in_one_update(self):
        def body(held, members):
            return self.held(held, on=members, actions=stacks.ALL,
                             kind='SoftwareDeploymentGroup')
        stack, host = self.created(body(False, ['server']))
        self.apply(stack, body(True, ['server']))
        self.update(stack, body(False, []))
        self.assertEqual([['DELETE']],
                         self.answer_all(stack, 'UPDATE_COMPLETE', host))


class SlowServerTest(HoldsTest):
    """A deployment is removed before the update gets to its server."""

    def slow(self, held, members, seconds=0):
        made = self.held(held, on=members, actions=stacks.ALL,
                         kind='SoftwareDeploymentGroup')
        made['resources']['server']['depends_on'] = 'slow'
        made['resources']['slow'] = {
            'type': 'OS::Heat::TestResource',
            'properties': {'value': str(seconds),
                           'action_wait_secs': {'update': seconds}}}
        return made

    def test_a_release_in_that_update_lets_its_delete_run(self):
        stack, host = self.created(self.slow(False, ['server']))
        self.apply(stack, self.slow(True, ['server']))
        self.update(stack, self.slow(False, [], seconds=4))
        self.answer(host, 'DELETE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_a_hold_in_that_update_stops_its_delete(self):
        stack, host = self.created(self.slow(False, ['server']))
        self.apply(stack, self.slow(True, [], seconds=4))
        self.assertDeleteSkipped(host)


class ServerTest(HoldsTest):
    def test_rollback_of_a_hold_and_of_a_release(self):
        broken = {'broken': {'type': 'OS::Heat::TestResource',
                             'depends_on': 'run',
                             'properties': {'fail': True}}}
        stack, host = self.created()
        self.apply(stack, self.held(True, 2, broken), 'ROLLBACK_COMPLETE',
                   disable_rollback=False)
        self.assertFalse(self.attribute(stack, 'run', 'deploy_held'))
        self.assertIsNone(self.deferred(stack))

        self.apply(stack, self.held(True, 2))
        self.update(stack, self.held(False, 2), disable_rollback=False)
        self.answer(host, 'UPDATE', 2, code=1)
        self.settle(stack, 'ROLLBACK_COMPLETE')
        self.assertTrue(self.attribute(stack, 'run', 'deploy_held'))
        self.assertEqual('UPDATE', self.deferred(stack))
        self.assertNothingNew(host)

    def test_a_replacing_input_waits_for_the_release(self):
        def body(held, version):
            return self.held(held, version, {'config': stacks.config(inputs=[
                {'name': 'version', 'replace_on_change': True}])},
                actions=['CREATE', 'DELETE'])
        stack, host = self.created(body(False, 1))
        self.apply(stack, body(True, 2))
        self.assertEqual('CREATE', self.deferred(stack))
        self.assertNothingNew(host)
        self.update(stack, body(False, 2))
        self.answer(host, 'CREATE', 2)
        self.answer(host, 'DELETE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_holding_and_removing_in_one_update(self):
        stack, host = self.created(actions=stacks.ALL)
        self.update(stack, base.template(
            server=base.server(no_new_deployments=True)))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertDeleteSkipped(host)

    def test_the_api(self):
        host = self.new_server()
        fields = {'server_id': host.id, 'config_id': self.new_config()}
        first, second = (
            self.new_deployment(signal_transport='URL_SIGNAL', **fields),
            self.new_deployment(status='IN_PROGRESS', **fields))
        self.apply(self.stack, base.template(
            server=base.server(no_new_deployments=True)))

        self.expect(200, self.api.post(f'{first}/signal'))
        self.expect(200, self.api.put(second, json={'status': 'FAILED'}))
        run = {'signal_transport': 'URL_SIGNAL'}
        for response in (
                self.api.post('/software_deployments', json=fields),
                self.api.post('/software_deployments', json={**fields, **run}),
                self.api.put(first, json=run),
                self.api.put(second, json={'status': 'IN_PROGRESS'}),
                self.api.put(second, json={'config_id': self.new_config()})):
            self.assertIn('no_new_deployments',
                          self.expect(409, response).text)
        self.expect(204, self.api.delete(first))

    def test_a_server_in_another_stack(self):
        host = self.new_server(no_new_deployments=True)
        body = self.body()
        body['resources']['run']['properties']['server'] = host.id
        del body['resources']['server']
        stack = self.create(body)
        self.settle(stack, 'CREATE_COMPLETE')
        self.apply(self.stack, base.template(server=base.SERVER))
        self.assertEqual([], host.runs())
        self.update(stack, body)
        self.answer(host, 'CREATE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_nested_two_deep(self):
        def nest(inner):
            return {'heat_template_version': 'wallaby',
                    'parameters': {'held': {'type': 'boolean'}},
                    'resources': {'inner': {'type': inner, 'properties': {
                        'held': {'get_param': 'held'}}}}}
        leaf = {**self.held({'get_param': 'held'}),
                'parameters': {'held': {'type': 'boolean'}}}
        files = {'leaf.yaml': json.dumps(leaf),
                 'middle.yaml': json.dumps(nest('leaf.yaml'))}
        stack = self.create(nest('middle.yaml'), files=files,
                            parameters={'held': True})
        self.settle(stack, 'CREATE_COMPLETE')
        inner = self.nested(self.nested(stack, 'inner'), 'inner')
        self.assertEqual('CREATE', self.deferred(inner))
        self.update(stack, nest('middle.yaml'), files=files,
                    parameters={'held': False})
        self.answer(self.guest(inner), 'CREATE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_every_type(self):
        kinds = [f'{family}{form}' for family in ('Software', 'Structured')
                 for form in ('Deployment', 'DeploymentGroup', 'Deployments')]
        stack = self.create(base.template(
            server=base.SERVER, config=stacks.config(), **{
                kind: stacks.deployment(
                    1, 'server' if kind.endswith('ment') else ['server'], kind,
                    no_new_deployments=True) for kind in kinds}))
        self.settle(stack, 'CREATE_COMPLETE')
        for kind in kinds:
            self.assertIn(self.attribute(stack, kind, 'deploy_deferred'),
                          ('CREATE', {'server': 'CREATE'}))
