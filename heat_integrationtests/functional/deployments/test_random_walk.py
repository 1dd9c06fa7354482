# SPDX-License-Identifier: Apache-2.0

"""Random operations against unreliable servers.

HEAT_WALKS and HEAT_WALK_STEPS make the tests longer, and HEAT_WALK_LIMIT suits
them to a slow cloud. A seed fixes the choices, but not the order in which Heat
reaches the members of a group.
"""

import contextlib
import itertools
import json
import os
import random
import time

import requests
import testscenarios
from testtools import content

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import model
from heat_integrationtests.functional.deployments import stacks

WALKS = int(os.environ.get('HEAT_WALKS', 4))
STEPS = int(os.environ.get('HEAT_WALK_STEPS', 20))
SERVERS = 'abc'
# Each run's timeout in seconds, which the walk both beats and waits out.
LIMIT = int(os.environ.get('HEAT_WALK_LIMIT', 15))
EXIT_CODES = {'SUCCEEDED': 0, 'FAILED': 3}

# Each seed is a test of its own, so that they can run side by side.
load_tests = testscenarios.load_tests_apply_scenarios


def values_of(run):
    return model.Values(run.config['config'], run.inputs['version'])


class WalkTest(stacks.StacksTest):
    def setUp(self):
        super().setUp()
        self.rng = random.Random(self.seed)
        self.steps = []
        self.addOnException(lambda _error: self.addDetail(
            'steps', content.text_content('\n'.join(self.steps))))

    def in_turn(self, *choices):
        """Go round some choices, so that a few short walks meet them all."""
        return itertools.islice(itertools.cycle(choices), self.seed, None)

    def set_hold(self, name, held):
        self.steps.append(f'    {name} is {"held" if held else "released"}')
        path = f'/software_servers/{self.hosts[name].id}/hold'
        if held:
            self.expect(200, self.api.put(path))
        else:
            self.expect(204, self.api.delete(path))

    def until_waiting(self, stack, resource):
        self.until(lambda: self.resource(stack, resource)['resource_status']
                   .endswith('IN_PROGRESS'))
        self.outlast(1)  # a second run would be published by then

    def check_skipped(self, action, names):
        for name in names:
            self.assertIn((action, 'SKIPPED', 'NEVER_CREATED'), [
                (run['action'], run['state'], run['code']) for run
                in self.history(server_id=self.hosts[name].id)], name)


