# SPDX-License-Identifier: Apache-2.0

"""What an update adds is stored and can be signalled, as in stock Heat."""

import json

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from tests.agents import base

# It runs until the test has seen the update in progress.
GATED = """#!/bin/sh
touch "$HOME/started"
for i in $(seq 600); do [ -e "$HOME/go" ] && break; sleep 0.2; done
echo "$deploy_action $version" | tee -a "$HOME/ran"
"""


class AddedResourcesTest(base.AgentTest):
    def setUp(self):
        super().setUp()
        self.host = self.new_server()
        self.real = self.agent(self.host)

    def added(self, run, **extra):
        return functional.template(server=functional.server(), run=run,
                                   config=stacks.config(GATED), **extra)

    def assertStored(self, stack, *names):
        self.until((self.real.folder / 'started').exists)
        # This is the stack's raw_template.
        stored = self.api.get(f'{stack}/template').json()['resources']
        self.assertEqual(set(), set(names) - set(stored))

    def finish(self, status, *runs):
        (self.real.folder / 'go').touch()
        self.settle(self.stack, status)
        self.assertEqual(list(runs),
                         (self.real.folder / 'ran').read_text().splitlines())

    def test_in_a_group(self):
        self.update(self.stack, self.added(stacks.group(1, ['server'])))
        self.assertStored(self.stack, 'config', 'run')
        self.assertStored(self.nested(self.stack, 'run'), 'server')
        self.finish('UPDATE_COMPLETE', 'CREATE 1')

    def test_in_a_nested_stack(self):
        def update(inner):
            self.update(
                self.stack, functional.template(server=functional.server(),
                                                inner={'type': 'inner.yaml'}),
                files={'inner.yaml': json.dumps(inner)})
        update(functional.template())
        self.settle(self.stack, 'UPDATE_COMPLETE')
        inner = self.added(stacks.deployment())
        inner['resources']['run']['properties']['server'] = self.host.id
        del inner['resources']['server']
        update(inner)
        self.assertStored(self.nested(self.stack, 'inner'), 'config', 'run')
        self.finish('UPDATE_COMPLETE', 'CREATE 1')

    def test_and_rolled_back(self):
        broken = {'type': 'OS::Heat::TestResource', 'depends_on': 'run',
                  'properties': {'fail': True}}
        self.update(self.stack, self.added(
            stacks.deployment(actions=stacks.ALL), broken=broken),
            disable_rollback=False)
        self.assertStored(self.stack, 'config', 'run')
        self.finish('ROLLBACK_COMPLETE', 'CREATE 1', 'DELETE 1')

    def test_and_superseded(self):
        self.require_convergence()
        self.update(self.stack, self.added(stacks.deployment(1)))
        self.assertStored(self.stack, 'config', 'run')
        path = self.deployment_of(self.stack)
        first = self.deployment(path)['config_id']
        self.update(self.stack, self.added(stacks.deployment(2)))
        self.until(lambda: self.deployment(path)['config_id'] != first)
        self.finish('UPDATE_COMPLETE', 'CREATE 1', 'CREATE 2')
        self.assertEqual('CREATE 2\n', self.stdout(self.stack))
