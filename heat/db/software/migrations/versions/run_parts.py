# SPDX-License-Identifier: Apache-2.0

"""Add what each run executed, who started it, and notices of silence."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models
from heat.db import types

revision = '3b8e61d0c4a7'
down_revision = '7d20b8e4a6f1'


def upgrade() -> None:
    op.create_table(
        'software_run_part',
        sa.Column('id', sa.String(64), primary_key=True),
        sa.Column('value', types.LongText),
        sa.Column('used_at', models.TIME, nullable=False),
        mysql_engine='InnoDB')
    op.add_column('software_run', sa.Column('started_by_name', sa.String(255)))
    for name in ('script_id', 'values_id'):
        op.add_column('software_run',
                      sa.Column(name, sa.String(64), index=True))
    op.add_column('software_server', sa.Column('silent_since', models.TIME))
