# SPDX-License-Identifier: Apache-2.0

"""Index each order of a page, and what the supervisor looks for."""

from alembic import op

revision = 'a90e47c1d5b3'
down_revision = '71c9e5b3f08a'


def upgrade() -> None:
    for name, columns in (
            ('started', ['started_at']),
            ('state', ['state', 'started_at']),
            ('project_state', ['project_id', 'state', 'started_at']),
            ('root', ['root_stack_id', 'started_at']),
            ('in_use', ['is_latest', 'is_last_attempt'])):
        op.create_index(f'ix_software_run_{name}', 'software_run', columns)
    op.create_index('ix_software_server_name', 'software_server',
                    ['project_id', 'name', 'id'])
    op.create_index('ix_software_server_registered', 'software_server',
                    ['resource_id', 'project_id'])
