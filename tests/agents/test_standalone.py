# SPDX-License-Identifier: Apache-2.0

import json
import subprocess
import sys
from urllib import parse

from heat_sandbox import processes
from tests.agents import base

SCRIPT = """#!/bin/sh
echo "$deploy_action $word"
echo trouble >&2
printf '%s' "$word" > "$heat_outputs_path.echo"
exit $code
"""


class StandaloneTest(base.AgentTest):
    scenarios = [
        ('url', {'signal': 'URL_SIGNAL', 'poll': 'POLL_SERVER_CFN'}),
        ('cfn', {'signal': 'CFN_SIGNAL', 'poll': 'POLL_SERVER_HEAT'})]

    def test_success_then_failure(self):
        host = self.new_server(software_config_transport=self.poll)
        self.agent(host)
        config = self.new_config(
            config=SCRIPT, outputs=[{'name': 'echo'}],
            inputs=[{'name': 'word'}, {'name': 'code', 'default': '0'}])
        path = self.new_deployment(
            server_id=host.id, config_id=config, signal_transport=self.signal,
            input_values={'word': 'größe $HOME'})
        first = self.finished(path)
        self.assertEqual('COMPLETE', first['status'])
        self.assertEqual(
            {'deploy_stdout': 'CREATE größe $HOME\n', 'echo': 'größe $HOME',
             'deploy_stderr': 'trouble\n', 'deploy_status_code': 0},
            first['output_values'])
        token = parse.urlsplit(host.runs()[0].url).password

        self.expect(200, self.api.put(path, json={
            'signal_transport': self.signal,
            'input_values': {'word': 'again', 'code': '3'}}))
        second = self.finished(path)
        self.assertEqual('FAILED', second['status'])
        self.assertEqual(
            {'deploy_stdout': 'UPDATE again\n', 'echo': 'again',
             'deploy_stderr': 'trouble\n', 'deploy_status_code': 3},
            second['output_values'])
        for part in token.split('.'):
            self.assertNotIn(part, self.logs())


class StockClientTest(base.AgentTest):
    def openstack(self, *arguments):
        login = {f'OS_{name.upper()}': value for name, value
                 in self.cloud.settings.login('demo').items()}
        return subprocess.run(
            [sys.executable, '-m', 'openstackclient.shell', *arguments],
            env=processes.environment(**login), check=True, text=True,
            capture_output=True, timeout=120).stdout

    def test_delete_leaves_the_source_config(self):
        source = self.new_config()
        path = self.new_deployment(config_id=source,
                                   signal_transport='URL_SIGNAL')
        made = self.deployment(path)
        self.openstack('software', 'deployment', 'delete', made['id'])
        self.expect(404, self.api.get(path))
        self.expect(404, self.api.get('/software_configs/{config_id}'.format(
            **made)))
        self.expect(200, self.api.get(f'/software_configs/{source}'))

    def test_create_still_works_and_can_now_be_signalled(self):
        made = json.loads(self.openstack(
            'software', 'deployment', 'create', '-f', 'json', '--server', 's',
            '--config', self.new_config(), '--signal-transport', 'NO_SIGNAL',
            'a-name'))
        path = f'/software_deployments/{made["id"]}'
        self.expect(200, self.api.post(f'{path}/signal'))
        self.assertEqual('COMPLETE', self.deployment(path)['status'])
