# SPDX-License-Identifier: Apache-2.0

from alembic import autogenerate
from alembic import migration as alembic_migration
import sqlalchemy

from heat.cmd import manage
from heat.common import exception
from heat.db import api as db_api
from heat.db.software import migration
from heat.db.software import models
from heat.tests import common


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
                context, models.metadata()))

    def test_it_can_be_repeated_and_leaves_heats_version_alone(self):
        self.execute('CREATE TABLE alembic_version (version_num TEXT)')
        self.execute("INSERT INTO alembic_version VALUES ('of Heat')")
        migration.db_sync()
        migration.db_sync()
        self.assertEqual([('of Heat',)],
                         self.execute('SELECT * FROM alembic_version'))

    def test_no_key_stops_an_older_heat_from_deleting(self):
        ours = models.metadata().tables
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
