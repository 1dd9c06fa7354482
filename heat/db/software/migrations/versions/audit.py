# SPDX-License-Identifier: Apache-2.0

"""Add who started a run and with what, and notices of silence."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models

revision = '6a4f17c2d983'
down_revision = 'e5a1c93f7b20'


def upgrade() -> None:
    op.add_column('software_run', sa.Column('started_by_name', sa.String(255)))
    for name in ('script_id', 'values_id'):
        op.add_column('software_run',
                      sa.Column(name, sa.String(64), index=True))
    op.add_column('software_server', sa.Column('silent_since', models.TIME))
