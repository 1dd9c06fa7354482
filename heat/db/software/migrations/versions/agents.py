# SPDX-License-Identifier: Apache-2.0

"""Add what is known of a server's agent, and of the script of a run."""

from alembic import op
import sqlalchemy as sa

from heat.db import types

revision = 'e5a1c93f7b20'
down_revision = 'b6d09f4e27a1'


def upgrade() -> None:
    op.add_column('software_server', sa.Column('agent_key', sa.String(64)))
    op.add_column('software_server', sa.Column('agent_session', sa.String(64)))
    op.add_column('software_server', sa.Column('agent', types.Json))
    op.add_column('software_run', sa.Column('claim', sa.String(32)))
    op.add_column('software_run', sa.Column('script_state', sa.String(16)))
    op.create_index('ix_software_run_script', 'software_run',
                    ['server_id', 'script_state'])
