# SPDX-License-Identifier: Apache-2.0

import time

from oslo_config import cfg
from oslo_utils import timeutils

from heat.db import api as db_api
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import service
from heat.engine.deployments import slow_check
from heat.engine.waiting import wake_ups
from heat.tests.deployments import waiting


class SlowCheckTest(waiting.WaitingTest):
    """Every wake-up is lost."""

    def setUp(self):
        super().setUp()
        self.patchobject(wake_ups, 'send')
        self.resource = self.define(signal_transport='URL_SIGNAL')
        self.task = self.begin(self.resource)

    def step_after_the_interval(self):
        later = time.monotonic() + cfg.CONF.wait_check_interval
        self.patchobject(time, 'monotonic', return_value=later)
        return self.task.step()

    def test_with_no_news_the_run_is_not_read(self):
        read = self.patchobject(service, 'record')
        self.assertFalse(self.step_after_the_interval())
        read.assert_not_called()

    def test_a_result_is_found(self):
        self.assertTrue(slow_check.is_still_awaited(self.resource))
        self.update_deployment({'id': self.resource.resource_id},
                               status='COMPLETE')
        self.assertFalse(self.task.step())
        self.assertTrue(self.step_after_the_interval())

    def test_a_hold_is_found(self):
        server = db_servers.get(self.ctx, self.ctx.project_id,
                                self.server.resource_id)
        db_servers.update(self.ctx, server.row,
                          {'held_at': timeutils.utcnow()})
        self.assertTrue(self.step_after_the_interval())

    def test_a_newer_update_is_found(self):
        db_api.stack_update(self.ctx, self.resource.stack.id,
                            {'current_traversal': 'newer'})
        self.assertFalse(slow_check.is_still_awaited(self.resource))
