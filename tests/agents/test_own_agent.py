# SPDX-License-Identifier: Apache-2.0

"""Heat's own agent as a real process, against what the manual says of it."""

import json
import shutil
import threading
import time

import psutil

from heat_integrationtests.functional.deployments import base as api
from heat_integrationtests.functional.deployments import stacks
from tests.agents import machines

BEGIN, AWAIT = machines.BEGIN, machines.AWAIT
SECRET = 'tiger-lily-42'


class ScriptTest(machines.MachineTest):
    def stderr(self, path):
        return self.assertEnds(path, 'FAILED')['output_values'][
            'deploy_stderr']

    def test_what_runs(self):
        machine = self.machine()
        machine.write('agent/hooks/other', '#!/bin/sh\ncat >&2\n'
                      'echo \'{"deploy_stdout": "hooked"}\'')
        component = {'configs': [
            {'actions': [action], 'tool': 'script', 'config': f'echo {action}'}
            for action in ('UPDATE', 'CREATE')]}
        expected = {
            self.deploy('echo ready'): 'ready\n',
            self.deploy('\ufeff#!/bin/sh\r\necho a\necho b\r\n'): 'a\nb\n',
            self.deploy('echo slash', {'name': 'web/config'}): 'slash\n',
            self.deploy(component, {'group': 'component'}): 'CREATE\n',
            self.deploy('', {'group': 'other'}): 'hooked',
            self.deploy('printf "\\377\\000."'): '\ufffd\0.',
            self.deploy('echo quiet', signal_transport='NO_SIGNAL'): 'quiet\n',
            self.deploy('echo plain', signal_transport=None,
                        status='IN_PROGRESS'): 'plain\n',
            self.deploy('echo "$map $flag $deploy_action"', input_values={
                'map': {'a': None}, 'flag': True}):
            '{"a": null} true CREATE\n'}
        for path, stdout in expected.items():
            self.assertEnds(path, 'SUCCEEDED', stdout)
        run = self.assertEnds(self.deploy(
            'printf 42 > "$heat_outputs_path.answer"; echo no >&2; exit 3',
            {'outputs': [{'name': 'answer'}, {'name': 'a/b'}]}), 'FAILED')
        self.assertEqual(
            {'answer': '42', 'deploy_stdout': '', 'deploy_stderr': 'no\n',
             'deploy_status_code': 3}, run['output_values'])

    def test_what_cannot_run_says_why(self):
        machine = self.machine()
        machine.write('agent/hooks/broken',
                      '#!/bin/sh\ncat >&2; echo >&2; echo Oops >&2; exit 1')
        expected = {
            self.deploy('', {'group': 'puppet'}):
            "no hook for the group 'puppet'",
            self.deploy('#!/no/such/shell\n'): '#! line',
            self.deploy('#!/bin/sh\ntrue\r\n'): 'line 2 has a Windows line',
            self.deploy('true', input_values={'big': 'x' * 200000}):
            "'big' has 200000 bytes",
            self.deploy('true', input_values={'odd': 'a\0b'}): "'odd'",
            self.deploy('', {'group': 'broken'}, input_values={'a': SECRET}):
            'the hook broken failed: Oops'}
        for path, words in expected.items():
            stderr = self.stderr(path)
            self.assertIn(words, stderr)
            self.assertNotIn(SECRET, stderr)

    def test_very_large_output_says_what_was_cut(self):
        self.machine()
        path = self.deploy(
            'seq 2000000; head -c 900000 /dev/zero >&2; '
            'echo whole > "$heat_outputs_path.out"',
            {'outputs': [{'name': 'out'}]})
        values = self.assertEnds(path, 'SUCCEEDED')['output_values']
        notice, _newline, rest = values['deploy_stdout'].partition('\n')
        whole = ''.join(f'{number}\n' for number in range(1, 2000001))
        self.assertEqual(
            f'[heat-agent cut the first {len(whole) - len(rest)} characters]',
            notice)
        self.assertTrue(whole.endswith(f'\n{rest}'))
        self.assertEqual('whole\n', values['out'])

    def test_a_child_lives_on_and_may_write(self):
        machine = self.machine()
        self.assertEnds(self.deploy(
            f'({AWAIT} echo late; echo lived > "$HOME/child") &\necho started'
        ), 'SUCCEEDED', 'started\n')
        machine.kill_agent()
        machine.start()
        self.assertEnds(self.deploy('touch "$HOME/go"'), 'SUCCEEDED')
        self.until(lambda: machine.read('child'), 60)

    def test_output_is_live_and_no_secret_stays(self):
        url = self.register()
        machine = self.machine(url)
        path = self.deploy(
            'echo "is $key"; echo "$deploy_signal_id" >&2; printf %.5s "$key"'
            f'\n{AWAIT} echo "${{key#?????}}"',
            input_values={'key': SECRET}, secret_inputs=['key'])
        so_far = self.until(lambda: self.run_of(path)['output_values'])
        self.assertEqual('is ******\n', so_far['deploy_stdout'])
        self.assertIn('heat:******@', so_far['deploy_stderr'])
        self.assertEqual('BUSY', self.server()['reachability'])
        self.assertIn(self.server_id, self.api.get(
            '/software_servers', params={'reachability': 'BUSY'}).text)

        follower = self.start(
            f'software run show --follow {self.run_of(path)["id"]}')
        self.assertEqual(b'is ******\n', follower.stdout.readline())
        machine.write('go', '')
        self.assertEqual('******\n', self.finish(follower, 0)[0])
        self.assertEqual('ONLINE', self.server()['reachability'])
        self.until(lambda: 'is reported' in machine.read('log'))
        self.until(lambda: not any(machine.prefix.glob('state/*/*')))
        self.assertNotIn(SECRET.encode(), machine.files())
        token = url.partition('heat:')[2].partition('@')[0]
        for log in (machine.read('log'), self.logs()):
            self.assertNotIn(SECRET, log)
            self.assertNotIn(token, log)

    def test_a_command_shows_output_and_ctrl_c_stops_the_script(self):
        machine = self.machine()
        machine.write('script', f'#!/bin/sh\necho "live\033[2J"\n{AWAIT}')
        command = self.start(f'software deployment run {self.server_id} '
                             f'--script {machine.home}/script -f json')
        self.assertIn(b'live\\x1b[2J\n', command.stderr)
        command.terminate()
        stdout, stderr = self.finish(command, 143)
        self.assertEqual('CANCELLED', json.loads(stdout)[0]['status'])
        self.assertNotIn('may still be running', stderr)
        self.until(lambda: self.history(server_id=self.server_id)[0][
            'script_state'] == 'STOPPED')

    def test_in_a_stack_with_any_signal_transport(self):
        stack = self.create(api.template(
            server=api.server(software_config_transport='POLL_URL'),
            config=stacks.config('echo $version > $heat_outputs_path.out'),
            **{name: stacks.deployment(name, signal_transport=name)
               for name in ('CFN_SIGNAL', 'HEAT_SIGNAL', 'URL_SIGNAL')}))
        host = self.guest(stack)
        self.server_id = host.id
        self.machine(host.config['request']['metadata_url'])
        self.settle(stack, 'CREATE_COMPLETE')
        for name in ('CFN_SIGNAL', 'HEAT_SIGNAL', 'URL_SIGNAL'):
            self.assertEqual(f'{name}\n', self.deployment(
                self.deployment_of(stack, name))['output_values']['out'])
        self.assertRevoked(host)


