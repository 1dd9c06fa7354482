# SPDX-License-Identifier: Apache-2.0

"""Add the tokens with which machines register themselves."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models
from heat.db import types

revision = '7d20b8e4a6f1'
down_revision = 'c52f9a7e0b36'


def upgrade() -> None:
    op.create_table(
        'software_enrolment_token',
        sa.Column('id', sa.String(36), primary_key=True),
        sa.Column('project_id', sa.String(64), nullable=False, index=True),
        sa.Column('token_digest', sa.String(64), nullable=False),
        sa.Column('base_url', sa.Text, nullable=False),
        sa.Column('tags', types.Json),
        sa.Column('uses', sa.Integer, nullable=False),
        sa.Column('used', sa.Integer, nullable=False),
        sa.Column('created_at', models.TIME, nullable=False),
        sa.Column('created_by', sa.String(255), nullable=False),
        sa.Column('expires_at', models.TIME, nullable=False, index=True),
        mysql_engine='InnoDB')
