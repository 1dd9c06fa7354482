# SPDX-License-Identifier: Apache-2.0

"""The stock script hook can put only text in a script's environment."""

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from tests.agents import base

SCRIPT = '#!/bin/sh\necho $port $debug $ratio $quiet $undeclared\n'
INPUTS = [{'name': 'port', 'type': 'Number'},
          {'name': 'debug', 'type': 'Boolean'},
          {'name': 'ratio', 'type': 'Number', 'default': 0.5},
          {'name': 'quiet', 'type': 'Boolean', 'default': False}]
VALUES = {'port': 8080, 'debug': True, 'undeclared': 0}
PRINTED = '8080 true 0.5 false 0\n'


class TypedInputsTest(base.AgentTest):
    def test_a_script_gets_them_as_text(self):
        body = self.body(1, {'config': stacks.config(SCRIPT, inputs=INPUTS)},
                         input_values=VALUES)
        stack = self.create(body)
        host = self.guest(stack)
        self.agent(host)
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual(PRINTED, self.stdout(stack))

        self.answered = host.runs()
        body['resources']['added'] = functional.SERVER
        self.update(stack, body)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)

        path = self.new_deployment(
            server_id=host.id, signal_transport='URL_SIGNAL',
            config_id=self.new_config(config=SCRIPT, inputs=INPUTS),
            input_values=VALUES)
        self.assertEqual(
            PRINTED, self.finished(path)['output_values']['deploy_stdout'])

    def test_other_hooks_get_them_as_they_are(self):
        stack = self.create(self.body(
            1, {'config': stacks.config(group='ansible', inputs=INPUTS)},
            input_values=VALUES))
        inputs = self.next_run(self.guest(stack)).inputs
        self.assertEqual((8080, True), (inputs['port'], inputs['debug']))