class StoppingTest(machines.MachineTest):
    def test_a_time_limit_ends_all_gently_and_then_by_force(self):
        machine = self.machine()
        path = self.deploy(
            'trap "echo tidied; exit" TERM\n'
            '(setsid sleep 100 &); env -i HEAT_AGENT_ROOT="$HOME" sleep 100 &'
            f'\n(trap "" TERM; {BEGIN} {AWAIT}) &\nwait')
        self.until(lambda: machine.read('began'))
        self.time_out(path)
        run = self.assertEnds(path, 'TIMED_OUT', 'tidied\n')
        self.assertEqual('STOPPED', run['script_state'])
        self.until(lambda: machine.processes()
                   == [psutil.Process(machine.process.pid)], 10)

    def test_a_stop_is_not_confirmed_until_the_agent_has_done_it(self):
        machine = self.machine()
        path = self.deploy(BEGIN + AWAIT)
        self.until(lambda: machine.read('began'))
        run = self.run_of(path)
        machine.kill_agent()
        self.expect(204, self.api.delete(path))
        self.assertEqual('STOPPING', self.record(run)['script_state'])
        machine.start()
        self.until(lambda: self.record(run)['script_state'] == 'STOPPED')

    def test_a_newer_run_waits_but_its_limit_stops_the_older(self):
        machine = self.machine()
        path = self.deploy(BEGIN + AWAIT)
        self.until(lambda: machine.read('began'))
        older = self.run_of(path)
        self.expect(200, self.api.put(path, json={
            'signal_transport': 'URL_SIGNAL'}))
        self.assertEqual('RUNNING', self.record(older)['script_state'])
        self.time_out(path)
        self.until(lambda: self.record(older)['script_state'] == 'STOPPED')
        self.assertEnds(self.deploy('true'), 'SUCCEEDED')
        self.assertEqual('once\n', machine.read('began'))

    def test_a_hold_stops_nothing(self):
        machine = self.machine()
        stack = self.create(api.template(
            config=stacks.config(BEGIN + AWAIT + 'echo done'),
            run={'type': 'OS::Heat::SoftwareDeployment', 'properties': {
                'config': {'get_resource': 'config'}, 'actions': ['DELETE'],
                'server': self.server_id}}))
        self.settle(stack, 'CREATE_COMPLETE')
        self.delete(stack)
        self.until(lambda: machine.read('began'))
        self.expect(200, self.api.put(
            f'/software_servers/{self.server_id}/hold', json={}))
        self.settle(stack, 'DELETE_COMPLETE')
        run, = (run for run in self.history(server_id=self.server_id)
                if run['served_at'])
        self.assertEqual('RUNNING', run['script_state'])
        machine.write('go', '')
        self.until(lambda: self.record(run)['script_state'] == 'ENDED')
        self.assertEqual(0, self.record(run)['exit_code'])


