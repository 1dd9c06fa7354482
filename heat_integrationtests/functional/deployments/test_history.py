# SPDX-License-Identifier: Apache-2.0

import json
import time
import uuid

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional.deployments import stacks

RUN = {'signal_transport': 'URL_SIGNAL'}


def last_part(path):
    return path.rpartition('/')[2]


def columns(runs, *names):
    return [tuple(run[name] for name in names) for run in runs]


class HistoryTest(stacks.StacksTest):
    def assertFields(self, found, **expected):
        self.assertEqual(expected, {name: found[name] for name in expected})


class InAStackTest(HistoryTest):
    def test_each_run_is_kept_and_outlives_the_stack(self):
        stack, host = self.created(actions=stacks.ALL)
        path = self.deployment_of(stack)
        self.update(stack, self.body(2, actions=stacks.ALL))
        self.answer(host, 'UPDATE', 2, code=4)
        self.settle(stack, 'UPDATE_FAILED')
        self.delete(stack)
        self.answer(host, 'DELETE', 2)
        self.settle(stack, 'DELETE_COMPLETE')

        runs = self.history(stack_id=last_part(stack))
        self.assertEqual([('DELETE', 'SUCCEEDED', 0), ('UPDATE', 'FAILED', 4),
                          ('CREATE', 'SUCCEEDED', 0)],
                         columns(runs, 'action', 'state', 'exit_code'))
        for run, served in zip(runs, reversed(self.answered)):
            self.assertFields(
                run, config_id=served.id, deployment_id=last_part(path),
                server_id=host.id, stack_id=last_part(stack),
                resource_name='run', started_by=self.api.get_user_id(),
                ended_by='server')
            times = [run[f'{moment}_at'] for moment in (
                'created', 'published', 'served', 'ended')]
            self.assertEqual(sorted(times), times)
        first = self.record(runs[-1])
        self.assertEqual('ran 1', first['output_values']['deploy_stdout'])
        self.assertEqual([('PUBLISHED',), ('SERVED',), ('SUCCEEDED',)],
                         columns(first['transitions'], 'state'))

    def test_nested_stacks_are_included(self):
        host = self.new_server()
        group = stacks.group(1, [], **RUN)
        group['properties']['servers'] = {'member': host.id}
        stack = self.create(
            base.template(inner={'type': 'inner.yaml'}),
            files={'inner.yaml': json.dumps(
                base.template(config=stacks.config(), run=group))})
        self.answer(host, 'CREATE', 1)
        self.settle(stack, 'CREATE_COMPLETE')
        inner = self.nested(stack, 'inner')
        members = self.nested(inner, 'run')

        def check():
            for each in (stack, inner, members):
                self.assertEqual(
                    [(last_part(members), 'member')],
                    columns(self.history(stack_id=last_part(each)),
                            'stack_id', 'resource_name'))
        check()
        self.assertEqual([], self.history(stack_id=last_part(self.stack)))
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
        check()

    def test_what_a_hold_defers_and_skips(self):
        stack = self.create(self.body(no_new_deployments=True,
                                      actions=['CREATE', 'SUSPEND']))
        self.settle(stack, 'CREATE_COMPLETE')
        self.act(stack, 'suspend')
        self.settle(stack, 'SUSPEND_COMPLETE')
        self.assertEqual(
            [('SUSPEND', 'SKIPPED', None), ('CREATE', 'DEFERRED', None)],
            columns(self.history(stack_id=last_part(stack)),
                    'action', 'state', 'published_at'))


