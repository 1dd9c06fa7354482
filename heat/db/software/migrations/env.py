# SPDX-License-Identifier: Apache-2.0

"""Alembic runs this, with the connection that migration.db_sync gives it."""

from alembic import context

from heat.db.software import migration

context.configure(connection=context.config.attributes['connection'],
                  version_table=migration.VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
