# SPDX-License-Identifier: Apache-2.0

"""Add the table of rollouts, and a run's place in one."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models
from heat.db import types

revision = 'd47a90b2c15e'
down_revision = 'c47d19e3a8b6'


def upgrade() -> None:
    op.create_table(
        'software_rollout',
        sa.Column('id', sa.String(36), primary_key=True),
        sa.Column('version', sa.Integer, nullable=False),
        sa.Column('project_id', sa.String(64), nullable=False),
        sa.Column('request_digest', sa.String(64), nullable=False),
        sa.Column('settings', types.Json, nullable=False),
        sa.Column('work', types.Json),
        sa.Column('total', sa.Integer, nullable=False),
        sa.Column('retry_of', sa.String(36)),
        sa.Column('retried_as', sa.String(36)),
        sa.Column('status', sa.String(16), nullable=False),
        sa.Column('code', sa.String(32)),
        sa.Column('counts', types.Json),
        sa.Column('due_at', models.TIME, index=True),
        sa.Column('created_at', models.TIME, nullable=False),
        sa.Column('ended_at', models.TIME, index=True),
        sa.Column('started_by', sa.String(255), nullable=False),
        sa.Column('cancelled_by', sa.String(255)),
        sa.Index('ix_software_rollout_project', 'project_id', 'created_at'),
        mysql_engine='InnoDB')
    for column in (sa.Column('rollout_id', sa.String(36)),
                   sa.Column('position', sa.Integer),
                   sa.Column('news_for', sa.String(36), index=True),
                   sa.Column('whole_output', types.Json),
                   sa.Column('receipt', sa.String(64))):
        op.add_column('software_run', column)
    op.create_index('ix_software_run_rollout', 'software_run',
                    ['rollout_id', 'position'])
    op.create_index('ix_software_run_queue', 'software_run',
                    ['rollout_id', 'state', 'position'])
