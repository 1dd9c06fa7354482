# SPDX-License-Identifier: Apache-2.0

import argparse
import io
import json
from unittest import mock

import fixtures
from oslo_config import cfg

from heat.cmd import manage
from heat.common import context
from heat.common import crypt
from heat.common import outages
from heat.common import service_utils
from heat.db import api as db_api
from heat.db.software import migration
from heat.db.software import runs as db_runs
from heat.db.software import servers
from heat.engine.software import upgrade
from heat.tests.deployments import running


class OlderDataTest(running.RunsTest):
    def migrate(self):
        self.assertTrue(upgrade.migrate(context.get_admin_context())[1])

    def store_as_older_heat(self, notes=None, **fields):
        config = db_api.software_config_create(self.ctx, {
            'tenant': self.ctx.project_id, 'config': {
                'config': '', 'inputs': [], 'outputs': [], 'options': {},
                'runs': {self.uuid: notes or {}}}})
        db_api.software_deployment_create(self.ctx, {
            'id': self.uuid, 'tenant': self.ctx.project_id, 'action': 'CREATE',
            'server_id': self.server.resource_id, 'config_id': config.id,
            **fields})


class UpgradeTest(OlderDataTest):
    def test_each_ending_is_taken_in_once(self):
        failed = {'deploy_status_code': 1}
        for status, reason, outputs, state in (
                ('IN_PROGRESS', 'Deploy data available', None, 'PUBLISHED'),
                ('COMPLETE', 'Outputs received', {}, 'SUCCEEDED'),
                ('FAILED', 'deploy_status_code : 1', failed, 'FAILED'),
                ('FAILED', 'Deployment cancelled.', failed, 'CANCELLED'),
                ('FAILED', 'Deployment timed out (timeout: 5 s).', None,
                 'TIMED_OUT')):
            self.uuid = state
            self.store_as_older_heat(status=status, status_reason=reason,
                                     output_values=outputs)
            self.migrate()
            shown = self.show()
            self.assertEqual((state, status, reason), (
                shown['run_state'], shown['status'], shown['status_reason']))
        self.assertEqual(5, len(self.history()))

    def test_a_run_that_was_out_keeps_its_limit(self):
        self.store_as_older_heat({'timeout': 600}, status='IN_PROGRESS')
        self.migrate()
        self.pass_time(601)
        running.apply_deadlines(self)
        self.assertEqual([('TIMED_OUT', 'TIMEOUT')], self.history())

    def test_a_result_that_an_older_heat_took_ends_our_run(self):
        run = self.start()
        db_api.software_deployment_update(self.ctx, self.uuid, {
            'status': 'COMPLETE', 'status_reason': 'Outputs received'})
        self.migrate()
        self.assertEqual([('SUCCEEDED', 'SIGNAL')], self.history())
        self.assertEqual(run.id, self.show()['run_id'])

    def test_a_run_that_an_older_heat_started_replaces_ours(self):
        run = self.start()
        db_api.software_deployment_update(self.ctx, self.uuid,
                                          {'config_id': self.make_config()})
        self.migrate()
        self.assertNotEqual(run.id, self.show()['run_id'])
        self.assertCountEqual(['SUPERSEDED', 'PUBLISHED'],
                              [state for state, _code in self.history()])

    def test_a_run_that_was_deferred_is_still_owed(self):
        row = db_api.resource_create(self.ctx, {
            'stack_id': self.stack.id, 'name': 'run', 'action': 'CREATE',
            'status': 'COMPLETE'})
        db_api.resource_data_set(self.ctx, row.id, 'owed_run', json.dumps(
            {'version': 1, 'action': 'CREATE', 'deferred': True}))
        self.migrate()
        self.migrate()
        self.assertEqual([('DEFERRED', 'HELD')], self.history())
        self.assertEqual('CREATE',
                         db_runs.record(self.ctx, row.uuid).deferred.action)

    def test_a_server_is_registered_with_its_last_poll(self):
        servers.delete(self.ctx, self.server_record().row)
        self.server.data_set('polls', json.dumps({'last_at': 86400}))
        self.migrate()
        self.assertEqual('1970-01-02 00:00:00',
                         str(self.server_record().row.last_poll_at))


