# SPDX-License-Identifier: Apache-2.0

import sqlalchemy
import testtools

from heat.common import exception
from heat.db import migration as heat_migration
from heat.db.software import migration
from tools import services

EMOJI = '\N{COLLISION SYMBOL}'


class CollationTest(testtools.TestCase):
    def test_db_sync_makes_our_tables_match_those_of_an_old_cloud(self):
        url = self.enterContext(services.mariadb())
        database = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)

        def run(statement):
            with database.begin() as connection:
                result = connection.exec_driver_sql(statement)
                return result.all() if result.returns_rows else None

        run('ALTER DATABASE CHARACTER SET utf8mb3 COLLATE utf8mb3_unicode_ci')
        heat_migration.db_sync(engine=database)
        # As signals.2 made ours, in a database whose default had moved on.
        migration.db_sync(database)
        run('ALTER TABLE software_server CONVERT TO CHARACTER SET utf8mb4')
        run('ALTER TABLE software_run CONVERT TO CHARACTER SET utf8mb3 '
            'COLLATE utf8mb3_general_ci')
        run("INSERT INTO software_server (id, project_id, name, revision, "
            f"has_news, last_poll_served) VALUES ('a', 'p', 'web {EMOJI}', "
            "0, 0, 0), ('b', 'p', 'größe', 0, 0, 0)")
        join = ('SELECT 1 FROM software_run r JOIN stack s '
                'ON s.id = r.stack_id')
        self.assertRaises(sqlalchemy.exc.OperationalError, run, join)
        self.assertRaises(exception.Error, migration.check, database)

        migration.db_sync(database)
        migration.check(database)
        self.assertEqual([], run(join))
        self.assertEqual([('web \\U0001f4a5',), ('größe',)],
                         run('SELECT name FROM software_server ORDER BY id'))
