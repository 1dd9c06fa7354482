# SPDX-License-Identifier: Apache-2.0

import json

from heat.common import exception
from heat.db import api as db_api
from heat.db.deployments import migration
from heat.db.deployments import servers
from heat.engine.deployments import service
from heat.engine.deployments import startup
from heat.tests.deployments import runs


class UpgradeTest(runs.RunsTest):
    def store_as_older_heat(self, notes=None, **fields):
        config = db_api.software_config_create(self.ctx, {
            'tenant': self.ctx.project_id, 'config': {
                'config': '', 'inputs': [], 'outputs': [], 'options': {},
                'runs': {self.uuid: notes or {}}}})
        db_api.software_deployment_create(self.ctx, {
            'id': self.uuid, 'tenant': self.ctx.project_id, 'action': 'CREATE',
            'server_id': self.server.resource_id, 'config_id': config.id,
            **fields})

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
            startup.prepare()
            shown = self.show()
            self.assertEqual((state, status, reason), (
                shown['run_state'], shown['status'], shown['status_reason']))
        self.assertEqual(5, len(self.history()))

    def test_a_run_that_was_out_keeps_its_limit(self):
        self.store_as_older_heat({'timeout': 600}, status='IN_PROGRESS')
        startup.prepare()
        self.pass_time(601)
        runs.apply_deadlines(self)
        self.assertEqual([('TIMED_OUT', 'TIMEOUT')], self.history())

    def test_a_result_that_an_older_heat_took_ends_our_run(self):
        run = self.start()
        db_api.software_deployment_update(self.ctx, self.uuid, {
            'status': 'COMPLETE', 'status_reason': 'Outputs received'})
        startup.prepare()
        self.assertEqual([('SUCCEEDED', 'SIGNAL')], self.history())
        self.assertEqual(run.id, self.show()['run_id'])

    def test_a_run_that_an_older_heat_started_replaces_ours(self):
        run = self.start()
        db_api.software_deployment_update(self.ctx, self.uuid,
                                          {'config_id': self.make_config()})
        self.assertNotEqual(run.id, self.show()['run_id'])
        self.assertCountEqual(['SUPERSEDED', 'PUBLISHED'],
                              [state for state, _code in self.history()])

    def test_a_run_that_was_deferred_is_still_owed(self):
        row = db_api.resource_create(self.ctx, {
            'stack_id': self.stack.id, 'name': 'run', 'action': 'CREATE',
            'status': 'COMPLETE'})
        db_api.resource_data_set(self.ctx, row.id, 'owed_run', json.dumps(
            {'version': 1, 'action': 'CREATE', 'deferred': True}))
        startup.prepare()
        startup.prepare()
        self.assertEqual([('DEFERRED', 'HELD')], self.history())
        self.assertEqual('CREATE',
                         service.record(self.ctx, row.uuid).deferred.action)

    def test_a_server_is_registered_with_its_last_poll(self):
        servers.delete(self.ctx, self.server_record().row)
        self.server.data_set('polls', json.dumps({'last_at': 86400}))
        startup.prepare()
        self.assertEqual('1970-01-02 00:00:00',
                         str(self.server_record().row.last_poll_at))

    def test_an_engine_does_not_start_without_the_tables(self):
        self.patchobject(migration, 'check',
                         side_effect=exception.Error('no tables'))
        self.assertRaises(exception.Error, self.engine.start)
        self.assertIsNone(self.engine.supervisor)
