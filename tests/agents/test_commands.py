# SPDX-License-Identifier: Apache-2.0

"""The ``openstack`` commands, as an operator runs them."""

import json
import os
import pathlib
import pty
import re
import signal
import subprocess
import uuid

import fixtures

from heat_integrationtests.functional.deployments import base as api
from heat_sandbox.demo import shell
from heat_sandbox import processes
from tests.agents import base
from tests.agents import test_updates

ROOT = pathlib.Path(__file__).resolve().parents[2]

SCRIPT = """#!/bin/sh
printf '\\033[2J%s\\n' "größe $word"
printf 42 > "$heat_outputs_path.answer"
[ "$deploy_server_id" != "$broken" ] || { echo trouble >&2; exit 3; }
"""


class CommandTest(base.AgentTest):
    def start(self, arguments, user=None, **streams):
        """Run as "demo", or as the `user` that neighbour() has made."""
        env = shell.environment(self.cloud) if user is None else (
            processes.environment(
                OS_AUTH_TYPE='v3token', OS_AUTH_URL=self.conf.auth_url,
                OS_TOKEN=user.get_token(),
                OS_PROJECT_ID=user.get_project_id()))
        streams = {**dict.fromkeys(('stdin', 'stdout', 'stderr'),
                                   subprocess.PIPE), **streams}
        process = self.enter(subprocess.Popen(
            # A test runner in the background hands down an ignored SIGINT.
            ['env', '--default-signal=INT,HUP', 'openstack',
             *arguments.split()],
            env=env, **streams))
        self.addCleanup(process.kill)
        return process

    def enter(self, context):
        self.addCleanup(context.__exit__, None, None, None)
        return context.__enter__()

    def finish(self, process, status, stdin=None):
        stdout, stderr = process.communicate(stdin, timeout=120)
        self.assertEqual(status, process.returncode, (stdout, stderr))
        return stdout.decode(), (stderr or b'').decode()

    def servers(self, **resources):
        self.stack = self.create(api.template(**resources))
        return [self.guest(self.stack, name) for name, resource
                in resources.items() if resource['type'] == api.SERVER['type']]

    def deployments(self, server_id):
        return self.api.get('/software_deployments', params={
            'server_id': server_id}).json()['software_deployments']


class RunTest(CommandTest):
    def test_every_way_to_end(self):
        good, bad, held, silent = self.servers(
            good=api.SERVER, bad=api.SERVER,
            held=api.server(no_new_deployments=True), silent=api.SERVER)
        self.agent(good)
        self.agent(bad)
        ids = [good.id, bad.id, held.id, str(uuid.uuid4())]
        stdout, stderr = self.finish(self.start(
            f'software deployment run --script - --output answer -f json '
            f'--max-errors 100% '
            f'--input-value word=$HOME --input-value broken={bad.id} '
            f'{" ".join(ids)} {good.id}'),
            1, SCRIPT.replace('\n', '\r\n').encode('utf-16'))
        rows = json.loads(stdout)
        self.assertEqual(
            [('COMPLETE', 0, ''), ('FAILED', 3, 'trouble\n'),
             ('SKIPPED', None, ''), ('FAILED', None, '')],
            [(row['status'], row['exit_code'], row['stderr']) for row in rows])
        self.assertEqual(('\x1b[2Jgröße $HOME\n', {'answer': '42'}),
                         (rows[0]['stdout'], rows[0]['outputs']))
        self.assertIn('no_new_deployments', rows[2]['reason'])
        self.assertIn('no route', rows[3]['reason'])
        self.assertNotIn('\r', stderr)  # no bar but on a terminal

        stdout, _ = self.finish(self.start(
            f'software deployment run --script - --max-parallel 1 '
            f'--delivery-timeout 5 '
            f'--input-value broken={bad.id} -f json {silent.id} {bad.id} '
            f'{good.id}'), 1, SCRIPT.encode())
        expired, failed, unstarted = json.loads(stdout)
        self.assertIn('never polled', expired['reason'])
        self.assertEqual((3, 'CANCELLED'),
                         (failed['exit_code'], unstarted['status']))
        self.assertEqual([], [left for server in (*ids, silent.id)
                              for left in self.deployments(server)])

    def test_ctrl_c_on_a_terminal(self):
        alive, dead = self.servers(alive=api.SERVER, dead=api.SERVER)
        self.agent(alive)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        process = self.start(
            f'software deployment run --keep --config '
            f'{self.new_config(config=SCRIPT)} {alive.id} {dead.id}',
            stderr=terminal)
        self.until(lambda: self.deployments(dead.id) and self.deployments(
            alive.id)[0]['status'] == 'COMPLETE')
        process.send_signal(signal.SIGINT)
        table, _ = self.finish(process, 130)
        self.assertRegex(table, r'(?s)COMPLETE.*\\x1b\[2Jgröße.*CANCELLED')
        self.assertNotIn('\x1b', table)
        os.set_blocking(screen, False)
        self.assertIn(b'] 0/2 done', os.read(screen, 4096))
        self.assertEqual([], dead.runs())
        for host in (alive, dead):
            kept, = self.deployments(host.id)
            self.assertIn(kept['id'], table)
            self.api.delete(f'/software_deployments/{kept["id"]}')


