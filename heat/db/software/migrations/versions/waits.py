# SPDX-License-Identifier: Apache-2.0

"""Add the waits of resources, and the news that ends them."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models
from heat.db import types

revision = '0c8f3a61e5d7'
down_revision = 'f18b5d0e39c4'


def upgrade() -> None:
    op.create_table(
        'resource_wait',
        sa.Column('id', sa.String(36), primary_key=True),
        sa.Column('stack_id', sa.String(36), nullable=False, index=True),
        sa.Column('traversal', sa.String(36), nullable=False),
        sa.Column('resource_id', sa.Integer, nullable=False, index=True),
        sa.Column('is_update', sa.Boolean, nullable=False),
        sa.Column('subject', sa.String(255), nullable=False),
        sa.Column('engine_id', sa.String(36)),
        sa.Column('taken_by', sa.String(36)),
        sa.Column('due_at', models.TIME, index=True),
        sa.Column('is_bulk', sa.Boolean, nullable=False),
        sa.Column('is_acting', sa.Boolean, nullable=False),
        sa.Column('intent', sa.String(64)),
        sa.Column('abort', sa.String(16)),
        sa.Column('state', types.LongText),
        mysql_engine='InnoDB')
    op.create_table(
        'resource_wake_up',
        sa.Column('id', models.SERIAL, primary_key=True),
        sa.Column('stack_id', sa.String(36), nullable=False, index=True),
        sa.Column('subject', sa.String(255), nullable=False),
        mysql_engine='InnoDB')
