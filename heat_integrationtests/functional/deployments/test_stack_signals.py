# SPDX-License-Identifier: Apache-2.0

import contextlib

from keystoneauth1 import exceptions
import requests

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import bodies
from heat_integrationtests.functional.deployments import stacks


class RightRunTest(stacks.StacksTest):
    scenarios = [('url', {'transport': 'URL_SIGNAL', 'outdated': 404}),
                 ('cfn', {'transport': 'CFN_SIGNAL', 'outdated': 409})]

    def test_an_earlier_run_cannot_complete_a_later_one(self):
        stack = self.create(self.body())
        host = self.guest(stack)
        first = self.take(host, 'CREATE', 1)
        self.expect(200, first.signal(out='one'))
        self.settle(stack, 'CREATE_COMPLETE')

        self.update(stack, self.body(2))
        second = self.take(host, 'UPDATE', 2)
        self.expect(self.outdated, first.signal(out='one'))
        self.assertIn('Signal refused: it is from an earlier run of this '
                      'deployment', self.events(stack, 'run'))
        path = self.deployment_of(stack)
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])

        self.expect(200, second.signal())
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNotIn('out', self.deployment(path)['output_values'])
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
        self.assertIn(second.signal().status_code, (403, 404))

    def test_a_move_to_another_server(self):
        both = {'other': base.SERVER}
        stack, old = self.created(self.body(1, both, actions=stacks.ALL))
        self.update(stack, self.body(1, both, on='other', actions=stacks.ALL))
        moved = self.take(self.guest(stack, 'other'), 'CREATE', 1)
        self.answered[0].signal(deploy_stdout='ran 1')
        self.expect(200, moved.signal(deploy_stdout='moved'))
        self.answer(old, 'DELETE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('moved', self.stdout(stack))

    def test_a_delete_script_is_waited_for(self):
        stack, host = self.created(actions=stacks.ALL)
        self.delete(stack)
        self.answer(host, 'DELETE', 1, code=1)
        self.settle(stack, 'DELETE_FAILED')

        # The server is now gone for good, so its operator answers for it.
        self.delete(stack)
        self.take(host, 'DELETE', 1)
        self.expect(200, self.api.post(f'{stack}/resources/run/signal'))
        self.settle(stack, 'DELETE_COMPLETE')

    def test_a_deleted_deployment(self):
        stack = self.create(self.body())
        run = self.take(self.guest(stack), 'CREATE', 1)
        self.expect(204, self.api.delete(self.deployment_of(stack)))
        self.expect(404, run.signal())
        self.settle(stack, 'CREATE_FAILED')


class HeatSignalRightRunTest(stacks.StacksTest):
    transport = 'HEAT_SIGNAL'

    def test_an_earlier_run_cannot_complete_a_later_one(self):
        stack = self.create(self.body())
        host = self.guest(stack)
        first = self.take(host, 'CREATE', 1)
        signal = f'{stack}/resources/run/signal'
        signed_in = first.api()
        self.expect(200, signed_in.post(signal, json={
            'deploy_status': 'IN_PROGRESS'}))
        path = self.deployment_of(stack)
        self.expect(200, self.api.put(path, json={'status': 'FAILED'}))
        self.settle(stack, 'CREATE_FAILED')

        self.update(stack, self.body(2))
        second = self.take(host, 'CREATE', 2)
        for api in (signed_in, first.api()):
            with contextlib.suppress(exceptions.Unauthorized):
                self.assertIn(api.post(signal, json={}).status_code,
                              (401, 403, 404, 409))
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])
        self.expect(200, second.api().post(signal,
                                           json={'deploy_stdout': 'ran 2'}))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('ran 2', self.stdout(stack))

        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
        self.assertEqual(set(), {
            run.inputs['deploy_user_id'] for run in (first, second)
        } & {user.id for user in self.keystone().users.list()})


class TypesTest(stacks.StacksTest):
    def test_cfn_signal_asks_for_a_put_and_takes_a_post(self):
        stack = self.create(self.body(signal_transport='CFN_SIGNAL'))
        run = self.take(self.guest(stack), 'CREATE', 1)
        # After a 503, the agent repeats a PUT and not a POST.
        self.assertEqual('PUT', run.inputs['deploy_signal_verb'])
        self.expect(200, requests.post(run.url, json={'deploy_stdout': 'post'},
                                       timeout=120, verify=self.verify_cert))
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual('post', self.stdout(stack))

    def test_url_signal_on_every_type(self):
        kinds = [f'{family}{form}' for family in ('Software', 'Structured')
                 for form in ('Deployment', 'DeploymentGroup', 'Deployments')]
        stack = self.create(base.template(
            server=base.server(software_config_transport='POLL_SERVER_CFN'),
            config=stacks.config(), **{
                kind: stacks.deployment(
                    1, 'server' if kind.endswith('ment') else ['server'], kind,
                    signal_transport='URL_SIGNAL') for kind in kinds}))
        host = self.guest(stack)
        self.until(lambda: len(host.runs()) == len(kinds))
        users = self.keystone().users.list()
        name = stack.split('/')[2]
        self.assertEqual(1, sum(name in user.name for user in users))
        for run in host.runs():
            self.expect(200, run.signal())
        self.settle(stack, 'CREATE_COMPLETE')


