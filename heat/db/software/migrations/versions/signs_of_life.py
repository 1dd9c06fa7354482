# SPDX-License-Identifier: Apache-2.0

"""Add a run's progress, and the limits that watch for a dead script."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models

revision = '8e3d41c7a2f6'
down_revision = '5b1c0e7a94d2'


def upgrade() -> None:
    for column in (sa.Column('heartbeat_timeout', sa.Integer),
                   sa.Column('fail_if_lost', sa.Boolean),
                   sa.Column('times_served', sa.Integer),
                   sa.Column('progress', sa.Text),
                   sa.Column('progress_at', models.TIME),
                   sa.Column('progress_event_at', models.TIME)):
        op.add_column('software_run', column)
