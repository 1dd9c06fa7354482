# SPDX-License-Identifier: Apache-2.0

"""A cluster's failures, diagnosed from its top stack's reason alone."""

import json
import subprocess

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from tests.agents import base
from tests.agents import test_manual

PROGRESS = (test_manual.EXAMPLES / 'progress.sh').read_text()


class ClusterTest(base.AgentTest):
    def cluster(self, *nodes, extra=None, **fields):
        """Create a group with a node for each (hook, script) given."""
        def mine(values):
            return {'get_param': [values, {'get_param': 'index'}]}
        node = functional.template(
            server=functional.server(
                software_config_transport='POLL_URL', name={'list_join': [
                    '-', ['node', {'get_param': 'index'}]]}),
            config=stacks.config(mine('scripts'), group=mine('hooks')),
            install=stacks.deployment(signal_transport='URL_SIGNAL'))
        hooks, scripts = ({str(index): value
                           for index, value in enumerate(column)}
                          for column in zip(*nodes))
        node['parameters'] = {'index': {'type': 'string', 'default': '0'},
                              'hooks': {'type': 'json', 'default': hooks},
                              'scripts': {'type': 'json', 'default': scripts}}
        group = {'type': 'OS::Heat::ResourceGroup', 'properties': {
            'count': len(nodes), 'resource_def': {
                'type': 'node.yaml', 'properties': {'index': '%index%'}}}}
        stack = self.create(functional.template(nodes=group, **extra or {}),
                            files={'node.yaml': json.dumps(node)}, **fields)
        members = self.nested(stack, 'nodes')
        return stack, [self.guest(self.nested(members, str(index)))
                       for index in range(len(nodes))]

    def test_a_failing_script(self):
        stack, (host,) = self.cluster(('script', (
            PROGRESS + 'progress starting; seq 1000 >&2\n'
            'echo "E: no package: kubelet" >&2; exit 4\n')))
        self.agent(host)
        reason = self.settle(stack, 'CREATE_FAILED')
        self.assertRegex(reason, r'^Resource CREATE failed: Error: resources\.'
                                 r'nodes\.resources\[0\]\.resources\.install')
        for words in ('status code: 4', f'node-0 ({host.id})',
                      r'1000\nE: no package: kubelet'):
            self.assertIn(words, reason)
        self.assertNotIn('990', reason.rpartition('stderr')[2])

    def test_all_that_a_timeout_was_waiting_for(self):
        stack, hosts = self.cluster(
            ('script', 'true'), ('script', 'true'), ('puppet', 'true'),
            ('script', PROGRESS + 'for i in $(seq 200); do\n'
             'progress \'pulling "etcd"\'; sleep 2; done\n'),
            timeout_mins=1, extra={
                'handle': {'type': 'OS::Heat::WaitConditionHandle'},
                'ready': {'type': 'OS::Heat::WaitCondition', 'properties': {
                    'handle': {'get_resource': 'handle'}, 'count': 3,
                    'timeout': 600}}})
        self.agent(hosts[2])
        slow = self.agent(hosts[3])
        self.until(lambda: self.resource(stack, 'ready')['resource_status']
                   == 'CREATE_IN_PROGRESS')
        curl = self.attribute(stack, 'handle', 'curl_cli')
        for body in ('{"status": "SUCCESS"}', '{"reason": "no "xyz" here"}'):
            subprocess.run(['sh', '-c', f'{curl} --data-binary "$0"', body],
                           check=True, capture_output=True, timeout=60)

        reason = self.settle(stack, 'CREATE_FAILED')
        self.assertRegex(reason, '^(Timed out|Create timed out)')
        first, second, hookless, busy = (
            f'node-{index} ({host.id}) for nodes/{index}/install'
            for index, host in enumerate(hosts))
        for words in (
                f'2 servers never polled: {first}, {second};',
                "missing 'puppet' hook, a restart or a failed "
                f'heat-config-notify): {hookless};',
                f'reported progress but no result: {busy} ("pulling "etcd"")',
                'ready has 1 of 3 signals. 1 signal was refused: '):
            self.assertIn(words, reason)

        # The manual's function stops the script once its run is cancelled.
        self.until(lambda: any(
            'Heat no longer waits' in path.read_text()
            for path in slow.folder.glob('deployed/*.notify.json')))


class LostTest(base.AgentTest):
    def test_a_restart_a_missing_hook_and_too_much_output(self):
        host = self.new_server(software_config_transport='POLL_URL')
        real = self.agent(host)

        def deploy(script, group='script'):
            return self.new_deployment(
                server_id=host.id, signal_transport='URL_SIGNAL',
                fail_if_lost=True, config_id=self.new_config(
                    config=f'#!/bin/sh\n{script}', group=group))
        interrupted = deploy('touch "$HOME/started"; sleep 100')
        self.until((real.folder / 'started').exists)
        real.stop()
        lost = [interrupted, deploy('', 'puppet'), deploy('seq 400000')]
        slow = deploy('sleep 6')
        real.start()
        self.assertEqual(
            ['LOST', 'LOST', 'LOST', 'SUCCEEDED'],
            [self.finished(path)['run_state'] for path in (*lost, slow)])
