# SPDX-License-Identifier: Apache-2.0

"""Add who erased a run's output."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models

revision = 'b6d09f4e27a1'
down_revision = '3e7b52d9c614'


def upgrade() -> None:
    op.add_column('software_run', sa.Column('erased_at', models.TIME))
    op.add_column('software_run', sa.Column('erased_by', sa.String(255)))
