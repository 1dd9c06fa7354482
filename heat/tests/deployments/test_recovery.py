# SPDX-License-Identifier: Apache-2.0

"""Traversals with a queue in place of the broker, and engines that die."""

import contextlib
from unittest import mock

from oslo_config import cfg
from oslo_db import exception as db_exception
import oslo_messaging
from oslo_utils import timeutils

from heat.common import exception
from heat.common import outages
from heat.db import api as db_api
from heat.db import engines
from heat.db import recoveries
from heat.engine import check_resource
from heat.engine.recovery import downtime
from heat.engine.recovery import heartbeat
from heat.engine.recovery import rescue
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


class RecoveryTest(common.HeatTestCase):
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
        self.stored = self.patchobject(parser.Stack, 'stored_context',
                                       return_value=self.ctx)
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

    def look(self, seconds=0):
        known = roster.Roster()
        known.refresh(self.ctx)
        rescue.Rescue(self.stack.id, self.row().current_traversal, known,
                      mock.Mock(seen_for=lambda thing: seconds),
                      self.service).run()

    def recover(self, seconds=0):
        for engine in engines.get_all(self.ctx):
            engines.dismiss(self.ctx, engine)
        self.new_engine()
        self.look(seconds)
        self.work()

    def row(self):
        return db_api.stack_get(self.ctx, self.stack.id)

    def assertEnds(self, state, reason=''):
        row = self.row()
        self.assertEqual(state, f'{row.action}_{row.status}',
                         row.status_reason)
        self.assertRegex(row.status_reason, reason or '.')

    def die_in_handler(self, **options):
        self.in_handler = self.die
        self.create(**options)
        self.work()
        self.in_handler = lambda rsrc: None

    def die_at(self, owner, name):
        with mock.patch.object(owner, name, self.die):
            self.create()
            self.work()

    def test_a_node_that_is_sent_twice_is_worked_on_once(self):
        self.send = lambda message: self.queue.extend([message, message])
        self.create()
        self.work()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', False), ('b', False)], self.calls)

    def test_an_action_under_way_is_resumed(self):
        self.die_in_handler()
        self.recover()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', False), ('a', True), ('b', False)], self.calls)
        record, = recoveries.latest(self.ctx, 10)
        self.assertEqual('RESUMED', record.outcome)

    def test_what_an_older_heat_left_is_resumed(self):
        self.service.engine_id = 'older'
        with mock.patch.object(heartbeat, 'recoverable_engine', lambda: None):
            self.die_in_handler()
        self.patchobject(roster.Roster, 'gone', new={'older', 'nobody'})
        self.recover()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', False), ('a', True), ('b', False)], self.calls)

    def test_a_live_engine_keeps_its_work(self):
        self.die_in_handler()
        self.new_engine()
        self.look(seconds=1000)
        self.assertEqual([], self.queue)

    def test_an_action_that_has_ended_is_not_repeated(self):
        self.kind.needs_replace = lambda rsrc, after: True
        self.die_at(check_resource, 'propagate_check_resource')
        self.recover()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', False), ('b', False)], self.calls)

    def test_an_action_that_has_failed_is_not_repeated(self):
        self.in_handler = mock.Mock(side_effect=ValueError('No room'))
        self.die_at(parser.Stack, 'mark_failed')
        self.recover()
        self.assertEnds('CREATE_FAILED', 'No room')
        self.assertEqual([('a', False)], self.calls)

    def test_a_lost_message_is_sent_again_after_a_while(self):
        self.create()
        self.queue.clear()
        self.look()
        self.assertEqual([], self.queue)
        self.look(seconds=20)
        self.work()
        self.assertEnds('CREATE_COMPLETE')

    def test_an_engine_dies_before_the_graph_is_ready(self):
        self.die_at(db_api, 'resource_create')
        self.recover()
        self.assertEnds('CREATE_COMPLETE')

    def test_an_engine_dies_before_the_leaves_are_sent(self):
        self.die_at(self, 'send')
        self.recover()
        self.assertEnds('CREATE_COMPLETE')

    def test_an_engine_dies_after_the_last_resource(self):
        self.die_at(parser.Stack, 'mark_complete')
        self.recover(seconds=20)
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual(2, len(self.calls))

    def test_an_engine_dies_before_the_rollback(self):
        self.in_handler = mock.Mock(side_effect=ValueError('No room'))
        with mock.patch.object(parser.Stack, 'rollback', self.die):
            self.create(disable_rollback=False)
            self.work()
        self.recover(seconds=40)
        self.assertEnds('ROLLBACK_COMPLETE')

    def test_a_rollback_that_has_lost_its_template_deletes_nothing(self):
        self.create(disable_rollback=False)
        self.work()
        self.stack = parser.Stack.load(self.ctx, self.stack.id)
        self.stack.thread_group_mgr = self.service.thread_group_mgr
        self.stack.converge_stack(template.Template(CHAIN))
        with mock.patch.object(parser.Stack, 'converge_stack', self.die):
            self.assertRaises(Killed, self.stack.mark_failed, 'No room')
        self.queue.clear()
        self.recover(seconds=40)
        self.assertEnds('UPDATE_FAILED', 'No room')

    def test_a_write_whose_answer_is_lost_is_not_made_twice(self):
        write = db_api.sync_point_create.__wrapped__
        errors = [None, db_exception.DBConnectionError()]

        def lose_the_second_answer(cnxt, values):
            row = write(cnxt, values)
            if error := errors and errors.pop(0):
                raise error
            return row
        self.patchobject(db_api, 'sync_point_create',
                         new=db_api.retry_on_db_error(lose_the_second_answer))
        self.assertRaises(db_exception.DBConnectionError, self.create)
        self.look()
        self.work()
        self.assertEnds('CREATE_COMPLETE')

    def test_a_replacement_is_made_once(self):
        self.create()
        self.work()
        self.kind.needs_replace = lambda rsrc, after: rsrc.name == 'a'
        self.stack = parser.Stack.load(self.ctx, self.stack.id)
        self.stack.thread_group_mgr = self.service.thread_group_mgr
        self.stack.converge_stack(template.Template(CHAIN))
        with mock.patch('heat.engine.recovery.steps.Step.release', self.die):
            self.work()
        made = max(recoveries.resources(self.ctx, self.stack.id))
        self.recover()
        self.assertEnds('UPDATE_COMPLETE')
        self.assertEqual(made,
                         max(recoveries.resources(self.ctx, self.stack.id)))

    def test_what_is_not_resumable_fails(self):
        self.kind.resumable = False
        self.die_in_handler()
        self.recover()
        self.assertEnds('CREATE_FAILED', 'engine-0 on host .* resource "a"')
        self.assertEqual([('a', False)], self.calls)
        self.assertEqual(set(), db_api.engine_get_all_locked_by_stack(
            self.ctx, self.stack.id))

    def test_it_fails_without_credentials(self):
        self.die_in_handler(disable_rollback=False)
        self.stored.side_effect = exception.AuthorizationFailure()
        self.recover()
        self.assertEnds('CREATE_FAILED', 'engine-0 .* "a".* credentials')

    def test_the_timeout_is_kept(self):
        self.die_in_handler(timeout_mins=1)
        self.patchobject(parser.Stack, 'time_elapsed', return_value=61)
        self.recover()
        self.assertEnds('CREATE_FAILED', 'Timed out')

    def test_attempts_are_limited(self):
        cfg.CONF.set_override('max_attempts', 2, 'recovery')
        self.die_in_handler()
        self.in_handler = self.die
        for _attempt in range(3):
            self.recover()
        self.assertEnds('CREATE_FAILED', 'too often')
        self.assertEqual(3, len(self.calls))

    def test_an_outage_fails_nothing(self):
        self.in_handler = mock.Mock(
            side_effect=[db_exception.DBConnectionError(), None, None])
        self.create()
        self.assertRaises(db_exception.DBConnectionError, self.work)
        self.look()
        self.work()
        self.assertEnds('CREATE_COMPLETE')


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
