# SPDX-License-Identifier: Apache-2.0

"""A secret reaches its script through the stock agents, and nothing else."""

import hashlib
import json

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional.deployments import stacks
from heat_sandbox import agent
from tests.agents import test_commands

# The shell's trace and the hook's log each spell it in their own way.
SECRET = 'marigold größe\'s "$HOME" snapdragon'
WORDS = ('marigold', 'snapdragon')

TRACED = """#!/bin/sh -x
printf %s "$password" | sha256sum
echo "$deploy_signal_id" >&2
test "$password" = other
"""
DIGEST = hashlib.sha256(SECRET.encode()).hexdigest()


class SecretTest(test_commands.CommandTest):
    def assertKept(self, text, *urls):
        tokens = [guest.token_of(url) or url.partition('&Signature=')[2]
                  for url in urls]
        for word in (*WORDS, *'.'.join(tokens).split('.')):
            self.assertNotIn(word, text)

    def test_a_hidden_parameter(self):
        host = self.new_server(software_config_transport='POLL_URL')
        self.agent(host)

        def create(script, transport):
            return self.create({
                'parameters': {'password': {'type': 'string', 'hidden': True}},
                **functional.template(
                    config=stacks.config(script,
                                         inputs=[{'name': 'password'}]),
                    run={'type': 'OS::Heat::SoftwareDeployment',
                         'properties': {
                             'config': {'get_resource': 'config'},
                             'server': host.id, 'signal_transport': transport,
                             'input_values': {
                                 'password': {'get_param': 'password'}}}}),
            }, parameters={'password': SECRET})

        def record(stack):
            reason = self.settle(stack, 'CREATE_FAILED')
            run, = self.history(stack_id=stack.split('/')[3])
            return '\n'.join([
                reason, self.api.get(f'{stack}/events').text,
                self.api.get(f'/software_runs/{run["id"]}').text])

        # With no #! line the hook crashes, and its log is sent as stderr.
        made = create(TRACED, 'CFN_SIGNAL'), create('echo\n', 'URL_SIGNAL')
        traced, crashed = map(record, made)
        self.assertIn(DIGEST, traced)
        self.assertIn('******', traced)
        urls = [run.url for run in host.runs()]
        self.assertEqual(2, len(urls))
        for text in (traced, crashed, self.logs()):
            self.assertKept(text, host.config['request']['metadata_url'],
                            *urls)

    def test_the_commands_for_a_member_and_for_a_reader(self):
        server = self.api.post('/software_servers', json={
            'name': 'vault'}).json()['software_server']
        self.addCleanup(self.api.delete, f'/software_servers/{server["id"]}')
        # The form of URL that servers enrolled by an earlier release hold.
        url, token = server['poll_url'], guest.token_of(server['poll_url'])
        real = agent.Agent.of_poll_url(
            self.cloud, url.replace(f'heat:{token}@', '') + f'?token={token}')
        real.is_stock = True
        self.addCleanup(real.stop)
        real.start()

        config = self.new_config(config=TRACED, inputs=[{'name': 'password'}])
        stdout, stderr = self.finish(self.start(
            f'--debug software deployment run --config {config} -f json '
            f'--secret-input password=- {server["id"]}'),
            1, f'{SECRET}\r\n'.encode('utf-16'))
        row, = json.loads(stdout)
        self.assertIn(DIGEST, row['stdout'])
        self.assertIn('******', row['stderr'])
        self.assertKept(stdout + stderr + self.logs(), url)

        run, = self.history(server_id=server['id'])
        reader = self.neighbour('reader', self.api.get_project_id())
        wait = f'software rollout wait {run["rollout_id"]} -f json'
        row, = json.loads(self.finish(self.start(wait, user=reader), 1)[0])
        self.assertEqual(('FAILED', 1), (row['status'], row['exit_code']))

        self.finish(self.start(f'software run erase {run["id"]}'), 0)
        self.finish(self.start(
            f'software rollout delete {run["rollout_id"]}'), 0)
        self.expect(404, self.api.get(
            f'/software_rollouts/{run["rollout_id"]}'))
        shown = json.loads(self.finish(self.start(
            f'software run show {run["id"]} -f json', user=reader), 0)[0])
        self.assertEqual(('FAILED', '', self.api.get_user_id()), (
            shown['state'], shown['stdout'], shown['erased_by']))
