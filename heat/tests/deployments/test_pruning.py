# SPDX-License-Identifier: Apache-2.0

import datetime

from oslo_utils import timeutils

from heat.db import api as db_api
from heat.db.software import models
from heat.db.software import runs
from heat.tests.deployments import base


class PruneTest(base.EngineTest):
    def test_it_keeps_what_is_recent_or_in_use(self):
        now = timeutils.utcnow()
        old = now - datetime.timedelta(days=31)
        kept = {'recent': {'ended_at': now}, 'latest': {'is_latest': True},
                'attempt': {'is_last_attempt': True},
                'owed': {'state': 'DEFERRED', 'ended_at': None}}
        with db_api.context_manager.writer.using(self.ctx) as session:
            session.add_all(models.Run(**{
                'id': name, 'project_id': self.ctx.project_id,
                'deployment_id': 'd', 'server_id': 's', 'state': 'FAILED',
                'transitions': [], 'created_at': old, 'started_at': old,
                'ended_at': old, **kept.get(name, {})})
                for name in (*kept, 'old', 'older', 'oldest'))
        limit = now - datetime.timedelta(days=30)
        self.assertEqual([2, 1, 0],
                         [runs.prune(self.ctx, limit, 2) for _ in range(3)])
        self.assertEqual(set(kept),
                         {run.id for run in runs.history(self.ctx, 10)})
