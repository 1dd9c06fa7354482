# SPDX-License-Identifier: Apache-2.0

"""Add tags and holds to servers, and allow one with no resource."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models
from heat.db import types

revision = 'c47d19e3a8b6'
down_revision = '8e3d41c7a2f6'


def upgrade() -> None:
    with op.batch_alter_table('software_server') as table:
        table.alter_column('resource_id', existing_type=sa.Integer,
                           nullable=True)
        table.add_column(sa.Column('tags', types.Json))
        table.add_column(sa.Column('token_digest', sa.String(64)))
        table.add_column(sa.Column('own_metadata', types.Json))
        table.add_column(sa.Column('held_at', models.TIME))
        table.add_column(sa.Column('hold_user_id', sa.String(255)))
        table.add_column(sa.Column('hold_reason', sa.Text))
        table.create_index('ix_software_server_project', ['project_id'])
