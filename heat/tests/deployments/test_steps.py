# SPDX-License-Identifier: Apache-2.0

"""Traversals with a queue in place of the broker, and engines that die."""

import contextlib
from unittest import mock

from oslo_config import cfg
from oslo_db import exception as db_exception
import oslo_messaging
from oslo_utils import timeutils

from heat.common import outages
from heat.db import api as db_api
from heat.db import engines
from heat.engine.recovery import downtime
from heat.engine.recovery import heartbeat
from heat.engine.recovery import roster
from heat.engine import resource
from heat.engine import stack as parser
from heat.engine import template
from heat.engine import worker
from heat.rpc import worker_client
from heat.tests import common
from heat.tests import utils

CHAIN = {'heat_template_version': 'wallaby', 'resources': {
    'a': {'type': 'Test::Work'},
    'b': {'type': 'Test::Work', 'depends_on': 'a'}}}


class Killed(BaseException):
    pass


class TraversalTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.ctx = utils.dummy_context()
        self.queue, self.calls, self.dead = [], [], False
        self.in_handler = lambda rsrc: None
        test = self

        class Work(resource.Resource):
            properties_schema = {}
            resumable = True

            def handle_create(self):
                test.calls.append((self.name, self.step.resumed))
                test.in_handler(self)
        self.kind = Work
        resource._register_class('Test::Work', Work)
        self.patchobject(
            worker_client.WorkerClient, 'cast',
            side_effect=lambda cnxt, message, version: self.send(message[1]))
        self.patchobject(parser.Stack, 'stored_context', return_value=self.ctx)
        self.sign_in = self.ctx._load_keystone_data = mock.Mock()
        self.patchobject(heartbeat, 'recoverable_engine',
                         side_effect=lambda: self.service.engine_id)
        self.patch('heat.engine.recovery.steps.threading').Timer = (
            lambda seconds, job: mock.Mock(start=job))
        # A dead engine writes nothing, whatever its exception handlers try.
        for name in ('resource_update', 'stack_update'):
            self.patchobject(db_api, name,
                             new=self.unless_dead(getattr(db_api, name)))
        self.engine_ids = (f'engine-{number}' for number in range(100))
        self.new_engine()

    def unless_dead(self, write):
        def guarded(*args, **kwargs):
            if self.dead:
                raise Killed()
            return write(*args, **kwargs)
        return guarded

    def send(self, message):
        self.queue.append(message)

    def die(self, *args, **kwargs):
        self.dead = True
        raise Killed()

    def new_engine(self):
        threads = mock.Mock()
        threads.start.side_effect = lambda _id, job, *a, **kw: job(*a, **kw)
        self.service = worker.WorkerService('host', 'topic',
                                            next(self.engine_ids), threads)
        engines.add(self.ctx, self.service.engine_id, 'host')
        self.dead = False

    def create(self, **options):
        self.stack = parser.Stack(self.ctx, 'stack', template.Template(CHAIN),
                                  convergence=True, **options)
        self.stack.store()
        self.stack.thread_group_mgr = self.service.thread_group_mgr
        with contextlib.suppress(Killed):
            self.stack.converge_stack(self.stack.t, self.stack.CREATE)

    def work(self):
        with contextlib.suppress(Killed):
            while self.queue:
                self.service.check_resource(self.ctx, **self.queue.pop(0))

    def row(self):
        return db_api.stack_get(self.ctx, self.stack.id)

    def assertEnds(self, state, reason=''):
        row = self.row()
        self.assertEqual(state, f'{row.action}_{row.status}',
                         row.status_reason)
        self.assertRegex(row.status_reason, reason or '.')


class ClaimTest(TraversalTest):
    def test_a_node_that_is_sent_twice_is_worked_on_once(self):
        self.send = lambda message: self.queue.extend([message, message])
        self.create()
        self.work()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', False), ('b', False)], self.calls)


class FenceTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.ctx = utils.dummy_context()
        self.exit = self.patch('os._exit', side_effect=Killed)
        self.clock = self.patch('heat.engine.recovery.heartbeat.time')
        self.clock.monotonic.return_value = 0
        self.heartbeat = heartbeat.Heartbeat('engine', 'host')
        engines.add(self.ctx, 'engine', 'host')
        self.seen, = engines.get_all(self.ctx)

    def commit_after_a_pause(self):
        self.clock.monotonic.return_value = 31
        with db_api.get_engine().begin() as connection:
            self.heartbeat._fence(connection)

    def test_an_engine_that_was_dismissed_exits(self):
        self.assertTrue(engines.dismiss(self.ctx, self.seen))
        self.assertRaises(Killed, self.commit_after_a_pause)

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
        self.clock = self.patch('heat.engine.recovery.roster.time').monotonic
        self.answers = self.patch('heat.common.service_utils.engine_alive',
                                  return_value=False)
        engines.add(self.ctx, 'engine', 'host')
        self.roster = roster.Roster()

    def gone_after_looks_at(self, *seconds):
        for self.clock.return_value in seconds:
            self.roster.refresh(self.ctx)
        return self.roster.gone - {'nobody'}

    def test_silent_engines_have_gone_after_the_timeout(self):
        self.roster.watch(['older'])
        self.assertEqual(set(), self.gone_after_looks_at(*range(0, 31, 5)))
        self.assertEqual({'engine', 'older'}, self.gone_after_looks_at(31))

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
                      oslo_messaging.RemoteError('DBConnectionError')):
            self.assertTrue(outages.caused(error))
        for error in (ValueError(), db_exception.DBDuplicateEntry(),
                      oslo_messaging.RemoteError('KeyError')):
            self.assertFalse(outages.caused(error))
