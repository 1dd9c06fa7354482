# SPDX-License-Identifier: Apache-2.0

"""Taking up the traversals of engines that have died."""

from unittest import mock

from oslo_config import cfg
from oslo_db import exception as db_exception

from heat.common import exception
from heat.db import api as db_api
from heat.db.software import engines
from heat.db.software import recoveries
from heat.engine import check_resource
from heat.engine.convergence import heartbeat
from heat.engine.convergence import pace
from heat.engine.convergence import recovery
from heat.engine.convergence import steps
from heat.engine import stack as parser
from heat.engine import template
from heat.tests.deployments import base
from heat.tests.deployments import test_steps


class RecoveryTest(test_steps.TraversalTest):
    def look(self, seconds=0):
        known = heartbeat.Roster()
        known.refresh(self.ctx)
        return recovery.Rescue(
            self.stack.id, self.row().current_traversal, known,
            mock.Mock(seen_for=lambda thing: seconds), self.service).run()

    def recover(self, seconds=0):
        for engine in engines.get_all(self.ctx):
            engines.dismiss(self.ctx, engine)
        self.new_engine()
        self.look(seconds)
        self.work()

    def die_in_handler(self, **options):
        self.in_handler = self.die
        self.create(**options)
        self.work()
        self.in_handler = lambda rsrc: None

    def die_at(self, owner, name):
        with mock.patch.object(owner, name, self.die):
            self.create()
            self.work()

    def test_an_action_under_way_is_resumed(self):
        self.die_in_handler()
        self.recover()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', False), ('a', True), ('b', False)], self.calls)
        record, = recoveries.latest(self.ctx, 10)
        self.assertEqual('RESUMED', record.outcome)

    def test_what_an_older_heat_left_is_resumed(self):
        self.service.engine_id = 'older'
        with mock.patch.object(heartbeat, 'this_engine', lambda: None):
            self.die_in_handler()
        self.patchobject(heartbeat.Roster, 'gone', new={'older', 'nobody'})
        self.recover()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', False), ('a', True), ('b', False)], self.calls)

    def test_a_live_engine_keeps_its_work(self):
        self.die_in_handler()
        self.new_engine()
        self.look(seconds=1000)
        self.assertEqual([], self.queue)

    def test_leaves_that_wait_for_a_live_starter_need_no_second_look(self):
        self.die_at(pace, 'paced')
        self.assertTrue(self.look(seconds=1000))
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
        self.stack.converge_stack(template.Template(test_steps.CHAIN))
        with mock.patch.object(parser.Stack, 'converge_stack', self.die):
            self.assertRaises(test_steps.Killed, self.stack.mark_failed,
                              'No room')
        self.queue.clear()
        self.recover(seconds=40)
        self.assertEnds('UPDATE_FAILED', 'No room')

    def test_a_write_whose_answer_is_lost_is_not_made_twice(self):
        write = db_api.sync_point_create_all.__wrapped__
        errors = [db_exception.DBConnectionError()]

        def lose_the_first_answer(cnxt, rows):
            write(cnxt, rows)
            if errors:
                raise errors.pop()
        self.patchobject(db_api, 'sync_point_create_all',
                         new=db_api.retry_on_db_error(lose_the_first_answer))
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
        self.stack.converge_stack(template.Template(test_steps.CHAIN))
        with mock.patch.object(steps.Step, 'release', self.die):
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
        self.sign_in.side_effect = exception.AuthorizationFailure()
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


class StopTest(base.EngineTest):
    def test_an_engine_answers_until_its_work_has_ended(self):
        parts = mock.Mock()
        for name in ('worker_service', '_rpc_server', 'listener', 'heartbeat'):
            setattr(self.engine, name, getattr(parts, name))
        self.engine.stop()
        self.assertEqual(
            ['worker_service', '_rpc_server', 'listener', 'heartbeat'],
            [name.removesuffix('.stop') for name, _args, _kwargs
             in parts.mock_calls if name.endswith('.stop')])
