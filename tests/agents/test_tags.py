# SPDX-License-Identifier: Apache-2.0

"""The end of the tutorial, and what an operator would do next."""

import json
import subprocess
import sys
import uuid

from heat_sandbox import agent
from heat_sandbox.demo import shell
from tests.agents import machines
from tests.agents import test_commands

MANUAL = test_commands.ROOT / 'doc/source'


class TagsTest(machines.MachineTest):
    def test_a_machine_enrols_by_token_and_configures_itself(self):
        tag = uuid.uuid4().hex
        stack = self.create((MANUAL / 'deployments/examples/tags.yaml'
                             ).read_text().replace('[web]', f'[a{tag}]'))
        self.settle(stack, 'CREATE_COMPLETE')
        machine = agent.Agent.of_poll_url(self.cloud, self.openstack(
            f'software enrolment token create --tag a{tag} --url-only'
        ).strip())
        self.addCleanup(machine.stop)
        machine.start()
        self.until(lambda: self.show(stack)['stack_status']
                   == 'UPDATE_COMPLETE')
        first, = self.history(stack_id=stack.split('/')[3])
        self.assertEqual('SUCCEEDED', first['state'])

        again, = json.loads(self.openstack(
            f'stack deployment rerun {stack.split("/")[2]}/monitoring '
            f'-f json'))
        self.assertEqual(('monitoring 1\n', 'SUCCEEDED', 'SIGNAL'),
                         (again['stdout'], again['state'], again['code']))
        self.assertIn('echo "monitoring $version"', self.openstack(
            f'software run show {again["run_id"]} -f value -c config'))

        printed = subprocess.run(
            [sys.executable, MANUAL / 'uptime.py', f'a{tag}'], check=True,
            env=shell.environment(self.cloud), capture_output=True, text=True,
            timeout=120).stdout
        self.assertRegex(printed, rf'^{first["server_name"]} [0-9.]+ ')
