# SPDX-License-Identifier: Apache-2.0

"""Runs the examples in the manual."""

import json
import pathlib
import platform
import re
import shlex
import shutil
import subprocess

import fixtures

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks
from heat_sandbox import processes
from tests.agents import machines

ROOT = pathlib.Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / 'doc/source/deployments/examples'


def commands(page):
    """Return what a page tells its reader to type."""
    typed = re.findall(r'(?m)^   [$>] ((?:.*\\\n(?!   >))*.*)',
                       (ROOT / f'doc/source/{page}.rst').read_text())
    return '\n'.join(typed)


class ExamplesTest(machines.MachineTest):
    def shell(self, example, **variables):
        return subprocess.run(
            ['sh', '-ec', '. "$0"; . "$1"', self.cloud.folder / 'demo-openrc',
             EXAMPLES / example], env=processes.environment(**variables),
            cwd=self.useFixture(fixtures.TempDir()).path, check=True,
            text=True, capture_output=True, timeout=300).stdout

    def example(self, name, **parameters):
        return self.create((EXAMPLES / name).read_text(),
                           parameters=parameters)

    def output(self, stack, name):
        found = self.api.get(f'{stack}/outputs/{name}').json()
        return found['output']['output_value']

    def test_standalone(self):
        stack = self.example('server.yaml')
        self.settle(stack, 'CREATE_COMPLETE')
        host = self.guest(stack)
        self.assertEqual(host.config, self.output(stack, 'agent_settings'))
        self.agent(host)
        made = json.loads(self.shell(
            'standalone.sh', HEAT=self.api.get_endpoint(),
            SERVER=self.output(stack, 'server_id')))['software_deployment']
        finished = self.finished(f'/software_deployments/{made["id"]}')
        self.assertEqual('Hello, operator\n',
                         finished['output_values']['deploy_stdout'])

    def test_holding_from_a_list(self):
        stack = self.example('fleet.yaml')
        for name in ('alpha', 'beta'):
            self.agent(self.guest(stack, name))
        self.settle(stack, 'CREATE_COMPLETE')
        printed = self.shell('hold.sh', STACK=stack.split('/')[2])
        self.assertRegex(printed, 'beta.: .UPDATE')
        self.assertEqual(dict.fromkeys(('alpha', 'beta'), 'installed 2\n'),
                         self.output(stack, 'installed'))

    def test_raising_a_count(self):
        stack = self.example('count.yaml')
        self.settle(stack, 'CREATE_COMPLETE')
        self.shell('count.sh', STACK=stack.split('/')[2])
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual({'web1', 'web2'},
                         set(json.loads(self.output(stack, 'signals'))))

    def test_answering_for_a_server(self):
        stack, host = self.created(actions=stacks.ALL)
        self.delete(stack)
        self.take(host, 'DELETE', 1)
        self.shell('answer-for-server.sh', STACK=stack.split('/')[2],
                   DEPLOYMENT='run')
        self.settle(stack, 'DELETE_COMPLETE')

    def test_budgets(self):
        self.stack = self.create(base.template(canary=base.SERVER,
                                               other=base.SERVER))
        canary, other = (self.guest(self.stack, name)
                         for name in ('canary', 'other'))
        stack = self.example('budgets.yaml', config=self.new_config(),
                             servers={'other': other.id, 'canary': canary.id})
        first = self.next_run(canary)
        self.assertEqual([], other.runs())
        first.signal()
        self.next_run(other).signal()
        self.settle(stack, 'CREATE_COMPLETE')

    def test_reboot(self):
        machine = self.machine()
        machine.write('bin/apt-get', '#!/bin/sh\necho upgraded\n')
        path = self.deploy((EXAMPLES / 'reboot.sh').read_text())
        self.until(lambda: machine.read('reboots'))
        machine.reboot()
        self.assertEnds(path, 'SUCCEEDED',
                        f'upgraded\n{platform.release()}\n')


class CommandsTest(machines.MachineTest):
    """Its project is its own, so the names can be those in the manual."""

    def setUp(self):
        super().setUp()
        self.api = self.neighbour()
        self.folder = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        self.env = processes.environment(
            OS_AUTH_TYPE='v3token', OS_AUTH_URL=self.conf.auth_url,
            OS_TOKEN=self.api.get_token(),
            OS_PROJECT_ID=self.api.get_project_id())

    def shop(self):
        names = 'web1', 'web2'
        template = base.template(
            **dict.fromkeys(names, base.server(
                software_config_transport='POLL_URL')),
            config={'type': 'OS::Heat::SoftwareConfig', 'properties': {
                'group': 'script', 'config': '#!/bin/sh\necho installed'}},
            install={'type': 'OS::Heat::SoftwareDeploymentGroup',
                     'properties': {
                         'config': {'get_resource': 'config'},
                         'servers': {name: {'get_resource': name}
                                     for name in names}}})
        created = self.expect(201, self.api.post('/stacks', json={
            'stack_name': 'shop', 'template': template}))
        stack = f'/stacks/shop/{created.json()["stack"]["id"]}'
        self.addCleanup(self.api.delete, stack)
        for name in names:
            self.machine(
                self.guest(stack, name).config['request']['metadata_url'])
        self.settle(stack, 'CREATE_COMPLETE')

    def follow(self, page, expected, before='', **variables):
        result = subprocess.run(
            ['sh', '-ec', f'{before}\n{commands(page)}'], cwd=self.folder,
            env={**self.env, **variables}, capture_output=True, text=True,
            timeout=300)
        self.assertEqual(0, result.returncode, result.stdout + result.stderr)
        self.assertRegex(result.stdout, f'(?s){expected}')

    def test_running_scripts(self):
        self.shop()
        self.follow('deployments/rerun', '(installed.*){3}')
        self.follow('deployments/rollouts', '(Filesystem.*){4}')
        self.assertEqual(2, len(list(self.folder.glob('results/*/stdout'))))
        self.follow('deployments/history', 'transitions.*Filesystem')
        (self.folder / 'password.txt').write_text('snapdragon\n')
        self.follow('deployments/secrets', r'The password is \*{6}')

    def test_servers(self):
        self.shop()
        machine = machines.Machine(self)
        there = shlex.join(f'{name}={value}' for name, value in {
            **machine.env, 'PREFIX': machine.prefix}.items())
        self.follow('deployments/servers', 'db1 .* ONLINE',
                    before=f'ssh() {{ shift; env -i {there} "$@"; }}')
        tokens = '/software_enrolment_tokens'
        old = self.api.post(tokens, json={}).json()['software_enrolment_token']
        self.follow('deployments/agent', old['id'], TOKEN=old['id'])
        self.assertEqual([20], [token['uses'] for token in self.api.get(
            tokens).json()['software_enrolment_tokens']])

        stuck = self.new_deployment(signal_transport='URL_SIGNAL')
        self.follow('deployments/troubleshooting',
                    'install/web2.*NO_ROUTE.*Checked by hand',
                    DEPLOYMENT=stuck.split('/')[2])

    def test_installing_the_client(self):
        shutil.copytree(ROOT / 'client', self.folder / 'client')
        # pip installs aside and offline. It reads the last one inverted.
        self.follow('client', 'Successfully installed heat.signals.client',
                    PIP_TARGET='site', PIP_NO_INDEX='1', PIP_NO_DEPS='1',
                    PIP_NO_BUILD_ISOLATION='0')
