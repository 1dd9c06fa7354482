# SPDX-License-Identifier: Apache-2.0

"""Let a run be withdrawn from a server that does not fetch it."""

from alembic import op
import sqlalchemy as sa

revision = '2fa6c8d051b7'
down_revision = 'd47a90b2c15e'


def upgrade() -> None:
    op.add_column('software_run', sa.Column('on_unreachable', sa.String(8)))
