# SPDX-License-Identifier: Apache-2.0

"""Add the tables of runs, servers and leases."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models
from heat.db import types

revision = '5b1c0e7a94d2'
down_revision = None


def upgrade() -> None:
    op.create_table(
        'software_run',
        sa.Column('id', sa.String(36), primary_key=True),
        sa.Column('version', sa.Integer, nullable=False),
        sa.Column('project_id', sa.String(64), nullable=False),
        sa.Column('deployment_id', sa.String(36), nullable=False, index=True),
        sa.Column('config_id', sa.String(36)),
        sa.Column('server_id', sa.String(36), nullable=False),
        sa.Column('server_name', sa.String(255)),
        sa.Column('stack_id', sa.String(36), index=True),
        sa.Column('root_stack_id', sa.String(36), index=True),
        sa.Column('resource_name', sa.String(255)),
        sa.Column('action', sa.String(255)),
        sa.Column('state', sa.String(16), nullable=False),
        sa.Column('code', sa.String(32)),
        sa.Column('reason', sa.Text),
        sa.Column('transitions', types.Json, nullable=False),
        sa.Column('refusal', sa.Text),
        sa.Column('is_latest', sa.Boolean, nullable=False),
        sa.Column('is_last_attempt', sa.Boolean, nullable=False),
        sa.Column('is_standalone', sa.Boolean, nullable=False),
        sa.Column('content', sa.String(64)),
        sa.Column('definition', sa.String(64)),
        sa.Column('baseline', sa.String(64)),
        sa.Column('timeout', sa.Integer),
        sa.Column('delivery_timeout', sa.Integer),
        sa.Column('deadline', models.TIME, index=True),
        sa.Column('created_at', models.TIME, nullable=False),
        sa.Column('started_at', models.TIME, nullable=False),
        sa.Column('served_at', models.TIME),
        sa.Column('ended_at', models.TIME, index=True),
        sa.Column('started_by', sa.String(255)),
        sa.Column('ended_by', sa.String(255)),
        sa.Column('exit_code', sa.BigInteger),
        sa.Column('output', types.Json),
        sa.Index('ix_software_run_project', 'project_id', 'started_at'),
        sa.Index('ix_software_run_server', 'server_id', 'started_at'),
        mysql_engine='InnoDB')
    op.create_table(
        'software_server',
        sa.Column('id', sa.String(36), primary_key=True),
        sa.Column('project_id', sa.String(64), primary_key=True),
        sa.Column('resource_id', sa.Integer, nullable=False, index=True),
        sa.Column('name', sa.String(255)),
        sa.Column('revision', sa.Integer, nullable=False),
        sa.Column('has_news', sa.Boolean, nullable=False),
        sa.Column('push_at', models.TIME, index=True),
        sa.Column('last_poll_at', models.TIME),
        sa.Column('last_poll_served', sa.Boolean, nullable=False),
        sa.Column('slow_poll_seconds', sa.Integer),
        mysql_engine='InnoDB')
    op.create_table(
        'engine_lease',
        sa.Column('name', sa.String(32), primary_key=True),
        sa.Column('engine_id', sa.String(36), nullable=False),
        sa.Column('taken_at', models.TIME, nullable=False),
        sa.Column('expires_at', models.TIME, nullable=False),
        mysql_engine='InnoDB')
    op.create_table(
        'engine_worker',
        sa.Column('id', sa.String(36), primary_key=True),
        sa.Column('host', sa.String(255), nullable=False),
        sa.Column('state', sa.String(16), nullable=False),
        sa.Column('beats', sa.BigInteger, nullable=False),
        sa.Column('reachable_at', models.TIME),
        sa.Column('back_at', models.TIME),
        sa.Column('ended_at', models.TIME),
        mysql_engine='InnoDB')
    op.create_table(
        'stack_recovery',
        sa.Column('id', sa.Integer, primary_key=True),
        sa.Column('created_at', models.TIME, nullable=False, index=True),
        sa.Column('stack_id', sa.String(36), nullable=False),
        sa.Column('stack_name', sa.String(255), nullable=False),
        sa.Column('action', sa.String(16), nullable=False),
        sa.Column('outcome', sa.String(16), nullable=False),
        sa.Column('reason', sa.Text, nullable=False),
        mysql_engine='InnoDB')
