# SPDX-License-Identifier: Apache-2.0

from heat.db import api as db_api
from heat.tests.deployments import base
from heat.tests import utils


class SupersededTest(base.EngineTest):
    def test_only_the_current_traversal_reports(self):
        stack = utils.parse_stack({'heat_template_version': 'wallaby'})
        stack.convergence = True
        db_api.stack_update(self.ctx, stack.id, {'current_traversal': 'new'})
        for stack.current_traversal in ('old', 'new'):
            stack.state_set('UPDATE', 'FAILED', stack.current_traversal)
        self.assertEqual(
            ['new'], [event.resource_status_reason for event in
                      db_api.event_get_all_by_stack(self.ctx, stack.id)])
