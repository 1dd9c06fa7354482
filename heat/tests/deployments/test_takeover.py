# SPDX-License-Identifier: Apache-2.0

import json

from heat.common import exception
from heat.db import api as db_api
from heat.engine.deployments import service
from heat.engine.waiting import takeover
from heat.engine.waiting import watches
from heat.tests.deployments import waiting


class TakeoverTest(waiting.WaitingTest):
    def setUp(self):
        super().setUp()
        self.resource = self.define(signal_transport='HEAT_SIGNAL')
        self.resource.stack.convergence = True
        self.task = self.begin(self.resource)

    def ask(self, intent, traversal='newest'):
        stack = self.resource.stack
        db_api.stack_update(self.ctx, stack.id,
                            {'current_traversal': 'newest'})
        self.resource.data_set('takeover', json.dumps(
            {'version': 1, 'traversal': traversal, 'intent': intent}))
        watches.notify((stack.id, 'run'))

    def test_waiting_reads_nothing(self):
        read = self.patchobject(service, 'record')
        self.assertFalse(any(self.task.step() for _step in range(5)))
        read.assert_not_called()

    def test_a_status_set_through_the_api_wakes_it(self):
        self.update_deployment({'id': self.resource.resource_id},
                               status='FAILED', status_reason='By hand')
        error = self.assertRaises(exception.ResourceFailure, self.task.step)
        self.assertIn('By hand', str(error))

    def test_it_lets_go_and_leaves_the_run_open(self):
        self.ask('something else')
        self.assertRaises(takeover.Superseded, self.task.step)
        self.assertEqual('IN_PROGRESS', self.row(self.resource).status)

    def test_it_stays_for_the_same_intent(self):
        self.ask(takeover.digest(self.resource._intent(self.resource.t)))
        self.assertFalse(self.task.step())

    def test_it_stays_for_a_traversal_that_is_over(self):
        self.ask('something else', traversal='older')
        self.assertFalse(self.task.step())
