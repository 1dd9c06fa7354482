# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from tests.nova import base

SCRIPT = '#!/bin/sh\necho "$deploy_action $version" | tee -a "$HOME/ran"\n'


class NovaDeploymentsTest(stacks.StacksTest, base.NovaTest):
    scenarios = [
        ('cfn', {'poll': 'POLL_SERVER_CFN', 'transport': 'CFN_SIGNAL'}),
        ('url', {'poll': 'POLL_URL', 'transport': 'URL_SIGNAL'})]

    def on_nova(self, version=1, **properties):
        return self.body(version, {
            'config': stacks.config(SCRIPT),
            'server': self.server(software_config_transport=self.poll,
                                  **properties)}, actions=stacks.ALL)

    def booted(self, stack, other_than=None):
        def created():
            found = self.resource(stack, 'server')
            server_id = found.get('physical_resource_id')
            return (found.get('resource_status') == 'CREATE_COMPLETE'
                    and server_id != other_than and server_id)
        return self.start_agent(self.until(created))

    def assertRan(self, agent, *runs):
        self.assertEqual(list(runs),
                         (agent.folder / 'ran').read_text().splitlines())

    def test_replacement_and_delete(self):
        stack = self.create(self.on_nova())
        old = self.booted(stack)
        self.settle(stack, 'CREATE_COMPLETE')
        self.update(stack, self.on_nova(user_data='replaces the server'))
        new = self.booted(stack, old.server_id)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
        for agent in (old, new):
            self.assertRan(agent, 'CREATE 1', 'DELETE 1')

    def test_hold_and_release(self):
        stack = self.create(self.on_nova())
        agent = self.booted(stack)
        self.settle(stack, 'CREATE_COMPLETE')
        agent.stop()
        for version in (2, 3):
            self.update(stack, self.on_nova(version, no_new_deployments=True))
            self.settle(stack, 'UPDATE_COMPLETE')
        agent.start()
        self.update(stack, self.on_nova(3))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertRan(agent, 'CREATE 1', 'UPDATE 3')

        agent.stop()
        self.update(stack, functional.template(server=self.server(
            software_config_transport=self.poll, no_new_deployments=True)))
        self.settle(stack, 'UPDATE_COMPLETE')
