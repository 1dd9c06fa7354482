# SPDX-License-Identifier: Apache-2.0

from heat.engine import scheduler
from heat.tests.deployments import waiting


class UnpublishedTest(waiting.WaitingTest):
    """An engine dies between storing a run and publishing it."""

    scenarios = [(name, {'transport': name})
                 for name in ('URL_SIGNAL', 'NO_SIGNAL')]

    def test_the_next_update_publishes_that_run(self):
        run = self.define(signal_transport=self.transport)
        self.patchobject(self.engine.software_config,
                         '_push_metadata_software_deployments',
                         side_effect=OSError('killed'))
        run.stack.create()
        self.assertEqual(('FAILED', []),
                         (run.status, self.published(self.server)))

        update = scheduler.TaskRunner(run.update, run.t)
        update.start()
        self.patchobject(run, '_handle_cancel')
        self.addCleanup(update.cancel)
        update.step()
        self.assertEqual([self.row(run).config_id],
                         self.published(self.server))
