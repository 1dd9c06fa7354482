# SPDX-License-Identifier: Apache-2.0

"""Creating our tables, with a version table apart from Heat's.

A revision in Heat's own chain would stop an older Heat's db_sync, which would
not know it.
"""

import pathlib

from alembic import command
from alembic import config as alembic_config
import sqlalchemy

from heat.common import exception
from heat.common.i18n import _
from heat.common import storable
from heat.db import api as db_api
from heat.db.software import models

VERSION_TABLE = 'alembic_version_deployments'


def db_sync(engine: sqlalchemy.Engine | None = None) -> None:
    config = alembic_config.Config()
    config.set_main_option('script_location', str(
        pathlib.Path(__file__).with_name('migrations')).replace('%', '%%'))
    with (engine or db_api.get_engine()).begin() as connection:
        config.attributes['connection'] = connection
        command.upgrade(config, 'head')
        for name, (charset, collation) in _mismatched(connection).items():
            if charset in ('utf8', 'utf8mb3'):
                _escape_wide_text(connection, models.metadata().tables[name])
            connection.exec_driver_sql(
                f'ALTER TABLE {name} CONVERT TO CHARACTER SET {charset} '
                f'COLLATE {collation}')


def _mismatched(connection: sqlalchemy.Connection
                ) -> dict[str, tuple[str, str]]:
    """Map our tables that MySQL could not join with Heat's to what Heat's has.

    A new table takes the database's default, which may be newer than Heat's.
    """
    if connection.dialect.name not in ('mysql', 'mariadb'):
        return {}
    columns = connection.exec_driver_sql(
        'SELECT table_name, column_name, character_set_name, collation_name '
        'FROM information_schema.columns WHERE table_schema = DATABASE() '
        'AND collation_name IS NOT NULL').all()
    wanted = [each[2:] for each in columns if each[:2] == ('stack', 'id')]
    ours = models.metadata().tables
    return {each[0]: heats for heats in wanted for each in columns
            if each[0] in ours and each[2:] != heats}


def _escape_wide_text(connection: sqlalchemy.Connection,
                      table: sqlalchemy.Table) -> None:
    for column in table.columns:
        if not isinstance(column.type, sqlalchemy.String):
            continue
        for value, *key in connection.execute(
                sqlalchemy.select(column, *table.primary_key).where(
                    column.regexp_match(r'[\x{10000}-\x{10ffff}]'))).all():
            connection.execute(
                table.update()
                .where(sqlalchemy.tuple_(*table.primary_key) == tuple(key))
                .values({column: storable.text(value)[:column.type.length]}))


def check(engine: sqlalchemy.Engine | None = None) -> None:
    """Require what this release uses. A later one may have added more."""
    with (engine or db_api.get_engine()).connect() as connection:
        database = sqlalchemy.inspect(connection)
        mismatched = _mismatched(connection)
        for name, table in models.metadata().tables.items():
            found = database.has_table(name) and database.get_columns(name)
            if name in mismatched or set(table.columns.keys()) - {
                    column['name'] for column in found or ()}:
                raise exception.Error(_(
                    'The table %s is missing or out of date. Run "heat-manage '
                    'db_sync".') % name)


def check_before_forking() -> None:
    """A worker that failed this check would be started again for ever."""
    facade = db_api.context_manager.make_new_manager()
    facade.configure(max_retries=-1)  # for a database that is not up yet
    engine = facade.writer.get_engine()
    try:
        check(engine)
    finally:
        engine.dispose()
