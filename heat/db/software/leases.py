# SPDX-License-Identifier: Apache-2.0

"""Leases, which give a job to one engine at a time."""

import datetime
import uuid

from oslo_db import exception as db_exception
from oslo_utils import timeutils
import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db.software import models

Lease = models.Lease

SUPERVISOR = 'supervisor'
# Nobody holds this one. It was taken when no older Heat's data was left.
MIGRATED = 'migrated'


def get(cnxt: context.RequestContext, name: str) -> Lease | None:
    with db_api.context_manager.reader.using(cnxt) as session:
        lease: Lease | None = session.get(Lease, name)
    return lease


def hold(cnxt: context.RequestContext, name: str, engine_id: str,
         seconds: float) -> bool:
    """Take or extend a lease, unless another engine has it."""
    now, lease = timeutils.utcnow(), get(cnxt, name)
    is_ours = lease is not None and lease.engine_id == engine_id
    if lease and not is_ours and lease.expires_at > now:
        return False
    values = {'engine_id': engine_id,
              'taken_at': lease.taken_at if lease and is_ours else now,
              'expires_at': now + datetime.timedelta(seconds=seconds)}
    write = (sqlalchemy.insert(Lease).values(name=name) if lease is None
             else sqlalchemy.update(Lease).filter_by(
                 name=name, engine_id=lease.engine_id,
                 expires_at=lease.expires_at))
    try:
        with db_api.context_manager.writer.using(cnxt) as session:
            return bool(session.execute(write.values(values)).rowcount)
    except (db_exception.DBDuplicateEntry, db_exception.DBDeadlock):
        return False


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def release(cnxt: context.RequestContext, name: str, engine_id: str) -> None:
    cnxt.session.execute(sqlalchemy.delete(Lease).filter_by(
        name=name, engine_id=engine_id))


def is_first(cnxt: context.RequestContext, subject: str,
             seconds: float = 30) -> bool:
    """Tell whether nobody else has been told so in that many seconds."""
    return bool(hold(cnxt, uuid.uuid5(uuid.NAMESPACE_OID, subject).hex,
                     str(uuid.uuid4()), seconds))
