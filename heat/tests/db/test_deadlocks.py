# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from oslo_db import exception as db_exception
import sqlalchemy

from heat.db import api as db_api
from heat.tests import common
from heat.tests import utils


class DeadlockTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.ctx = utils.dummy_context()
        self.patch('time.sleep')

    def lose_once(self, event):
        outcomes = mock.Mock(side_effect=[db_exception.DBDeadlock()]
                             + [None] * 9)
        listener = sqlalchemy.orm.Session, event, lambda *args: outcomes()
        sqlalchemy.event.listen(*listener)
        self.addCleanup(sqlalchemy.event.remove, *listener)

    def test_a_conflict_at_the_commit_is_retried(self):
        self.lose_once('before_commit')
        config = db_api.software_config_create(
            self.ctx, {'tenant': self.ctx.project_id})
        self.assertEqual([config.id], [
            each.id for each in db_api.software_config_get_all(self.ctx)])

    def test_a_part_of_a_transaction_is_not_retried_alone(self):
        for decorator in (db_api.retry_on_db_error, db_api.retry_on_deadlock):
            work = mock.Mock(side_effect=[db_exception.DBDeadlock(), None])
            with db_api.context_manager.writer.using(self.ctx):
                self.assertRaises(db_exception.DBDeadlock,
                                  decorator(lambda cnxt: work()), self.ctx)
