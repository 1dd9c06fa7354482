# SPDX-License-Identifier: Apache-2.0

"""Add the record of when each API was down."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models

revision = '3e7b52d9c614'
down_revision = 'a90e47c1d5b3'


def upgrade() -> None:
    op.create_table(
        'api_service',
        sa.Column('name', sa.String(32), primary_key=True),
        sa.Column('heard_at', models.TIME, nullable=False),
        sa.Column('down_at', models.TIME, nullable=False),
        sa.Column('back_at', models.TIME, nullable=False),
        mysql_engine='InnoDB')