class CommandTest(OlderDataTest):
    """Five deployments that stock Heat has made."""

    def setUp(self):
        super().setUp()
        cfg.CONF.set_override('auth_encryption_key', 'k' * 32)
        self.said = io.StringIO()
        for name in ('stdout', 'stderr'):
            self.useFixture(fixtures.MonkeyPatch(f'sys.{name}', self.said))
        for self.uuid in 'abcde':
            self.store_as_older_heat(status='IN_PROGRESS')

    def status(self, *arguments):
        parser = argparse.ArgumentParser()
        manage.add_command_parsers(parser.add_subparsers())
        command = parser.parse_args(arguments)
        with mock.patch.dict(vars(cfg.CONF), command=command):
            try:
                command.func()
            except SystemExit as stop:
                return stop.code
        return 0

    def db_sync(self):
        self.patchobject(manage, 'db_migration')
        self.patchobject(migration, 'db_sync')
        return self.status('db_sync')

    def older_engine(self):
        return db_api.service_create(self.ctx, {
            'engine_id': 'older', 'host': 'host', 'hostname': 'host',
            'binary': 'heat-engine', 'topic': 'engine', 'report_interval': 60})

    def test_it_is_repeated_in_batches_until_it_exits_with_0(self):
        self.assertEqual(
            [(1, 2), (1, 4), (0, 5), (0, 5)],
            [(self.status('online_data_migrations', '--max-count', '2'),
              len(self.history())) for _batch in range(4)])

    def test_an_item_that_fails_stops_no_other_and_is_left(self):
        run_of = upgrade.run_of
        with mock.patch.object(upgrade, 'run_of', lambda cnxt, row: (
                1 / 0 if row.id == 'b' else run_of(cnxt, row))), \
                mock.patch.object(outages, 'LOG') as log:
            self.assertEqual(1, self.status('online_data_migrations'))
        self.assertIn('deployment b', str(log.mock_calls))
        self.assertEqual(4, len(self.history()))
        self.assertEqual(0, self.status('online_data_migrations'))
        self.assertEqual(5, len(self.history()))

    def test_nothing_is_taken_in_while_an_older_engine_runs(self):
        self.older_engine()
        self.assertEqual((2, 0, []), (self.status('online_data_migrations'),
                                      self.db_sync(), self.history()))
        self.assertEqual(2, self.said.getvalue().count('older engine'))
        self.pass_time(600)
        self.assertEqual(0, self.status('online_data_migrations'))

    def test_nothing_is_encrypted_with_the_default_key(self):
        # An option goes on saying that it was overridden, once it has been.
        fresh = cfg.ConfigOpts()
        fresh.register_opts(crypt.auth_opts)
        self.enterContext(mock.patch.dict(vars(cfg.CONF),
                                          get_location=fresh.get_location))
        self.assertEqual((2, []), (self.status('online_data_migrations'),
                                   self.history()))
        self.assertIn('auth_encryption_key', self.said.getvalue())

    def test_after_db_sync_an_engine_scans_nothing(self):
        self.assertEqual((0, 5), (self.db_sync(), len(self.history())))
        scan = self.patchobject(db_runs, 'mismatched')
        upgrade.before_serving()
        scan.assert_not_called()

    def test_an_engine_waits_for_older_ones_and_takes_in_their_data(self):
        self.older_engine()
        self.db_sync()
        self.patchobject(service_utils, 'engine_alive',
                         side_effect=[True, True, False])
        self.uuid = 'f'

        def meanwhile(seconds):
            self.assertEqual(5, len(self.history()))
            self.store_as_older_heat(status='IN_PROGRESS')
        self.patchobject(upgrade, 'time').sleep = meanwhile
        upgrade.before_serving()
        self.assertEqual(6, len(self.history()))