class RolloutTest(CommandTest):
    def test_a_hang_up_then_wait_and_retry(self):
        web, late, spared = self.servers(web=api.SERVER, late=api.SERVER,
                                         spared=api.SERVER)
        name = self.stack.split('/')[2]
        folder = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        (folder / 'script').write_text(
            '#!/bin/sh\nhead -c 100000 /dev/zero | tr "\\0" x\n')
        process = self.start(
            f'software deployment run --script {folder}/script --canary 1 '
            f'{name}/web --stack {name} --exclude {spared.id}')
        self.until(lambda: self.deployments(web.id))
        process.send_signal(signal.SIGHUP)
        _, stderr = self.finish(process, 129)
        rollout = re.search('software rollout wait (.*)', stderr)[1]

        self.agent(web)
        self.next_run(late).signal(code=1)
        stdout, _ = self.finish(self.start(
            f'software rollout wait {rollout} -f json --output-dir {folder}'),
            1)
        self.assertEqual([(web.id, 'COMPLETE'), (late.id, 'FAILED')], [
            (row['server_id'], row['status']) for row in json.loads(stdout)])
        written, = folder.glob(f'*web*-{web.id}/stdout')
        self.assertEqual('x' * 100000, written.read_text())

        self.agent(late)
        stdout, stderr = self.finish(self.start(
            f'software rollout retry {rollout} -f value -c server_id'), 0)
        self.assertEqual([late.id], stdout.split())
        self.assertRegex(stderr, 'late.*: COMPLETE')
        self.assertEqual([], self.history(server_id=spared.id))

    def test_a_missing_input_then_a_result_after_ctrl_c(self):
        host, = self.servers(web=api.SERVER)
        real = self.agent(host)
        config = self.new_config(config=test_updates.GATED,
                                 inputs=[{'name': 'version'}])
        run = f'software deployment run --config {config} {host.id}'
        _, refusal = self.finish(self.start(
            f'{run} --input-value versoin=7'), 1)
        self.assertRegex(refusal, 'version.*HTTP 400')

        process = self.start(f'{run} --input-value version=7')
        self.until((real.folder / 'started').exists)
        process.send_signal(signal.SIGINT)
        _, stderr = self.finish(process, 130)
        wait = re.search('still be running.*openstack (.*)', stderr)[1]
        (real.folder / 'go').touch()
        self.until(lambda: self.history(server_id=host.id, state='SUCCEEDED'))
        stdout, _ = self.finish(self.start(f'{wait} -f value -c stdout'), 0)
        self.assertEqual('CREATE 7\n', stdout)
        self.until(lambda: not self.deployments(host.id))


