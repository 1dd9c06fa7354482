# SPDX-License-Identifier: Apache-2.0

"""Add the format that an engine stores, and its count of late answers."""

from alembic import op
import sqlalchemy as sa

revision = 'f18b5d0e39c4'
down_revision = '6a4f17c2d983'


def upgrade() -> None:
    op.add_column('engine_worker', sa.Column('format', sa.Integer))
    op.add_column('engine_worker', sa.Column('late_answers', sa.BigInteger))
