# SPDX-License-Identifier: Apache-2.0

import os

from heat_integrationtests.functional.deployments import stacks
from heat_sandbox import agent
from heat_sandbox import cloud


class AgentTest(stacks.StacksTest):
    """A functional test whose servers are played by the stock agents."""

    def setUp(self):
        super().setUp()
        self.cloud = cloud.Cloud(os.environ['HEAT_SANDBOX'])

    def agent(self, host, start=True):
        real = agent.Agent(self.cloud, host.id, host.config)
        real.is_stock = True
        self.addCleanup(real.stop)
        if start:
            real.start()
        return real

    def finished(self, path):
        self.until(lambda: self.deployment(path)['status'] != 'IN_PROGRESS')
        return self.deployment(path)

    def logs(self):
        return ''.join(path.read_text(errors='replace')
                       for path in self.cloud.folder.glob('logs/*.log'))
