# SPDX-License-Identifier: Apache-2.0

"""Add the log of changes to what servers are served."""

from alembic import op
import sqlalchemy as sa

from heat.db.software import models

revision = '71c9e5b3f08a'
down_revision = '2fa6c8d051b7'


def upgrade() -> None:
    op.create_table(
        'software_server_change',
        sa.Column('id', models.SERIAL, primary_key=True),
        sa.Column('source', sa.String(36), nullable=False),
        sa.Column('batch', sa.BigInteger, index=True),
        mysql_engine='InnoDB')
