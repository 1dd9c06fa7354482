# SPDX-License-Identifier: Apache-2.0

"""Add the deployment groups that follow tags by themselves."""

from alembic import op
import sqlalchemy as sa

from heat.db import types

revision = 'c52f9a7e0b36'
down_revision = '94b7e20d6c3f'


def upgrade() -> None:
    op.create_table(
        'software_tag_group',
        sa.Column('stack_id', sa.String(36), primary_key=True),
        sa.Column('root_stack_id', sa.String(36), nullable=False, index=True),
        sa.Column('project_id', sa.String(64), nullable=False, index=True),
        sa.Column('tags', types.Json, nullable=False),
        sa.Column('changes', sa.Integer, nullable=False, index=True),
        mysql_engine='InnoDB')
