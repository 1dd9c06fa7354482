# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from tests.agents import base


class ChainTest(base.AgentTest):
    def test_three_deployments_over_two_servers(self):
        def link(on, after, transport):
            step = stacks.deployment('start', on, signal_transport=transport)
            if after:
                step['properties']['input_values'] = {
                    'version': {'get_attr': [after, 'deploy_stdout']}}
            return step
        stack = self.create(functional.template(
            a=functional.SERVER,
            b=functional.server(software_config_transport='POLL_URL'),
            config=stacks.config(
                '#!/bin/sh\nprintf "$version $deploy_resource_name"'),
            one=link('a', None, 'CFN_SIGNAL'),
            two=link('b', 'one', 'URL_SIGNAL'),
            run=link('a', 'two', 'HEAT_SIGNAL')))
        for name in 'ab':
            self.agent(self.guest(stack, name))
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual('start one two run', self.stdout(stack))


class Explaining(base.AgentTest):
    def setUp(self):
        super().setUp()
        self.host = self.new_server()
        self.real = self.agent(self.host, start=False)

    def deploy(self, script='#!/bin/sh\n', group='script'):
        return self.new_deployment(
            server_id=self.host.id, signal_transport='URL_SIGNAL',
            config_id=self.new_config(config=script, group=group))

    def assertExplained(self, path, code, words):
        self.until(
            lambda: words in self.deployment(path)['diagnosis']['message'])
        self.expect(200, self.api.put(path, json={'timeout': 1}))
        ended = self.finished(path)
        self.assertEqual(code, ended['diagnosis']['code'])
        self.assertIn(words, ended['status_reason'])
        self.assertIn(self.host.id, ended['status_reason'])


class ExplanationsTest(Explaining):
    def test_an_agent_that_stopped_midway(self):
        self.real.start()
        path = self.deploy('#!/bin/sh\ntouch "$HOME/started"; sleep 100')
        self.until((self.real.folder / 'started').exists)
        self.real.stop()
        self.assertExplained(self.deploy(), 'NOT_SERVED', path[-36:])
        self.assertExplained(path, 'SERVED', 'no further poll')

    def test_a_missing_hook(self):
        self.real.start()
        self.assertExplained(self.deploy(group='puppet'), 'SERVED',
                             "missing 'puppet' hook")
