# SPDX-License-Identifier: Apache-2.0

"""Add the scripts and input values that runs were given."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models
from heat.db import types

revision = '3b8e61d0c4a7'
down_revision = '0c8f3a61e5d7'


def upgrade() -> None:
    op.create_table(
        'software_run_part',
        sa.Column('id', sa.String(64), primary_key=True),
        sa.Column('value', types.LongText),
        sa.Column('used_at', models.TIME, nullable=False),
        mysql_engine='InnoDB')
