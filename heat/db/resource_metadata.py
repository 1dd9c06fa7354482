# SPDX-License-Identifier: Apache-2.0

"""Changing a resource's metadata without a race."""

from collections import abc
from typing import Any
from typing import TypeVar

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models

_Resource = models.Resource
_T = TypeVar('_T')

_BY_ID = _Resource.id == sqlalchemy.bindparam('resource_id')
_READ = sqlalchemy.select(_Resource.rsrc_metadata).where(_BY_ID)
_UPDATE = sqlalchemy.update(_Resource.__table__).where(_BY_ID)
# Unlike SELECT FOR UPDATE, a write also locks on SQLite. On Galera, a rival is
# turned back once both have changed the row.
_LOCK = _UPDATE.values(atomic_key=_Resource.atomic_key)
# An engine that is working on the resource needs the key unchanged, and moves
# it on when it lets go.
_WRITE = _UPDATE.values(atomic_key=sqlalchemy.case(
    (_Resource.engine_id.is_(None),
     sqlalchemy.func.coalesce(_Resource.atomic_key, 0) + 1),
    else_=_Resource.atomic_key))


def lock(cnxt: context.RequestContext, resource_id: int) -> None:
    """Keep others from writing a row until this transaction ends."""
    cnxt.session.execute(_LOCK, {'resource_id': resource_id})


@db_api.retry_on_db_error
@db_api.context_manager.writer
def exclusively(cnxt: context.RequestContext, resource_id: int,
                work: abc.Callable[[], _T]) -> _T:
    lock(cnxt, resource_id)
    return work()


@db_api.context_manager.reader
def get(cnxt: context.RequestContext,
        resource_id: int) -> dict[str, Any] | None:
    row = cnxt.session.execute(_READ, {'resource_id': resource_id}).first()
    return None if row is None else row.rsrc_metadata or {}


def write(cnxt: context.RequestContext, resource_id: int,
          metadata: dict[str, Any]) -> None:
    """Write under lock(), even while an engine is working on the resource."""
    cnxt.session.execute(_WRITE, {'resource_id': resource_id,
                                  'rsrc_metadata': metadata})
