# SPDX-License-Identifier: Apache-2.0

"""Runs the examples in the manual."""

import json
import pathlib
import subprocess

import fixtures

from heat_integrationtests.functional.deployments import stacks
from heat_sandbox import processes
from tests.agents import base

EXAMPLES = (pathlib.Path(__file__).parents[2]
            / 'doc/source/deployments/examples')


class ManualTest(base.AgentTest):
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

    def test_a_server_in_another_stack(self):
        host = self.new_server(no_new_deployments=True)
        stack = self.example('other-stack.yaml', server=host.id)
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual('CREATE',
                         self.attribute(stack, 'configure', 'deploy_deferred'))

    def test_answering_for_a_server(self):
        stack, host = self.created(actions=stacks.ALL)
        self.delete(stack)
        self.take(host, 'DELETE', 1)
        self.shell('answer-for-server.sh', STACK=stack.split('/')[2],
                   DEPLOYMENT='run')
        self.settle(stack, 'DELETE_COMPLETE')
