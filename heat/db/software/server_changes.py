# SPDX-License-Identifier: Apache-2.0

"""The log that tells each API process which of its answers are out of date.

Transactions do not commit in the order of their IDs or their clocks, so
neither can mark a reader's place. A change is logged with no number, and is
put in a numbered batch once it has been committed. A reader takes the batches
after its last, and all that have no number yet.
"""

from collections import abc

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db.software import models

_Change = models.ServerChange

# A reader that is further behind, in batches or in changes, starts afresh.
MOST_BATCHES, MOST_CHANGES = 100, 20000

_NEWEST = sqlalchemy.select(sqlalchemy.func.max(_Change.batch))
_SINCE = sqlalchemy.select(_Change.source).where(
    _Change.batch.is_(None) | (_Change.batch > sqlalchemy.bindparam('batch'))
).limit(MOST_CHANGES + 1)
_UNNUMBERED = sqlalchemy.select(_Change.id).where(
    _Change.batch.is_(None)).limit(MOST_CHANGES)
ANY_UNNUMBERED = sqlalchemy.exists().where(_Change.batch.is_(None))


def source(server: models.Server) -> str:
    """Name the row that holds a server's metadata."""
    return str(server.resource_id or server.id)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def add(cnxt: context.RequestContext, sources: abc.Iterable[str]) -> None:
    """Log changes, in the transaction that makes them."""
    if rows := [{'source': each} for each in sources]:
        cnxt.session.connection().execute(sqlalchemy.insert(_Change), rows)


@db_api.context_manager.reader
def since(cnxt: context.RequestContext,
          batch: int | None) -> tuple[int, set[str] | None]:
    """Return the newest batch, and what has changed: None if anything may."""
    # This is read first, so whatever may yet join it is among the rows below.
    newest = cnxt.session.scalar(_NEWEST) or 0
    if batch is None or not 0 <= newest - batch <= MOST_BATCHES:
        return newest, None
    changed = cnxt.session.scalars(_SINCE, {'batch': batch}).all()
    return newest, set(changed) if len(changed) <= MOST_CHANGES else None


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def close_batch(cnxt: context.RequestContext) -> None:
    """Number the changes that have been committed, and delete old ones."""
    # These are read first, so they were there before their batch was.
    if not (fresh := cnxt.session.scalars(_UNNUMBERED).all()):
        return
    batch = (cnxt.session.scalar(_NEWEST) or 0) + 1
    connection = cnxt.session.connection()
    # Writing by range, and not by ID, would lock out whoever logs a change.
    connection.execute(
        sqlalchemy.update(_Change).where(_Change.id.in_(fresh))
        .values(batch=sqlalchemy.func.coalesce(_Change.batch, batch)))
    if old := cnxt.session.scalars(sqlalchemy.select(_Change.id).where(
            _Change.batch < batch - 2 * MOST_BATCHES)).all():
        connection.execute(
            sqlalchemy.delete(_Change).where(_Change.id.in_(old)))
