# SPDX-License-Identifier: Apache-2.0

import dataclasses

from oslo_config import cfg
from oslo_db import exception as db_exception
import sqlalchemy

from heat.common import exception
from heat.db import api as db_api
from heat.db import resource_metadata
from heat.db.software import runs as db_runs
from heat.engine.software import holds
from heat.engine.software import quotas
from heat.engine.software.rules import outcome
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import signals
from heat.tests.deployments import base
from heat.tests.deployments import running
from heat.tests import utils

Code = states.Code


class StartTest(running.RunsTest):
    def configs(self):
        return [row.id for row in db_api.software_config_get_all(self.ctx)]

    def test_a_new_run_takes_the_place_of_one_that_is_out(self):
        self.start()
        run = self.start()
        self.assertEqual([run.config_id], self.published(self.server))
        self.assertEqual([('SUPERSEDED', 'NEWER_RUN'), ('PUBLISHED', None)],
                         self.history())
        self.assertEqual((run.id, 'PUBLISHED'),
                         (self.show()['run_id'], self.show()['run_state']))

    def test_a_failure_while_publishing_stores_nothing(self):
        self.patchobject(resource_metadata, 'write', side_effect=OSError)
        self.assertRaises(OSError, self.start)
        self.assertEqual(([], []), (self.history(), self.configs()))
        self.assertEqual([], db_api.software_deployment_get_all(self.ctx))
        self.assertNotIn('PUBLISHED', self.LOG.output)

    def test_a_list_that_would_be_too_large_keeps_the_run_before(self):
        cfg.CONF.set_override('max_deployment_bytes_per_server', 5000)
        run = self.start()
        self.assertRaises(exception.ServerListTooLarge, self.start, 'x' * 5000)
        self.assertEqual([('PUBLISHED', None)], self.history())
        self.assertEqual([run.config_id], self.configs())
        self.assertEqual([run.config_id], self.published(self.server))

    def test_each_transition_logs_one_line(self):
        run = self.start()
        self.serve()
        self.serve()
        self.signal()
        self.signal()
        lines = [line for line in self.LOG.output.splitlines()
                 if run.id in line]
        self.assertEqual(3, len(lines), lines)
        for line, state in zip(lines, ('PUBLISHED', 'SERVED', 'SUCCEEDED')):
            self.assertIn(self.server.resource_id, line)
            self.assertIn(f'-> {state}', line)


class QuotaTest(base.EngineTest):
    def test_few_checks_count_and_the_limit_is_still_exact(self):
        made, counts = [], []

        def count(cnxt):
            counts.append(len(made))
            return len(made)
        while len(made) < 5000 and quotas.room(self.ctx, count, 4096):
            made.append(None)
        self.assertEqual(4096, len(made))
        self.assertLess(len(counts), 400)


class SignalTest(running.RunsTest):
    def setUp(self):
        super().setUp()
        self.start()

    def cancel(self):
        """Cancel in the way that clients do."""
        return self.update_deployment({'id': self.uuid}, status='FAILED',
                                      status_reason='Deployment cancelled.')

    def test_a_signal_that_read_too_early_loses(self):
        early = db_runs.record(self.ctx, self.uuid)
        self.signal(deploy_status_code=1)
        read, stale = db_runs.record, [early]

        def read_early_once(cnxt, deployment_id):
            if not stale:
                return read(cnxt, deployment_id)
            cnxt.session.add_all([early.deployment, *early.runs])
            return stale.pop()
        self.patchobject(db_runs, 'record', side_effect=read_early_once)
        self.assertRaises(exception.SignalRefused, self.signal, out='late')
        self.assertEqual([('FAILED', 'SIGNAL')], self.history())
        self.assertNotIn('out', self.show()['output_values'])

    def test_a_sender_is_admitted_again_after_a_lost_race(self):
        def admit(record, verdicts=iter([None, exception.Forbidden()])):
            if refusal := next(verdicts):
                raise refusal
        self.patchobject(outcome, 'judge',
                         side_effect=sqlalchemy.orm.exc.StaleDataError)
        self.assertRaises(exception.Forbidden, signals.signal, self.ctx,
                          self.uuid, {'details': {}}, 'server', admit)
        self.assertEqual([('PUBLISHED', None)], self.history())

    def test_a_repeat_is_harmless(self):
        self.assertIn('succeeded', self.signal(out='done'))
        self.assertIsNone(self.signal(out='done'))

    def test_an_omitted_output_is_cleared(self):
        self.signal(out='first')
        self.start()
        self.signal()
        self.assertNotIn('out', self.show()['output_values'])

    def test_cancelling_keeps_a_result(self):
        self.signal(out='done')
        self.assertEqual('COMPLETE', self.cancel()['status'])

    def test_cancelling_ends_a_waiting_run_and_withdraws_it(self):
        self.cancel()
        self.assertRaises(exception.SignalRefused, self.signal)
        self.assertEqual('FAILED', self.show()['status'])
        self.assertEqual([], self.published(self.server))

    def test_a_held_server_may_report_a_run_that_was_given_up(self):
        self.target = dataclasses.replace(self.target, stack_id=self.stack.id)
        self.start()
        self.cancel()
        runs.defer(self.ctx, self.target, 'CREATE', Code.HELD)
        self.signal(out='late')
        self.assertIn(('SUCCEEDED', 'LATE_SIGNAL'), self.history())
        self.assertEqual('late', self.show()['output_values']['out'])


