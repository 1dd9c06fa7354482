# SPDX-License-Identifier: Apache-2.0

import datetime

from alembic import autogenerate
from alembic import migration as alembic_migration
from oslo_utils import timeutils
import sqlalchemy

from heat.cmd import manage
from heat.common import exception
from heat.db import api as db_api
from heat.db.deployments import leases
from heat.db.deployments import migration
from heat.db.deployments import models
from heat.db.deployments import resources
from heat.db.deployments import runs
from heat.db.deployments import servers
from heat.tests import common
from heat.tests.deployments import base


class MigrationTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.database = sqlalchemy.create_engine('sqlite://')
        self.addCleanup(self.database.dispose)
        self.patchobject(db_api, 'get_engine', return_value=self.database)

    def execute(self, statement):
        with self.database.begin() as connection:
            result = connection.execute(sqlalchemy.text(statement))
            return result.all() if result.returns_rows else None

    def test_it_makes_what_the_models_describe(self):
        migration.db_sync()
        with self.database.connect() as connection:
            context = alembic_migration.MigrationContext.configure(
                connection, opts={'version_table': migration.VERSION_TABLE})
            self.assertEqual([], autogenerate.compare_metadata(
                context, models.Base.metadata))

    def test_it_can_be_repeated_and_leaves_heats_version_alone(self):
        self.execute('CREATE TABLE alembic_version (version_num TEXT)')
        self.execute("INSERT INTO alembic_version VALUES ('of Heat')")
        migration.db_sync()
        migration.db_sync()
        self.assertEqual([('of Heat',)],
                         self.execute('SELECT * FROM alembic_version'))

    def test_no_key_stops_an_older_heat_from_deleting(self):
        ours = models.Base.metadata.tables
        self.assertEqual([], [key for table in ours.values()
                              for key in table.foreign_keys
                              if key.column.table.name not in ours])

    def assertNeedsSync(self):
        error = self.assertRaises(exception.Error, migration.check)
        self.assertIn('heat-manage db_sync', str(error))

    def test_the_command_that_the_check_names_satisfies_it(self):
        self.assertNeedsSync()
        self.patchobject(manage, 'db_migration')
        self.patchobject(manage, 'CONF')
        manage.do_db_sync()
        migration.check()

    def test_a_column_may_be_extra_but_not_missing(self):
        migration.db_sync()
        self.execute('ALTER TABLE software_run ADD COLUMN newer TEXT')
        migration.check()
        self.execute('ALTER TABLE software_run DROP COLUMN refusal')
        self.assertNeedsSync()


class LeaseTest(base.EngineTest):
    def hold(self, engine_id, name='job'):
        return leases.hold(self.ctx, name, engine_id, 60)

    def test_it_is_one_engines_for_as_long_as_that_renews_it(self):
        for _ in range(3):
            self.assertEqual([True, False], [self.hold('a'), self.hold('b')])
            self.pass_time(40)
        self.assertTrue(self.hold('b', 'another job'))
        self.pass_time(40)
        self.assertEqual([True, False], [self.hold('b'), self.hold('a')])

    def test_only_its_holder_releases_it(self):
        self.hold('a')
        leases.release(self.ctx, 'job', 'b')
        self.assertFalse(self.hold('b'))
        leases.release(self.ctx, 'job', 'a')
        self.assertTrue(self.hold('b'))

    def test_of_two_that_read_together_one_wins(self):
        self.hold('dead')
        self.pass_time(61)
        expired = leases.get(self.ctx, 'job')
        self.assertTrue(self.hold('a'))
        self.patchobject(leases, 'get', side_effect=[expired, None])
        self.assertEqual([False, False], [self.hold('b'), self.hold('c')])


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


class LookupTest(base.EngineTest):
    def test_a_server_with_an_id_from_nova_is_found_without_a_scan(self):
        resource = self.make_server()
        resource.resource_id_set('from-nova')
        servers.register(self.ctx, self.ctx.project_id, 'from-nova',
                         resource.id)
        plans = []

        def explain(connection, cursor, statement, parameters, *rest):
            if 'nova_instance =' in statement:
                plans.extend(row[-1] for row in cursor.connection.execute(
                    f'EXPLAIN QUERY PLAN {statement}', parameters))
        listener = db_api.get_engine(), 'before_cursor_execute', explain
        sqlalchemy.event.listen(*listener)
        self.addCleanup(sqlalchemy.event.remove, *listener)

        for found in (
            db_api.resource_get_by_physical_resource_id(self.ctx, 'from-nova'),
            resources.with_physical_id(self.ctx, self.ctx.project_id,
                                       'from-nova')
        ):
            self.assertEqual(resource.id, found.id)
        self.assertEqual({'SEARCH'}, {step.split()[0] for step in plans
                                      if step.split()[1:2] == ['resource']})