class OnceTest(machines.MachineTest):
    def test_killed_at_each_step(self):
        relay = machines.Relay(self, self.register())
        machine = self.machine(relay.url, start=False)
        for step in (self.server_id, 'claim', 'output', 'result'):
            for has_arrived in (False, True):
                self.kill_at(machine, relay, step, has_arrived)
        self.assertEqual('once\n' * 8, machine.read('began'))

    def kill_at(self, machine, relay, step, has_arrived):
        killed = threading.Event()

        def meddle(path, send):
            if killed.is_set() or not path.endswith(step):
                return send()
            if has_arrived:
                send()
            machine.kill_agent()
            killed.set()

        relay.meddle = meddle
        (machine.home / 'go').unlink(missing_ok=True)
        path = self.deploy(f'{BEGIN}echo a\n'
                           f'{AWAIT if step == "output" else ""}echo b')
        machine.start()
        self.assertTrue(killed.wait(60), step)
        machine.write('go', '')
        machine.start()
        self.assertEnds(path, 'SUCCEEDED', 'a\nb\n')
        self.until(lambda: not any(machine.prefix.glob('state/runs/*')))
        machine.kill_agent()

    def test_a_result_outlasts_an_outage_and_a_reboot(self):
        relay = machines.Relay(self, self.register())
        machine = self.machine(relay.url)
        relay.meddle = lambda path, send: (
            (503, [], b'') if path.endswith('result') else send())
        path = self.deploy(BEGIN + 'echo done')
        self.until(lambda: 'HTTP 503' in machine.read('log'))
        machine.lose_power()
        relay.meddle = lambda path, send: send()
        machine.reboot()
        self.assertEnds(path, 'SUCCEEDED', 'done\n')
        self.assertEqual('once\n', machine.read('began'))

    def test_a_loss_of_power_is_reported(self):
        machine = self.machine()
        path = self.deploy(BEGIN + 'echo half\n' + AWAIT)
        self.until(lambda: self.run_of(path)['output_values'])
        machine.reboot()
        run = self.assertEnds(path, 'LOST', 'half\n')
        self.assertEqual('INTERRUPTED', run['code'])
        self.assertIn('the machine restarted', run['reason'])
        self.assertEqual('once\n', machine.read('began'))

    def test_with_its_state_lost_it_repeats_nothing(self):
        machine = self.machine()
        for transport in ('URL_SIGNAL', 'NO_SIGNAL'):
            self.ended(self.deploy(BEGIN, signal_transport=transport))
        path = self.deploy(BEGIN + AWAIT)
        self.until(lambda: machine.read('began') == 'once\n' * 3)
        machine.lose_power()
        shutil.rmtree(machine.prefix / 'state')
        machine.start()
        self.assertEnds(path, 'LOST')
        self.assertEnds(self.deploy('cat "$HOME/began"'), 'SUCCEEDED',
                        'once\n' * 3)


