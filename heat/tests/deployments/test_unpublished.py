# SPDX-License-Identifier: Apache-2.0

from heat.engine import scheduler
from heat.tests.deployments import base
from heat.tests import utils


class UnpublishedTest(base.EngineTest):
    """An engine dies between storing a run and publishing it."""

    scenarios = [(name, {'transport': name})
                 for name in ('URL_SIGNAL', 'NO_SIGNAL')]

    def test_the_next_update_publishes_that_run(self):
        server = self.make_server()
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'run': {
                'type': 'OS::Heat::SoftwareDeployment',
                'properties': {'server': server.resource_id,
                               'signal_transport': self.transport}}}})
        run, direct = stack['run'], self.engine.software_config
        for name in ('create_software_config', 'show_software_config',
                     'create_software_deployment', 'show_software_deployment'):
            self.patchobject(run.rpc_client(), name,
                             side_effect=getattr(direct, name))
        self.patchobject(direct, '_push_metadata_software_deployments',
                         side_effect=OSError('killed'))
        stack.create()
        self.assertEqual(('FAILED', []), (run.status, self.published(server)))

        update = scheduler.TaskRunner(run.update, run.t)
        update.start()
        self.patchobject(run, '_handle_cancel')
        self.addCleanup(update.cancel)
        update.step()
        self.assertEqual([self.stored({'id': run.resource_id}).config_id],
                         self.published(server))
