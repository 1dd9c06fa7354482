# SPDX-License-Identifier: Apache-2.0

"""Let many threads share one SQLite file.

oslo.db begins every transaction as a reader, and SQLite refuses at once to
turn a reader into a writer if another has written meanwhile. So begin only
at the first write or locking read, and queue for the lock there.
"""

import sqlite3
from typing import Any

import sqlalchemy


def allow_concurrent_writers() -> None:
    sqlalchemy.event.listen(sqlalchemy.Engine, 'connect', _queue_for_locks)
    sqlalchemy.event.listen(sqlalchemy.Engine, 'before_cursor_execute',
                            _begin_at_first_write, retval=True)
    sqlalchemy.event.listen(sqlalchemy.Table, 'before_create',
                            _never_reuse_ids)


def _never_reuse_ids(table: Any, *_: object, **__: object) -> None:
    """Heat may delete by a stale ID, which must not be another row's now."""
    table.dialect_options['sqlite']['autoincrement'] = True


def _queue_for_locks(connection: object, record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.execute('PRAGMA busy_timeout = 60000')
        connection.execute('PRAGMA journal_mode = WAL')
        # Heat counts on ON DELETE CASCADE.
        connection.execute('PRAGMA foreign_keys = ON')


def _begin_at_first_write(connection: object, cursor: object, statement: str,
                          parameters: Any, context: Any,
                          *_: object) -> tuple[str, Any]:
    if isinstance(cursor, sqlite3.Cursor):
        if statement == 'BEGIN':
            return 'SELECT 1', parameters
        # SQLAlchemy leaves FOR UPDATE out of what it sends to SQLite.
        locks = getattr(getattr(context, 'invoked_statement', None),
                        '_for_update_arg', None) is not None
        if not cursor.connection.in_transaction and (
                locks or statement.startswith(('INSERT', 'UPDATE', 'DELETE',
                                               'SAVEPOINT'))):
            cursor.execute('BEGIN IMMEDIATE')
    return statement, parameters
