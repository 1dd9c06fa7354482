# SPDX-License-Identifier: Apache-2.0

import datetime
from unittest import mock

from oslo_config import cfg
from oslo_db import exception as db_exception
from oslo_utils import timeutils
import sqlalchemy

from heat.common import context
from heat.common import exception
from heat.db import api as db_api
from heat.db.software import rollouts as db_rollouts
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.convergence import pace
from heat.engine.fleet import rollouts
from heat.engine.fleet import runner
from heat.engine.software import explain
from heat.engine.software import runs
from heat.engine.software import signals
from heat.tests.deployments import base
from heat.tests.deployments import running
from heat.tests import utils


class RolloutTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        running.in_foreground(self)
        self.admin = context.get_admin_context()
        self.rollouts, = [each for each in self.engine.namespaces
                          if isinstance(each, rollouts.Endpoint)]
        self.make_server()
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {name: {'type': 'OS::Heat::DeployedServer'}
                          for name in 'abcd'}})
        stack.create()
        self.servers = [stack[name].resource_id for name in 'abcd']
        self.config_id = self.make_config()
        self.clock = self.patchobject(timeutils, 'utcnow',
                                      return_value=timeutils.utcnow())

    def start(self, **fields):
        self.ours = self.rollouts.create_rollout(self.ctx, {
            'config_id': self.config_id, 'servers': self.servers,
            **fields})['id']

    def tick(self, **later):
        self.clock.return_value += datetime.timedelta(**later)
        # Under load, one turn may not be long enough.
        for _ in range(3):
            runner.Rollouts()(self.admin)
        runner.prune(self.admin)

    def runs(self):
        return db_runs.history(self.ctx, 100, rollout_id=self.ours)[::-1]

    def assertStates(self, states):
        self.assertEqual(states.split(), [run.state for run in self.runs()])

    def answer(self, *positions, **details):
        for position in positions:
            signals.signal(self.ctx, self.runs()[position].deployment_id,
                           {'details': details}, 'server')

    def shown(self):
        return self.rollouts.show_rollout(self.ctx, self.ours)

    def test_it_waits_for_room_in_the_quotas(self):
        cfg.CONF.set_override('max_software_deployments_per_tenant', 2)
        others = [self.make_deployment(config_id=self.config_id)
                  for _ in range(2)]
        self.start()
        self.tick()
        self.assertStates('QUEUED QUEUED QUEUED QUEUED')
        self.assertEqual('WAITING_FOR_QUOTA', self.shown()['code'])
        for other in others:
            self.engine.delete_software_deployment(self.ctx, other['id'])
        self.tick(seconds=5)
        self.assertStates('PUBLISHED PUBLISHED QUEUED QUEUED')
        for pair in ((0, 1), (2, 3)):
            self.answer(*pair)
            self.tick()
        self.assertEqual(('COMPLETE', None),
                         (self.shown()['status'], self.shown()['code']))
        self.assertEqual((1, 0), (db_runs.count(self.ctx, db_runs.Config),
                                  db_runs.count(self.ctx, db_runs.Deployment)))

    def test_kept_runs_do_not_wait_for_room_that_will_not_come(self):
        cfg.CONF.set_override('max_software_deployments_per_tenant', 3)
        self.start(keep=True)
        self.tick()
        self.answer(0, 1, 2)
        self.tick()
        self.assertStates('SUCCEEDED SUCCEEDED SUCCEEDED FAILED')
        self.assertEqual(3, db_runs.count(self.ctx, db_runs.Deployment))

    def test_waiting_runs_cost_one_query_a_turn(self):
        self.start(max_parallel=2)
        self.tick()
        statements = []

        def note(connection, cursor, statement, *rest):
            if statement not in ('BEGIN', 'SELECT 1'):
                statements.append(statement)
        listener = db_api.get_engine(), 'before_cursor_execute', note
        sqlalchemy.event.listen(*listener)
        self.addCleanup(sqlalchemy.event.remove, *listener)
        self.clock.return_value += datetime.timedelta(minutes=1)
        runner.Rollouts()(self.admin)
        self.assertEqual(1, len(statements), statements)

    def test_runs_start_no_faster_than_the_pace_allows(self):
        allowances = [2, 0, 1]
        self.patchobject(pace, 'take', side_effect=lambda cnxt, wanted: min(
            wanted, allowances.pop()))
        self.start()
        for expected in ('PUBLISHED QUEUED QUEUED QUEUED',
                         'PUBLISHED QUEUED QUEUED QUEUED',
                         'PUBLISHED PUBLISHED PUBLISHED QUEUED'):
            self.tick(seconds=1)
            self.assertStates(expected)

    def test_a_refusal_in_a_batch_fails_only_its_own_run(self):
        self.make_deployment(server_id=self.servers[2],
                             config_id=self.make_config(config='x' * 5000))
        cfg.CONF.set_override('max_deployment_bytes_per_server', 5000)
        self.start()
        self.tick()
        self.assertStates('PUBLISHED PUBLISHED FAILED PUBLISHED')
        self.assertEqual('REFUSED', self.runs()[2].code)

    def test_an_error_that_will_not_pass_fails_its_run(self):
        self.patchobject(runs, 'start_all', side_effect=KeyError('x'))
        self.start(servers=self.servers[:2])
        self.tick()
        self.assertStates('FAILED FAILED')

    def poll(self, position):
        runs.serve(self.ctx, db_servers.get(
            self.ctx, self.ctx.project_id, self.servers[position]), {})

    def overrun(self):
        self.start(max_parallel=1, max_errors='100%', timeout=9)
        self.tick()
        self.poll(0)
        self.clock.return_value += datetime.timedelta(seconds=10)
        running.apply_deadlines(self)
        self.tick()
        self.assertStates('TIMED_OUT QUEUED QUEUED QUEUED')
        self.assertEqual('WAITING_FOR_SCRIPTS', self.shown()['code'])

    def test_a_script_keeps_its_place_until_its_late_result(self):
        self.overrun()
        self.answer(0)
        self.tick()
        self.assertStates('SUCCEEDED PUBLISHED QUEUED QUEUED')
        self.assertEqual(1, db_runs.count(self.ctx, db_runs.Deployment))

    def test_a_script_keeps_its_place_until_its_server_polls(self):
        self.overrun()
        self.poll(0)
        self.tick(seconds=5)
        self.assertStates('TIMED_OUT PUBLISHED QUEUED QUEUED')
        self.assertEqual(1, db_runs.count(self.ctx, db_runs.Deployment))

    def test_a_script_that_never_ends_stops_the_rollout(self):
        self.overrun()
        self.tick(minutes=61)
        self.assertEqual(('FAILED', 'SCRIPTS_STILL_RUNNING'),
                         (self.shown()['status'], self.shown()['code']))
        self.tick(days=31)
        self.assertEqual(0, db_runs.count(self.ctx, db_runs.Deployment))

    def test_a_key_starts_afresh_once_its_rollout_is_pruned(self):
        for _round in range(2):
            self.start(request_key='nightly', canary=1)
            self.tick()
            self.assertStates('PUBLISHED QUEUED QUEUED QUEUED')
            self.answer(0, deploy_status_code=1)
            self.tick()
            self.tick(days=31)

    def meddle_before_a_start(self, action):
        real, actions = runs.start_all, [action]

        def start(*arguments, **options):
            while actions:
                actions.pop()()
            return real(*arguments, **options)
        self.patchobject(runs, 'start_all', side_effect=start)

    def test_a_step_that_dies_is_taken_again(self):
        self.start(max_parallel=2)
        self.tick()
        self.answer(0)
        self.meddle_before_a_start(
            mock.Mock(side_effect=db_exception.DBConnectionError))
        self.tick()
        self.assertStates('SUCCEEDED PUBLISHED QUEUED QUEUED')
        self.tick(seconds=5)
        self.assertStates('SUCCEEDED PUBLISHED PUBLISHED QUEUED')

    def test_overlapping_steps_keep_to_the_window(self):
        self.start(max_parallel=2)
        self.meddle_before_a_start(lambda: runner.step(self.admin, self.ours))
        self.tick()
        self.assertStates('PUBLISHED PUBLISHED QUEUED QUEUED')
        self.assertEqual([2, 2, 1, 1],
                         [len(run.transitions) for run in self.runs()])

    def test_a_cancel_that_overtakes_a_step_wins(self):
        self.start()
        self.meddle_before_a_start(
            lambda: self.rollouts.cancel_rollout(self.ctx, self.ours))
        self.tick()
        self.assertStates('CANCELLED CANCELLED CANCELLED CANCELLED')
        self.assertEqual('CANCELLED', self.shown()['status'])
        self.assertEqual(0, db_runs.count(self.ctx, db_runs.Deployment))

    def test_an_unknown_server_fails_and_stops_nothing(self):
        self.start(servers=[self.servers[0], 'gone', self.servers[1]],
                   allow_unknown=True)
        self.tick()
        self.assertStates('PUBLISHED FAILED PUBLISHED')
        self.assertEqual('IN_PROGRESS', self.shown()['status'])

    def test_what_is_kept_and_for_how_long(self):
        cfg.CONF.set_override('run_output_bytes', 3)
        self.start(servers=self.servers[:1])
        self.tick()
        self.answer(0, deploy_stdout='abcdef', deploy_status_code=1)
        for minutes, kept in ((0, 'abcdef'), (59, 'abcdef'), (2, 'def')):
            self.tick(minutes=minutes)
            shown = explain.format_run_in_full(
                self.ctx, db_runs.get(self.ctx, self.runs()[0].id))
            self.assertEqual(kept, shown['output_values']['deploy_stdout'])

        first = self.ours
        self.ours = self.rollouts.retry_rollout(self.ctx, first, {})['id']
        self.tick()
        self.answer(0)
        self.tick()
        self.assertEqual([None, None], [db_rollouts.work(self.ctx, each)
                                        for each in (first, self.ours)])
        self.assertEqual(0, db_runs.prune(self.admin, timeutils.utcnow(), 9))
        self.tick(days=31)
        self.assertEqual([], self.rollouts.list_rollouts(self.ctx, 9))
        self.assertEqual(2, db_runs.prune(self.admin, timeutils.utcnow(), 9))

    def test_the_quota_of_rollouts(self):
        cfg.CONF.set_override('max_software_rollouts_per_tenant', 1)
        self.start()
        self.assertRefused(exception.RequestLimitExceeded, self.start)
        self.rollouts.cancel_rollout(self.ctx, self.ours)
        self.start()

    def test_a_request_with_no_key_starts_one_rollout(self):
        self.lose_answer(db_rollouts, 'create')
        self.start()
        self.assertEqual(len(self.servers),
                         len(db_runs.history(self.ctx, 100)))