class ServeTest(running.RunsTest):
    def test_an_expired_run_is_not_served(self):
        self.start(delivery_timeout=60)
        self.pass_time(61)
        self.assertEqual([], self.serve())
        self.assertEqual([('TIMED_OUT', 'DELIVERY_TIMEOUT')], self.history())

    def test_nor_after_a_database_error(self):
        self.start(delivery_timeout=60)
        self.pass_time(61)
        write = resource_metadata.write
        broken = self.patchobject(resource_metadata, 'write',
                                  side_effect=db_exception.DBError)
        self.assertRaises(db_exception.DBError, self.serve)
        broken.side_effect = write
        self.assertEqual([], self.serve())


class ReadTest(running.RunsTest):
    def test_reading_writes_nothing_even_past_a_deadline(self):
        self.start(timeout=60)
        self.pass_time(61)
        verbs = set()

        def note(connection, cursor, statement, *args):
            verbs.add(statement.split()[0])
        listener = db_api.get_engine(), 'before_cursor_execute', note
        sqlalchemy.event.listen(*listener)
        self.addCleanup(sqlalchemy.event.remove, *listener)
        self.show()
        self.engine.list_software_deployments(self.ctx, None)
        self.engine.metadata_software_deployments(self.ctx,
                                                  self.server.resource_id)
        self.assertEqual({'SELECT'}, verbs - {'BEGIN'})

    def test_a_list_survives_rows_that_vanish(self):
        self.start()
        kept = self.make_deployment()
        page = db_runs.records(self.ctx, {}, None, None)
        self.patchobject(db_runs, 'records', return_value=page)
        self.engine.delete_software_deployment(self.ctx, self.uuid)
        self.assertIn(kept,
                      self.engine.list_software_deployments(self.ctx, None))

    def test_a_list_survives_a_row_that_has_yet_to_be_taken_in(self):
        db_api.software_deployment_create(self.ctx, {
            'tenant': self.ctx.project_id, 'server_id': 'a-server',
            'config_id': self.make_config()})
        self.assertIn(self.make_deployment(),
                      self.engine.list_software_deployments(self.ctx, None))


class EndTest(running.RunsTest):
    def test_the_history_outlives_a_deployment(self):
        self.start()
        self.engine.delete_software_deployment(self.ctx, self.uuid)
        self.assertEqual([('CANCELLED', 'DEPLOYMENT_DELETED')], self.history())
        self.assertEqual([], self.published(self.server))

    def test_deleting_a_server_ends_its_runs(self):
        self.start()
        self.stack.delete()
        self.assertEqual([('CANCELLED', 'SERVER_DELETED')], self.history())


class HeldServersTest(base.EngineTest):
    scenarios = [('plain', {'encrypted': False}),
                 ('encrypted', {'encrypted': True})]

    def test_only_its_own_project_holds_a_server(self):
        cfg.CONF.set_override('encrypt_parameters_and_properties',
                              self.encrypted)
        ids = [self.make_server(no_new_deployments=value).resource_id
               for value in ('true', 'false', None)]
        self.assertEqual({ids[0]}, holds.held_servers(self.ctx, ids + [None]))
        self.assertEqual(set(), holds.held_servers(
            utils.dummy_context(tenant_id='another'), ids))
        self.assertRefused(exception.ServerHeld, self.make_deployment,
                           server_id=ids[0])
