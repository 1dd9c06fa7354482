# SPDX-License-Identifier: Apache-2.0

"""Add the record of which traversals are catch-ups."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models

revision = '94b7e20d6c3f'
down_revision = '3b8e61d0c4a7'


def upgrade() -> None:
    op.create_table(
        'stack_catch_up',
        sa.Column('stack_id', sa.String(36), primary_key=True),
        sa.Column('traversal', sa.String(36), primary_key=True),
        sa.Column('has_failed', sa.Boolean, nullable=False),
        sa.Column('created_at', models.TIME, nullable=False),
        mysql_engine='InnoDB')
