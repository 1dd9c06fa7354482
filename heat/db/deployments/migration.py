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
from heat.db import api as db_api
from heat.db.deployments import models

VERSION_TABLE = 'alembic_version_deployments'


def db_sync(engine: sqlalchemy.Engine | None = None) -> None:
    config = alembic_config.Config()
    config.set_main_option('script_location', str(
        pathlib.Path(__file__).with_name('migrations')).replace('%', '%%'))
    with (engine or db_api.get_engine()).begin() as connection:
        config.attributes['connection'] = connection
        command.upgrade(config, 'head')


def check() -> None:
    """Require what this release uses. A later one may have added more."""
    database = sqlalchemy.inspect(db_api.get_engine())
    for name, table in models.Base.metadata.tables.items():
        found = database.get_columns(name) if database.has_table(name) else []
        if set(table.columns.keys()) - {column['name'] for column in found}:
            raise exception.Error(_(
                'The table %s is missing or out of date. Run "heat-manage '
                'db_sync".') % name)
