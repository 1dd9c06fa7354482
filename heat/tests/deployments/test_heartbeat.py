# SPDX-License-Identifier: Apache-2.0

import signal
from unittest import mock

from oslo_config import cfg
from oslo_db import exception as db_exception
import oslo_messaging
from oslo_utils import timeutils
import sqlalchemy

from heat.common import exception
from heat.common import outages
from heat.db import api as db_api
from heat.db.software import engines
from heat.engine.convergence import downtime
from heat.engine.convergence import heartbeat
from heat.tests import common
from heat.tests import utils


class FenceTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.ctx = utils.dummy_context()
        self.kill = self.patchobject(heartbeat, 'os').kill
        self.clock = self.patch('heat.engine.convergence.heartbeat.time')
        self.clock.monotonic.return_value = 0
        self.heartbeat = heartbeat.Heartbeat('engine', 'host')
        engines.add(self.ctx, 'engine', 'host')
        self.seen, = engines.get_all(self.ctx)

    def commit_after_a_pause(self):
        self.clock.monotonic.return_value = 31
        with db_api.get_engine().begin() as connection:
            self.heartbeat._fence(connection)

    def test_an_engine_that_was_dismissed_commits_nothing_and_stops(self):
        self.assertTrue(engines.dismiss(self.ctx, self.seen))
        # A new connection would have a new, empty database.
        self.patchobject(sqlalchemy.Connection, 'invalidate')
        for _commit in range(2):
            self.assertRaises(exception.ServiceUnavailable,
                              self.commit_after_a_pause)
        self.kill.assert_called_once_with(mock.ANY, signal.SIGTERM)

    def test_an_engine_that_commits_is_not_dismissed(self):
        self.commit_after_a_pause()
        self.assertFalse(engines.dismiss(self.ctx, self.seen))

    def test_recovery_can_be_turned_off(self):
        self.patchobject(heartbeat, '_running', new=self.heartbeat)
        cfg.CONF.set_override('convergence_engine', True)
        self.assertEqual('engine', heartbeat.recoverable_engine())
        cfg.CONF.set_override('max_attempts', 0, 'recovery')
        self.assertIsNone(heartbeat.recoverable_engine())


class RosterTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.ctx = utils.dummy_context()
        self.clock = self.patchobject(heartbeat, 'time').monotonic
        self.answers = self.patch('heat.common.service_utils.engine_alive',
                                  return_value=False)
        engines.add(self.ctx, 'engine', 'host')
        self.roster = heartbeat.Roster()

    def gone_after_looks_at(self, *seconds):
        for self.clock.return_value in seconds:
            self.roster.refresh(self.ctx)
        return self.roster.gone - {'nobody'}

    def test_silent_engines_have_gone_after_the_timeout(self):
        self.assertEqual(set(), self.gone_after_looks_at(*range(0, 31, 5)))
        self.assertEqual({'engine'}, self.gone_after_looks_at(31))

    def test_an_older_engine_has_not_gone_while_it_reports(self):
        service = db_api.service_create(self.ctx, {
            'engine_id': 'older', 'host': 'host', 'hostname': 'host',
            'binary': 'heat-engine', 'topic': 'engine', 'report_interval': 60})
        self.roster.watch(['older'])
        self.assertNotIn('older', self.gone_after_looks_at(*range(0, 61, 5)))
        db_api.service_delete(self.ctx, service.id)
        self.assertIn('older', self.gone_after_looks_at(65))

    def test_an_engine_that_answers_gets_four_times_as_long(self):
        self.answers.return_value = True
        self.assertEqual(set(), self.gone_after_looks_at(*range(0, 121, 5)))
        self.assertEqual({'engine'}, self.gone_after_looks_at(121))

    def test_time_in_which_nobody_could_look_does_not_count(self):
        self.assertEqual(set(), self.gone_after_looks_at(0, 5, 65, 70))


class DowntimeTest(common.HeatTestCase):
    def test_only_earlier_waits_are_excused_and_only_for_a_while(self):
        ctx, began = utils.dummy_context(), timeutils.utcnow()
        timeutils.set_time_override(began)
        self.addCleanup(timeutils.clear_time_override)
        engines.add(ctx, 'engine', 'host')

        def after(seconds, reports, after_downtime=False):
            timeutils.advance_time_seconds(seconds)
            if reports:
                engines.set_reachable(ctx, 'engine', after_downtime)
            return downtime.excuses(ctx, began)
        self.assertFalse(after(0, True, after_downtime=True))
        self.assertTrue(after(60, False))
        self.assertTrue(after(0, True, after_downtime=True))
        self.assertTrue(after(119, True))
        self.assertFalse(after(2, True))


class OutagesTest(common.HeatTestCase):
    def test_which_errors_are_outages(self):
        wrapped = ValueError()
        wrapped.__cause__ = oslo_messaging.MessagingTimeout('')
        for error in (wrapped, db_exception.DBConnectionError(),
                      oslo_messaging.RemoteError('DBConnectionError'),
                      oslo_messaging.RemoteError('DBConsistencyError')):
            self.assertTrue(outages.caused(error))
        for error in (ValueError(), db_exception.DBDuplicateEntry(),
                      oslo_messaging.RemoteError('KeyError')):
            self.assertFalse(outages.caused(error))