class ReplacedServerTest(stacks.StacksTest):
    scenarios = [(poll, {'poll': poll, 'transport': 'CFN_SIGNAL'})
                 for poll in ('POLL_SERVER_CFN', 'POLL_SERVER_HEAT')]

    def test_the_old_server_runs_its_delete_script(self):
        body = self.body(1, {'server': base.server(
            software_config_transport=self.poll)}, actions=stacks.ALL)
        stack, old = self.created(body)
        self.mark_unhealthy(stack, 'server')
        self.update(stack, body)
        new = self.guest(stack, other_than=old)
        created = self.take(new, 'CREATE', 1)
        self.assertEqual(old.config, old.metadata()['os-collect-config'])
        self.assertNothingNew(old)
        self.expect(200, created.signal())
        self.answer(old, 'DELETE', 1)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(new)

    def test_deleting_after_a_failed_replacement(self):
        body = self.body(1, {'server': base.server(
            software_config_transport=self.poll)}, actions=stacks.ALL)
        stack, old = self.created(body)
        self.mark_unhealthy(stack, 'server')
        self.update(stack, body)
        new = self.guest(stack, other_than=old)
        self.answer(new, 'CREATE', 1, code=1)
        self.settle(stack, 'UPDATE_FAILED')
        self.delete(stack)
        ran = self.answer_all(stack, 'DELETE_COMPLETE', old, new)
        self.assertEqual([['DELETE'], ['DELETE']], ran)


class WhoMaySignalTest(stacks.StacksTest):
    def test_a_server_answers_only_for_itself(self):
        transports = ('URL_SIGNAL', 'CFN_SIGNAL', 'HEAT_SIGNAL')
        server = base.server(software_config_transport='POLL_SERVER_HEAT')
        stack = self.create(base.template(
            server=server, other=server, config=stacks.config(),
            **{name: stacks.deployment(signal_transport=name)
               for name in transports}))
        host, other = self.guest(stack), self.guest(stack, 'other')
        self.until(lambda: len(host.runs()) == len(transports))
        for name in transports:
            path = self.deployment_of(stack, name)
            by_name = f'{stack}/resources/{name}/signal'
            for route in (by_name, f'{path}/signal'):
                self.assertIn(other.api.post(route, json={}).status_code,
                              (403, 404), route)
            self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])
            self.expect(200, host.api.post(by_name, json={}))
        self.settle(stack, 'CREATE_COMPLETE')


class BodiesTest(bodies.BodyChecks, stacks.StacksTest):
    scenarios = [('cfn', {'error_type': 'xml'}),
                 ('heat', {'error_type': 'json'})]
    transport = 'CFN_SIGNAL'

    def start(self):
        """Reopen one run for each body, which is quicker than a stack each."""
        if not self.answered:
            self.stack, _host = self.created()
        path = self.deployment_of(self.stack)
        self.expect(200, self.api.put(path, json={'status': 'IN_PROGRESS'}))

        def send(body, content_type):
            return self.api.post(
                f'{self.stack}/resources/run/signal', data=body, log=False,
                headers={'Content-Type': content_type or ''})
        cfn = self.error_type == 'xml'
        return self.answered[0].send if cfn else send, path


class OtherSignalsTest(stacks.StacksTest):
    def test_a_hook_is_not_a_result(self):
        hooked = {'resource_registry': {'resources': {
            'run': {'hooks': 'pre-create'}}}}
        stack = self.create(self.body(), environment=hooked)
        self.until(lambda: self.events(stack, 'run'))
        self.expect(200, self.api.post(f'{stack}/resources/run/signal',
                                       data='\n{"unset_hook": "pre-create"}'))
        self.answer(self.guest(stack), 'CREATE', 1, code=1)
        self.settle(stack, 'CREATE_FAILED')

    def test_a_scaling_policy_still_takes_any_text(self):
        stack = self.create(base.template(
            group={'type': 'OS::Heat::AutoScalingGroup', 'properties': {
                'min_size': 0, 'max_size': 1,
                'resource': {'type': 'OS::Heat::None'}}},
            policy={'type': 'OS::Heat::ScalingPolicy', 'properties': {
                'auto_scaling_group_id': {'get_resource': 'group'},
                'adjustment_type': 'exact_capacity',
                'scaling_adjustment': 1}}))
        self.settle(stack, 'CREATE_COMPLETE')
        signal = f'{stack}/resources/policy/signal'
        text = {'Content-Type': 'text/plain'}
        self.expect(400, self.api.post(signal, data='{"a', headers=text))
        self.expect(200, self.api.post(signal, data='grow', headers=text))
        members = self.nested(stack, 'group') + '/resources'
        self.until(lambda: self.api.get(members).json()['resources'])
