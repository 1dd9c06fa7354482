# SPDX-License-Identifier: Apache-2.0

from heat.engine import scheduler
from heat.tests.deployments import base
from heat.tests import utils


class WaitingTest(base.EngineTest):
    """A deployment resource that the test steps."""

    def define(self, **properties):
        self.server = self.make_server()
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'run': {
                'type': 'OS::Heat::SoftwareDeployment',
                'properties': {'server': self.server.resource_id,
                               **properties}}}})
        self.waiting_stack = stack  # a resource holds it only weakly
        return stack['run']

    def begin(self, resource):
        """Return the task of its creation, once that waits for a signal."""
        scheduler.ENABLE_SLEEP = True
        task = scheduler.TaskRunner(resource.create)
        task.start()
        self.addCleanup(task.cancel)
        self.assertFalse(task.step())
        return task

    def row(self, resource):
        return self.stored({'id': resource.resource_id})