class StandaloneTest(HistoryTest):
    def test_each_way_to_end(self):
        host, user = self.new_server(), self.api.get_user_id()
        path = self.new_deployment(server_id=host.id, **RUN)
        self.assertEqual('PUBLISHED', self.deployment(path)['run_state'])
        host.runs()
        only, = self.history(server_id=host.id)
        self.assertFields(self.deployment(path), run_id=only['id'],
                          run_state='SERVED')
        self.assertFields(only, stack_id=None, resource_name=None,
                          started_by=user, ended_at=None)

        for body in (RUN, {'status': 'FAILED'}, RUN):
            self.expect(200, self.api.put(path, json=body))
        self.expect(200, self.api.post(f'{path}/signal'))
        self.expect(200, self.api.put(path, json={**RUN, 'timeout': 1}))
        self.until(lambda: self.history(server_id=host.id, state='TIMED_OUT'))
        self.expect(200, self.api.put(path, json={**RUN, 'timeout': 600}))
        self.expect(204, self.api.delete(path))

        runs = self.history(deployment_id=last_part(path))
        self.assertEqual(
            ['CANCELLED', 'TIMED_OUT', 'SUCCEEDED', 'CANCELLED', 'SUPERSEDED'],
            [run['state'] for run in runs])
        self.assertEqual(['heat', user, user],
                         [run['ended_by'] for run in runs[1:4]])
        for run in runs:
            self.assertTrue(run['code'] and run['ended_at'], run)

    def test_filters_and_pages(self):
        server, config_id = str(uuid.uuid4()), self.new_config()

        def deploy():
            return last_part(self.new_deployment(
                server_id=server, config_id=config_id, **RUN))

        def listed(**filters):
            return [run['deployment_id']
                    for run in self.history(server_id=server, **filters)]
        old = deploy()
        time.sleep(1.1)
        new = [deploy() for _ in range(4)][::-1]
        self.new_deployment(config_id=config_id, **RUN)
        self.expect(200, self.api.post(f'/software_deployments/{old}/signal'))

        runs = self.history(server_id=server)
        self.assertEqual([*new, old], listed())
        self.assertEqual([old], listed(deployment_id=old))
        self.assertEqual([old], listed(state='SUCCEEDED'))
        self.assertEqual(new, listed(since=runs[3]['created_at']))
        self.assertEqual([], listed(since='2999-01-01T00:00:00+02:00'))
        self.assertEqual([], listed(stack_id=str(uuid.uuid4())))
        self.assertEqual(new[:2], listed(limit=2))
        self.assertEqual(new[2:], listed(limit=2, marker=runs[1]['id']))
        self.assertEqual(new[3:], listed(state='PUBLISHED',
                                         marker=runs[2]['id']))
        self.assertEqual([], listed(marker=runs[-1]['id']))

    def test_refusals(self):
        for name, value in (('state', 'BANANA'), ('since', 'yesterday'),
                            ('limit', '-1'), ('limit', 'x'), ('server', 'x'),
                            ('marker', str(uuid.uuid4()))):
            response = self.api.get('/software_runs', params={name: value})
            self.assertIn(name, self.expect(400, response).text)
        unknown = str(uuid.uuid4())
        self.assertIn(unknown, self.expect(
            404, self.api.get(f'/software_runs/{unknown}')).text)

    def test_a_past_run_keeps_the_end_of_its_output_and_no_secret(self):
        host, secret = self.new_server(), uuid.uuid4().hex
        path = self.new_deployment(server_id=host.id, **RUN,
                                   input_values={'password': secret},
                                   secret_inputs=['password'])
        served, = host.runs()
        text = ''.join(f'{line}\n' for line in range(40000))
        self.expect(200, served.signal(deploy_stdout=text, deploy_stderr='e'))
        self.assertEqual(
            text, self.deployment(path)['output_values']['deploy_stdout'])
        self.expect(200, self.api.put(path, json=RUN))

        runs = self.history(server_id=host.id)
        current, past = map(self.record, runs)
        self.assertEqual(['deploy_stdout'], past['output_cut'])
        self.assertFields(past['output_values'], deploy_stdout=text[-65536:],
                          deploy_stderr='e')
        shown = json.dumps([runs, current, past])
        for run in (served, *host.runs()):
            self.assertNotIn(guest.token_of(run.url), shown)
        self.assertNotIn(secret, shown)

    def test_who_may_read(self):
        host = self.new_server(software_config_transport='POLL_SERVER_HEAT')
        self.new_deployment(server_id=host.id, **RUN)
        stranger = self.neighbour()
        self.new_deployment(
            stranger, server_id=host.id, status='IN_PROGRESS',
            stack_user_project_id=self.identity_client.project_id)
        run, = self.history(server_id=host.id)
        path = f'/software_runs/{run["id"]}'

        reader = self.neighbour('reader', self.identity_client.project_id)
        self.assertEqual([run], self.history(reader, server_id=host.id))
        self.expect(200, reader.get(path))
        self.assertNotIn(run['id'], json.dumps(self.history(stranger)))
        self.expect(404, stranger.get(path))
        self.expect(400, stranger.get('/software_runs',
                                      params={'marker': run['id']}))
        self.assertIn(host.api.get(path).status_code, (403, 404))
        listed = host.api.get('/software_runs')
        if listed.status_code != 403:
            self.assertEqual([], listed.json()['software_runs'])
