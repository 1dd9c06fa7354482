# SPDX-License-Identifier: Apache-2.0

"""The ``openstack software server`` commands, with the real agents."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import uuid

import fixtures

from heat_integrationtests.functional.deployments import base as api
from heat_integrationtests.functional.deployments import stacks
from heat_sandbox import pinned
from tests.agents import test_commands

UNTIL_TOLD = """#!/bin/sh
echo once >> "$HOME/began"
for second in $(seq 120); do [ -e "$HOME/go" ] || sleep 1; done
cat "$HOME/began"
"""


class ServersTest(test_commands.CommandTest):
    def openstack(self, arguments, status=0, stdin=None):
        return self.finish(self.start(arguments), status, stdin)[0]

    def test_from_a_bare_machine_to_a_result(self):
        scratch = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        name = f"{uuid.uuid4().hex}';$(>{scratch}/injected)\x1b[2J"
        script = self.openstack(f'software server register {name} --tag web')
        server, = self.api.get('/software_servers', params={
            'name': name}).json()['software_servers']
        self.addCleanup(self.api.delete, f'/software_servers/{server["id"]}')

        # The machine's own systemd, if it has one, must be left alone.
        pinned.write(scratch / 'bin/systemctl',
                     f'#!/bin/sh\necho "$@" >> {scratch}/calls\n'.encode(),
                     0o755)
        prefix = scratch / 'agents'

        def enrol(script):
            subprocess.run(['sh'], input=script, text=True, check=True,
                           timeout=600, env={
                               **os.environ, 'PREFIX': str(prefix),
                               'PYTHON': sys.executable, 'POLL_SECONDS': '1',
                               'PATH': f'{scratch}/bin:{os.defpath}'})
        enrol(script)
        unit = prefix / 'heat-agents.service'
        self.assertEqual([f'enable {unit}', 'restart heat-agents.service'],
                         (scratch / 'calls').read_text().splitlines()[-2:])
        if shutil.which('systemd-analyze'):
            subprocess.run(['systemd-analyze', 'verify', unit], check=True)
        self.assertEqual(0, (prefix / 'collect.conf').stat().st_mode & 0o77)
        command = re.search('^ExecStart=(.*)', unit.read_text(), re.M)[1]
        self.assertRegex(pathlib.Path(command).read_text(),
                         r'os-collect-config --config-file \S+ request\n\Z')

        agent = self.cloud.process(f'agent-{server["id"]}')
        self.addCleanup(agent.stop)
        agent.start([command], {'PATH': os.defpath, 'HOME': str(scratch)})
        finished = self.finished(self.new_deployment(
            server_id=server['id'], signal_transport='URL_SIGNAL', timeout=120,
            config_id=self.new_config(config='#!/bin/sh\necho first')))
        self.assertEqual('COMPLETE', finished['status'], finished)
        self.assertEqual('first\n',
                         finished['output_values']['deploy_stdout'])
        shown = self.openstack(f'software server show {name}')
        self.assertIn('ONLINE', shown)
        self.assertNotIn('\x1b', shown)
        self.assertFalse((scratch / 'injected').exists())

        # A rekey in mid-script costs neither its result nor a second run.
        path = self.new_deployment(
            server_id=server['id'], signal_transport='URL_SIGNAL', timeout=600,
            config_id=self.new_config(config=UNTIL_TOLD))
        self.until((scratch / 'began').exists)
        script = self.openstack(f'software server rekey {server["id"]}')
        (scratch / 'go').touch()
        run_id = self.deployment(path)['config_id']
        self.until((prefix / f'state/deployed/{run_id}.notify.json').exists)
        agent.stop()
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])
        enrol(script)
        agent.start([command], {'PATH': os.defpath, 'HOME': str(scratch)})
        self.assertEqual('once\n',
                         self.finished(path)['output_values']['deploy_stdout'])

    def test_a_hold_alone_frees_an_update_of_an_autoscaling_group(self):
        member = self.body()
        member['resources']['run']['properties']['input_values'] = {
            'version': {'get_param': 'version'}}
        member['parameters'] = {'version': {'type': 'string'}}
        member['resources']['config'] = stacks.config(
            '#!/bin/sh\necho $version')
        files = {'member.yaml': json.dumps(member)}

        def body(version):
            return api.template(fleet={
                'type': 'OS::Heat::AutoScalingGroup', 'properties': {
                    'min_size': 2, 'max_size': 2,
                    'rolling_updates': {'max_batch_size': 1},
                    'resource': {'type': 'member.yaml',
                                 'properties': {'version': version}}}})

        def listed(**filters):
            return self.api.get('/software_servers', params={
                'stack_id': stack_id, **filters}).json()['software_servers']

        def installed(server):
            latest = self.history(server_id=server['id'], state='SUCCEEDED')[0]
            run = self.api.get(f'/software_runs/{latest["id"]}').json()
            return run['software_run']['output_values']['deploy_stdout']

        stack = self.create(body('1'), files=files)
        stack_name, stack_id = stack.split('/')[2:]
        self.until(lambda: len(listed()) == 2)
        dead, live = listed()
        group = self.nested(stack, 'fleet')
        agents = [self.agent(self.guest(self.nested(
            group, server['resource_path'].split('/')[1])))
            for server in (dead, live)]
        self.settle(stack, 'CREATE_COMPLETE')

        agents[0].stop()
        self.update(stack, body('2'), files=files)
        self.until(lambda: self.history(server_id=dead['id'],
                                        state='PUBLISHED'))
        path = f'{stack_name}/{dead["resource_path"]}'
        self.assertRegex(path, r'/fleet/\w+/server\Z')
        self.openstack(f'software server hold {path} --reason dead')
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual(['1\n', '2\n'], [installed(dead), installed(live)])
        self.assertEqual(f'{path}\n', self.openstack(
            f'software server list --stack {stack_name} --behind --held '
            f'-f value -c path'))
        self.assertEqual(['UPDATE_COMPLETE', 'UPDATE_DEFERRED'], sorted(
            self.openstack(f'stack deployment list {stack_name} -f value '
                           f'-c status').split()))
        self.assertEqual('NOT_SERVED\n', self.openstack(
            f'software deployment diagnose {path.removesuffix("server")}run '
            f'-f value -c code'))

        self.openstack(f'software server release {path}')
        self.update(stack, body('2'), files=files)
        agents[0].start()
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('2\n', installed(dead))
        self.assertEqual([], listed(behind=True))
        self.assertEqual(2, len(self.history(server_id=live['id'])))