class ModelWalkTest(WalkTest):
    """One operation at a time, so that the manual says just what must run."""

    scenarios = [(f'seed {seed}', {
        'seed': seed, 'batch': (None, 1, 2, 1)[seed % 4],
        'transport': ('URL_SIGNAL', 'CFN_SIGNAL')[seed % 3 % 2]})
        for seed in range(WALKS)]

    def setUp(self):
        super().setUp()
        # With no batch size, the stack has a single deployment, on "a".
        self.candidates = SERVERS if self.batch else 'a'
        self.model = model.Model(model.Values('x', '1'), set(self.candidates))
        # For each server, {config ID: (action, state)} in the order run.
        self.ran = {name: {} for name in SERVERS}
        self.standalone = {}
        # Those that the template holds, and not the API.
        self.flagged = set()
        self.limit = LIMIT
        # By server: a run whose script goes on, and one that was given up.
        self.running, self.overdue = {}, {}
        self.late_results = self.in_turn('SUCCEEDED', None, 'FAILED')
        self.missed = self.in_turn('CREATE', 'UPDATE')
        self.script_ends = self.in_turn('while waited for', 'in a reboot',
                                        'while held', 'once released')

    def wanted(self):
        resources = {name: base.server(
            software_config_transport='POLL_URL',
            no_new_deployments=name in self.flagged) for name in SERVERS}
        resources['config'] = stacks.config(self.model.values.script)
        version, on = self.model.values.version, sorted(self.model.wanted)
        properties = {'actions': [*stacks.ALL, 'SUSPEND', 'RESUME'],
                      'signal_transport': self.transport,
                      'timeout': self.limit, 'delivery_timeout': self.limit}
        if self.batch:
            resources['run'] = {
                **stacks.group(version, on, **properties), 'update_policy': {
                    'rolling_update': {'max_batch_size': self.batch}}}
        elif on:
            resources['run'] = stacks.deployment(version, *on, **properties)
        return base.template(**resources)

    # The servers

    def new_runs(self, exact=True):
        found = []
        for name, host in self.hosts.items():
            if name in self.running:
                continue  # the agent does not poll during a script
            # A server that has been deleted can no longer poll.
            with contextlib.suppress(requests.HTTPError):
                found += [(name, run) for run in host.runs(exact)
                          if run.id not in self.ran[name]]
        return found

    def end(self, name, run, state):
        """Answer a run so that it ends in that state, if an answer does."""
        self.steps.append(f'    {name}: {run.action} {run.config["config"]}'
                          f'{run.inputs["version"]} {state}')
        self.ran[name][run.id] = (run.action, state)
        if state in EXIT_CODES:
            self.expect(200, run.signal(EXIT_CODES[state],
                                        deploy_stdout=run.id))

    def end_in_stack(self, name, run, state):
        self.end(name, run, state)
        self.model.ran(name, run.action, values_of(run), state == 'SUCCEEDED',
                       run.id)

    def end_late(self, name, run, end):
        """Let a script that Heat has given up on end after all, or never."""
        self.expect(409, run.signal(deploy_status='IN_PROGRESS'))
        if state := next(self.late_results):
            end(name, run, state)
            self.assertEqual(['LATE_SIGNAL'], [
                found['code'] for found
                in self.history(server_id=self.hosts[name].id)
                if found['config_id'] == run.id and found['published_at']])
        return state

    def follow(self, operation, may_fail=True, interrupt=None):
        """Play the servers until a stack operation ends, and check it.

        The server named by `interrupt` is held while its script runs.
        """
        due = self.model.plan(operation)
        self.steps.append(
            f'{operation} {"".join(self.model.values)} on '
            f'{sorted(self.model.wanted)}, held {sorted(self.model.held)}: '
            f'expecting {due}')
        left = [action for actions in due.values() for action in actions]
        batched = self.batch and operation == 'UPDATE'
        # A run goes wrong only while it is the only one out. Otherwise it
        # would be a matter of timing which of the others had started.
        in_turn = len(due) == 1 or (batched and self.batch == 1
                                    and 'DELETE' not in left)
        trouble, = self.rng.choices(['SUCCEEDED', 'FAILED', 'TIMED_OUT'],
                                    [10, 5 * may_fail, may_fail])
        left_at_trouble = int(self.rng.random() * len(left) * bool(in_turn))
        failed = []

        def ended():
            status = self.show(self.stack)['stack_status']
            out = self.new_runs(exact='IN_PROGRESS' not in status)
            starting = [name for name, run in out if run.action != 'DELETE']
            if batched:
                self.assertLessEqual(len(starting), self.batch, starting)
            for name, run in out:
                action = due[name].pop(0) if due.get(name) else None
                self.check_run(name, run, None if failed else action)
                left.pop()
                if earlier := self.overdue.pop(name, None):
                    self.assertIn(earlier.signal().status_code,
                                  (403, 404, 409), 'An earlier run signalled')
                if name == interrupt and action != 'RESUME':
                    self.running[name] = run
                    self.end_in_stack(name, run, 'SERVED')
                    self.hold(name, True)
                elif len(left) == left_at_trouble and trouble != 'SUCCEEDED':
                    self.end_in_stack(name, run, trouble)
                    failed.append((name, run))
                else:
                    self.end_in_stack(name, run, 'SUCCEEDED')
            return (status.startswith(operation)
                    and not status.endswith('IN_PROGRESS'))
        # A member that is removed may still have a long limit from before.
        self.until(ended, self.conf.build_timeout + 10 * LIMIT)
        for name, run in failed:
            if trouble == 'FAILED':
                self.expect(409, run.signal())
            elif not self.end_late(name, run, self.end_in_stack):
                self.overdue[name] = run
        if not failed:
            self.assertEqual([], left, f'Never ran: {due}')
        if operation != 'CHECK' or self.healthy:
            self.settle(self.stack, operation
                        + ('_FAILED' if failed else '_COMPLETE'))
        if operation != 'CHECK':
            self.healthy = not failed

    # The checks

    def check_run(self, name, run, action):
        got = values_of(run)
        message = f'{name} was given {run.action} {got}'
        self.assertEqual(action, run.action, message)
        self.assertIn(got.version, self.model.versions_for(name, action),
                      message)
        # The others' scripts depend on how far a failed update got.
        if action in ('CREATE', 'UPDATE'):
            self.assertEqual(self.model.values.script, got.script, message)

    def check_behind(self, *names):
        if names := names or self.model.wanted:
            shown = self.attribute(self.stack, 'run', 'deploy_deferred')
            shown = (shown or {}) if self.batch else {'a': shown}
            self.assertEqual(
                {name: self.model.owed_by(name) for name in names},
                {name: shown.get(name) for name in names}, 'deploy_deferred')

    def check_outputs(self):
        for name, output in self.model.outputs().items():
            found = self.api.get('/software_deployments', params={
                'server_id': self.hosts[name].id}).json()
            self.assertIn(output, [
                (deployment['output_values'] or {}).get('deploy_stdout')
                for deployment in found['software_deployments']], name)

    def check_history(self, behind):
        for name, host in self.hosts.items():
            runs = self.history(server_id=host.id)[::-1]
            self.assertEqual(
                [(config_id, action, state, EXIT_CODES.get(state))
                 for config_id, (action, state) in self.ran[name].items()],
                [(run['config_id'], run['action'], run['state'],
                  run['exit_code']) for run in runs if run['published_at']],
                f'history of {name}')
            deferred = [run for run in runs if run['state'] == 'DEFERRED']
            # One that is no longer needed is closed when an update gets to it.
            self.assertLessEqual(len(deferred),
                                 name in behind or not self.healthy, deferred)

    # The steps

    def some(self, names, chance):
        return {name for name in names if self.rng.random() < chance}

    def hold(self, name, held):
        self.set_hold(name, held)
        self.model.held = self.flagged | ({name} if held else set())

    def apply(self, **how):
        self.update(self.stack, self.wanted())
        self.follow('UPDATE', **how)

    def change(self):
        """Update the stack, with any number of changes or with none."""
        changes = self.some(['script', 'version', 'held', 'wanted', 'mark'],
                            0.35)
        values = {'script': self.rng.choice('xy'),
                  'version': self.rng.choice('123')}
        held, wanted = self.some(SERVERS, 0.3), self.some(self.candidates, 0.7)
        marked = self.rng.choice(self.candidates)

        self.model.values = self.model.values._replace(
            **{key: values[key] for key in changes & set(values)})
        if 'held' in changes:
            self.model.held = self.flagged = held
        if 'wanted' in changes:
            self.model.wanted = wanted
        if ('mark' in changes and self.healthy and marked in
                set(self.model.members) & self.model.wanted - self.model.held):
            self.steps.append(f'mark {marked} unhealthy')
            self.model.mark_unhealthy(marked)
            if self.batch:
                self.mark_unhealthy(self.nested(self.stack, 'run'), marked)
            else:
                self.mark_unhealthy(self.stack, 'run')
            self.check_behind(marked)
        self.apply()

    def suspend_and_resume(self):
        if self.healthy:
            for action in ('SUSPEND', 'RESUME'):
                self.act(self.stack, action.lower())
                self.follow(action, may_fail=action == 'RESUME')
                if self.healthy:
                    self.check_skipped(action, self.model.never_created()
                                       - self.model.held)

    def give_work_to(self, name):
        self.model.held = self.flagged = self.flagged - {name}
        self.model.wanted = self.model.wanted | {name}
        self.model.values = self.model.values._replace(
            version=f'v{len(self.steps)}')

    def suspend_while_behind(self):
        """A release through the API leaves a server behind, and not held."""
        name = self.rng.choice(self.candidates)
        if next(self.missed) == 'CREATE' and name in self.model.members:
            self.model.wanted = self.model.wanted - {name}
            self.apply(may_fail=False)
        self.give_work_to(name)
        self.hold(name, True)
        self.apply(may_fail=False)
        self.hold(name, False)
        self.suspend_and_resume()

    def hold_during_a_script(self):
        name, ends = self.rng.choice(self.candidates), next(self.script_ends)
        self.steps.append(f'hold {name} in a script that ends {ends}')
        self.give_work_to(name)
        self.limit = 10 * LIMIT  # the run must outlast two updates
        self.apply(may_fail=False, interrupt=name)
        self.check_behind()
        run = self.running.pop(name)
        if ends == 'while held':
            self.end_in_stack(name, run, 'SUCCEEDED')
        self.hold(name, False)
        if ends == 'once released':
            self.end_in_stack(name, run, 'SUCCEEDED')

        self.update(self.stack, self.wanted())
        if ends == 'while waited for':
            self.until_waiting(*((self.nested(self.stack, 'run'), name)
                                 if self.batch else (self.stack, 'run')))
            self.end_in_stack(name, run, 'SUCCEEDED')
        elif ends == 'in a reboot':
            self.end_in_stack(name, run, 'LOST')
        self.follow('UPDATE', may_fail=False)
        self.limit = LIMIT

    def check_stack(self):
        self.act(self.stack, 'check')
        self.follow('CHECK')

    def let_time_pass(self):
        self.steps.append('wait')
        self.outlast(LIMIT)

    def run_standalone(self):
        name = self.rng.choice(SERVERS)
        state = self.rng.choice([*EXIT_CODES, 'CANCELLED', 'TIMED_OUT',
                                 'SERVED', 'LATE', 'LATE'])
        self.steps.append(f'standalone on {name}, to be {state}')
        body = {'signal_transport': self.transport, 'action': 'UPDATE',
                'server_id': self.hosts[name].id, 'config_id': self.script,
                'input_values': {'version': str(len(self.steps))},
                'delivery_timeout': 1 if state == 'TIMED_OUT' else LIMIT,
                'heartbeat_timeout': 1 if state == 'LATE' else None}
        if name in self.model.held:
            self.expect(409, self.api.post('/software_deployments', json=body))
            return
        if path := self.standalone.get(name):
            del body['server_id']
            self.expect(200, self.api.put(path, json=body))
            self.end_standalone(name, 'SUPERSEDED')
        else:
            path = self.standalone[name] = self.new_deployment(**body)

        if state == 'TIMED_OUT':
            # Withdrawn before the server polls, so it must never be seen.
            config_id = self.deployment(path)['config_id']
            self.until(lambda: self.deployment(path)['status'] == 'FAILED')
            self.assertNotIn(config_id,
                             [run.id for run in self.hosts[name].runs()])
            self.ran[name][config_id] = ('UPDATE', state)
            return
        (on, run), = self.new_runs()
        self.assertEqual((name, body['input_values']['version']),
                         (on, run.inputs['version']))
        if state == 'LATE':
            self.until(lambda: self.deployment(path)['status'] == 'FAILED')
            self.end(name, run, 'TIMED_OUT')
            state = self.end_late(name, run, self.end)
        else:
            self.end(name, run, state)
        if state == 'CANCELLED':
            self.expect(200, self.api.put(path, json={'status': 'FAILED'}))
        self.assertEqual(
            {'SUCCEEDED': 'COMPLETE', 'SERVED': 'IN_PROGRESS'}.get(
                state, 'FAILED'), self.deployment(path)['status'])

    def end_standalone(self, name, state):
        for config_id, (action, was) in self.ran[name].items():
            if was == 'SERVED':
                self.ran[name][config_id] = (action, state)

    def test_servers_run_what_the_manual_says(self):
        self.script = self.new_config(config='s')
        self.stack = self.create(self.wanted())
        self.hosts = {name: self.guest(self.stack, name) for name in SERVERS}
        self.follow('CREATE')
        steps = []
        if self.api.get('/software_servers', params={'limit': 1}).ok:
            steps = [self.suspend_while_behind, self.hold_during_a_script]
            steps *= 1 + STEPS // 30
        steps += self.rng.choices(
            [self.change, self.run_standalone, self.suspend_and_resume,
             self.check_stack, self.let_time_pass],
            [20, 7, 2, 3, 1], k=STEPS * 3 // 5)
        self.rng.shuffle(steps)
        for step in steps:
            step()
            self.assertEqual([], [name for name, _run in self.new_runs()])
            self.check_behind()
            self.check_outputs()
            self.check_history(self.model.behind())

        self.delete(self.stack)
        self.follow('DELETE', may_fail=False)
        self.until(lambda: not any(
            self.history(server_id=host.id, state='SERVED')
            for host in self.hosts.values()))
        for name in SERVERS:
            self.end_standalone(name, 'CANCELLED')
        self.check_history(behind={})


class RacingWalkTest(WalkTest):
    """Updates, moves, cancels and late signals that overlap at will."""

    scenarios = [(f'seed {seed}', {
        'seed': seed, 'transport': ('URL_SIGNAL', 'CFN_SIGNAL')[seed % 2]})
        for seed in range(WALKS // 2)]

    def setUp(self):
        super().setUp()
        self.version, self.target = 1, 'a'
        self.stack = self.create(self.wanted())
        self.hosts = {name: self.guest(self.stack, name) for name in 'ab'}
        # What each server has really run, in order, and how each run ended.
        self.ran = {name: [] for name in self.hosts}
        self.codes = {}

    def wanted(self):
        return base.template(
            a=base.SERVER, b=base.SERVER, config=stacks.config(),
            run=stacks.deployment(self.version, self.target,
                                  actions=stacks.ALL,
                                  signal_transport=self.transport))

    def execute(self, name, failure_rate):
        """Run what is new on a server, as the agent does. Signal nothing."""
        for run in self.hosts[name].runs():
            if run.id not in self.codes:
                self.codes[run.id] = int(self.rng.random() < failure_rate)
                self.ran[name].append(run)

    def signal(self, run):
        response = run.signal(self.codes[run.id], deploy_stdout=run.id)
        self.assertLess(response.status_code, 500, response.text)

    def step(self):
        runs = self.ran['a'] + self.ran['b']
        move = self.rng.choices(
            ['update', 'move', 'retry', 'cancel', 'poll', 'latest', 'any'],
            [2, 1, 1, 1, 5, 4, 3])[0]
        self.steps.append(move)
        if move in ('update', 'move', 'retry'):
            self.version += move == 'update'
            self.target = (self.rng.choice('ab') if move == 'move'
                           else self.target)
            self.api.put(self.stack, json={
                'template': self.wanted(),
                'disable_rollback': self.rng.random() < 0.7})
        elif move == 'cancel':
            self.api.post(f'{self.stack}/actions', json={self.rng.choice(
                ['cancel_update', 'cancel_without_rollback']): None})
        elif move == 'poll':
            self.execute(self.rng.choice('ab'), failure_rate=0.3)
        elif runs:
            latest = [ran[-1] for ran in self.ran.values() if ran]
            self.signal(self.rng.choice(latest if move == 'latest' else runs))

    def check_results(self):
        """Whatever result Heat shows for a run is that run's own."""
        for host in self.hosts.values():
            for found in self.api.get('/software_deployments', params={
                    'server_id': host.id}).json()['software_deployments']:
                if found['diagnosis']['code'] == 'SIGNALLED':
                    run_id = found['config_id']
                    self.assertEqual(
                        (run_id, ('COMPLETE', 'FAILED')[self.codes[run_id]]),
                        (found['output_values']['deploy_stdout'],
                         found['status']))

    def check_history(self):
        """All that a server ran is on record, with its own code."""
        for name, host in self.hosts.items():
            runs = [run for run in self.history(server_id=host.id)
                    if run['served_at']]
            self.assertCountEqual(
                [(run.id, run.action) for run in self.ran[name]],
                [(run['config_id'], run['action']) for run in runs])
            for run in runs:
                self.assertTrue(run['ended_at'], run)
                self.assertIn(run['exit_code'],
                              (None, self.codes[run['config_id']]), run)

    def let_it_end(self):
        def ended():
            for name, ran in self.ran.items():
                self.execute(name, failure_rate=0)
                for run in ran[-3:]:
                    self.signal(run)
            return 'IN_PROGRESS' not in self.show(self.stack)['stack_status']
        self.until(ended)

    def test_heat_records_what_the_servers_ran(self):
        for _ in range(STEPS * 3 // 2):
            self.step()
            time.sleep(0.2)
            self.check_results()
        self.let_it_end()
        # A run that had failed before this update may fail it, once.
        for _ in range(2):
            self.update(self.stack, self.wanted(), disable_rollback=True)
            self.let_it_end()
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.check_results()
        self.check_history()

        last = self.ran[self.target][-1]
        self.assertNotEqual('DELETE', last.action)
        self.assertEqual(
            (str(self.version), 0, last.id),
            (last.inputs['version'], self.codes[last.id],
             self.stdout(self.stack)))
        self.assertEqual([last.id], [run.id for host in self.hosts.values()
                                     for run in host.runs()])


class HandleWalkTest(WalkTest):
    """A group changes size, while Keystone drops the tokens of its handles.

    Revoking a token stands in for the hour after which it expires.
    """

    scenarios = [(f'seed {seed}', {'seed': seed})
                 for seed in range(max(1, WALKS // 4))]
    handles = 'first', 'second'

    def wanted(self, size):
        resources = {'group': {
            'type': 'OS::Heat::ResourceGroup', 'properties': {
                'count': size,
                'resource_def': {'type': 'OS::Heat::TestResource'}}}}
        for name in self.handles:
            resources[name] = {'type': 'OS::Heat::WaitConditionHandle'}
            resources[f'{name}_ready'] = {
                'type': 'OS::Heat::WaitCondition', 'properties': {
                    'handle': {'get_resource': name}, 'timeout': 10 * LIMIT,
                    'members': {'get_attr': ['group', 'refs_map']}}}
        return base.template(**resources)

    def user_data(self):
        return {name: self.resource(self.stack, name)['attributes']
                for name in self.handles}

    def revoke(self, name):
        self.steps.append(f'revoke the token of {name}')
        self.keystone().tokens.revoke_token(self.given[name]['token'])

    def send(self, token_of, to, **body):
        return requests.post(
            self.given[to]['endpoint'], json=body, timeout=120,
            headers={'X-Auth-Token': self.given[token_of]['token']},
            verify=self.verify_cert)

    def resize(self, size):
        self.steps.append(f'resize to {size}')
        mark, old = len(self.steps), self.data
        self.data = {id_: old.get(id_, mark) for id_ in map(str, range(size))}
        self.update(self.stack, self.wanted(size))
        for id_ in sorted(set(self.data) - set(old)):
            self.until(lambda: self.resource(self.stack, 'first_ready')[
                'resource_status'] == 'UPDATE_IN_PROGRESS')
            # A token that Keystone has dropped opens only its own handle.
            self.expect(401, self.send('first', 'second', id=id_))
            for name in self.handles:
                self.expect(200, self.send(name, name, id=id_, data=mark))
        self.settle(self.stack, 'UPDATE_COMPLETE')
        for name in self.handles:
            self.assertEqual(self.data, json.loads(
                self.attribute(self.stack, f'{name}_ready', 'data')), name)
        self.assertEqual(self.given, self.user_data())

    def test_new_members_are_counted_with_the_first_token(self):
        self.stack = self.create(self.wanted(0))
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.given, self.data = self.user_data(), {}
        # Before it is used, since heat-api remembers a good token for minutes.
        self.revoke('first')
        count = max(1, STEPS // 6)
        second_goes = self.rng.randrange(count)
        for step in range(count):
            if step == second_goes:
                self.revoke('second')
            self.resize(self.rng.choice(
                [size for size in range(4) if size != len(self.data)]))
