# SPDX-License-Identifier: Apache-2.0

import subprocess
import sys

import fixtures
import testtools

# In a process of its own, since the sandbox changes every engine's behaviour.
PROGRAM = """
import sqlite3, sqlalchemy
from sqlalchemy import orm
from heat_sandbox import sqlite

sqlite.allow_concurrent_writers()
engine = sqlalchemy.create_engine('sqlite:///it.db')
table = sqlalchemy.Table('it', sqlalchemy.MetaData(), sqlalchemy.Column(
    'id', sqlalchemy.Integer, primary_key=True))
table.create(engine)
for query in (table.select(), table.select().with_for_update()):
    with orm.Session(engine) as session:
        session.execute(query).all()
        try:
            sqlite3.connect('it.db', 0).executescript('DELETE FROM it')
            print('free')
        except sqlite3.OperationalError:
            print('locked')
"""


class SqliteTest(testtools.TestCase):
    def test_a_locking_read_keeps_other_writers_out(self):
        self.assertEqual('free\nlocked\n', subprocess.check_output(
            [sys.executable, '-c', PROGRAM], text=True, timeout=120,
            cwd=self.useFixture(fixtures.TempDir()).path))