class RebootTest(machines.MachineTest):
    def test_it_goes_on_after_a_reboot(self):
        machine = self.machine()
        path = self.deploy('echo "$heat_reboots $word"\n'
                           '[ $heat_reboots = 1 ] || exit 194',
                           input_values={'word': 'up'})
        self.until(lambda: machine.read('reboots'))
        later = self.deploy('true')
        # A restart of the agent alone is no reboot, so it asks again.
        machine.kill_agent()
        machine.start()
        self.until(lambda: machine.read('reboots') == 'asked\n' * 2)
        self.assertEqual('PUBLISHED', self.run_of(later)['state'])
        machine.reboot()
        self.assertEnds(path, 'SUCCEEDED', '0 up\n1 up\n')
        self.assertEnds(later, 'SUCCEEDED')

    def test_five_at_most(self):
        machine = self.machine(
            REBOOT_COMMAND='echo 1 >> "$HOME/proc/sys/kernel/random/boot_id"')
        run = self.assertEnds(self.deploy(BEGIN + 'exit 194'), 'FAILED')
        self.assertIn('more than 5 reboots',
                      run['output_values']['deploy_stderr'])
        self.assertEqual('once\n' * 6, machine.read('began'))

    def test_a_reboot_that_fails(self):
        self.machine(REBOOT_COMMAND='false')
        run = self.assertEnds(self.deploy('exit 194'), 'FAILED')
        self.assertIn('exited with 1', run['output_values']['deploy_stderr'])


class CloneTest(machines.MachineTest):
    def check(self, *copied):
        original, clone = self.machine(), machines.Machine(self)
        self.assertEnds(self.deploy('true'), 'SUCCEEDED')
        self.until(lambda: not any(original.prefix.glob('state/*/*')))
        for name in copied:
            shutil.copytree(original.home / name, clone.home / name,
                            dirs_exist_ok=True)
        clone.start()
        paths = []
        deadline = time.monotonic() + 60
        while 'Another machine' not in clone.read('log'):
            self.assertLess(time.monotonic(), deadline)
            paths.append(self.deploy(BEGIN))
            self.assertEnds(paths[-1], 'SUCCEEDED')
        self.assertEqual('once\n' * len(paths), original.read('began'))
        self.assertEqual('', clone.read('began'))
        return self.server()

    def test_a_copy_of_the_disk(self):
        server = self.check('agent')
        self.assertEqual(server['hostname'], server['duplicate']['hostname'])
        self.assertIn(f'claims to be server {self.server_id}', self.finish(
            self.start('software server list'), 0)[1])

    def test_a_copy_with_the_same_machine_id(self):
        self.assertIsNotNone(self.check('agent', 'etc')['duplicate'])