class StackTest(CommandTest):
    def test_watch_until_an_operator_signals(self):
        def step(kind, **properties):
            return {'type': kind, 'properties': {
                'config': {'get_resource': 'config'}, **properties}}
        self.stack = self.create(api.template(
            alive=api.SERVER, dead=api.SERVER,
            held=api.server(no_new_deployments=True),
            config={'type': 'OS::Heat::SoftwareConfig', 'properties': {
                'group': 'script', 'config': '#!/bin/sh\n',
                'outputs': [{'name': 'answer'}]}},
            group=step('OS::Heat::SoftwareDeploymentGroup', servers={
                name: {'get_resource': name} for name in ('alive', 'held')}),
            mapped=step('My::Step', server={'get_resource': 'dead'})),
            environment={'resource_registry': {
                'My::Step': 'OS::Heat::SoftwareDeployment'}})
        name = self.stack.split('/')[2]
        self.agent(self.guest(self.stack, 'alive'))
        dead = self.guest(self.stack, 'dead')
        stuck, = self.until(lambda: self.deployments(dead.id))

        watch = self.start(
            f'stack deployment list {name} --watch -f json --noindent',
            user=self.neighbour('reader', self.api.get_project_id()))
        first = json.loads(watch.stdout.readline())[-1]
        self.assertEqual(
            ('mapped', dead.id, 'CREATE_IN_PROGRESS', 'NEVER_POLLED'),
            tuple(first[key] for key in ('resource', 'server_id', 'status',
                                         'diagnosis')))
        self.finish(self.start(f'software deployment signal {stuck["id"]} '
                               f'--output-value answer=42'), 0)
        last = json.loads(self.finish(watch, 0)[0].splitlines()[-1])
        self.assertEqual(
            [('group/alive', 'CREATE_COMPLETE', False, None, True),
             ('group/held', 'NOT_RUN', True, 'CREATE', False),
             ('mapped', 'CREATE_COMPLETE', False, None, False)],
            [(row['resource'], row['status'], row['held'], row['behind'],
              bool(row['last_poll_at'])) for row in last])

        _, refusal = self.finish(self.start(
            f'software deployment signal {stuck["id"]} --exit-code 1'), 1)
        self.assertIn('HTTP 409', refusal)


class HistoryTest(CommandTest):
    def test_the_runs_of_a_stack_that_has_gone(self):
        host, = self.servers(web=api.SERVER, config={
            'type': 'OS::Heat::SoftwareConfig', 'properties': {
                'group': 'script', 'config': SCRIPT},
        }, install={'type': 'OS::Heat::SoftwareDeployment', 'properties': {
            'config': {'get_resource': 'config'},
            'server': {'get_resource': 'web'},
            'input_values': {'broken': {'get_resource': 'web'}}}})
        self.agent(host)
        self.settle(self.stack, 'CREATE_FAILED')
        self.new_deployment(server_id=host.id, signal_transport='NO_SIGNAL')
        name, stack_id = self.stack.split('/')[2:]

        def listed(options):
            return json.loads(self.finish(self.start(
                f'software run list -f json {options}'), 0)[0])
        failed, = listed(f'--stack {name} --state failed')
        self.assertEqual(
            (host.id, 'install', 'CREATE', 3),
            tuple(failed[key] for key in ('server_id', 'resource_name',
                                          'action', 'exit_code')))
        self.assertTrue(failed['server_name'])
        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')
        newest, = listed(f'--server {host.id} --limit 1')
        self.assertEqual([failed], listed(
            f'--stack {stack_id} --since 2020-01-01 --marker {newest["id"]}'))

        show = f'software run show {failed["id"]}'
        self.assertRegex(self.finish(self.start(show), 0)[0],
                         r'(?s)\\x1b\[2Jgröße.*trouble.*PUBLISHED.*FAILED')
        self.assertEqual('\x1b[2Jgröße \n', self.finish(
            self.start(f'{show} --output stdout'), 0)[0])
