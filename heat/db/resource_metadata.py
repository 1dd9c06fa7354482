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


def lock(cnxt: context.RequestContext, resource_id: int) -> None:
    """Keep others from writing a row until this transaction ends."""
    # Unlike SELECT FOR UPDATE, a write also locks on SQLite and Galera.
    _update(cnxt, resource_id, atomic_key=_Resource.atomic_key)


@db_api.retry_on_db_error
@db_api.context_manager.writer
def exclusively(cnxt: context.RequestContext, resource_id: int,
                work: abc.Callable[[], _T]) -> _T:
    lock(cnxt, resource_id)
    return work()


@db_api.context_manager.reader
def get(cnxt: context.RequestContext,
        resource_id: int) -> dict[str, Any] | None:
    row = cnxt.session.execute(sqlalchemy.select(_Resource.rsrc_metadata)
                               .where(_Resource.id == resource_id)).first()
    return None if row is None else row.rsrc_metadata or {}


def write(cnxt: context.RequestContext, resource_id: int,
          metadata: dict[str, Any]) -> None:
    """Write under lock(), even while an engine is working on the resource."""
    # That engine needs the key unchanged, and moves it on when it lets go.
    _update(cnxt, resource_id, rsrc_metadata=metadata,
            atomic_key=sqlalchemy.case(
                (_Resource.engine_id.is_(None),
                 sqlalchemy.func.coalesce(_Resource.atomic_key, 0) + 1),
                else_=_Resource.atomic_key))


def _update(cnxt: context.RequestContext, resource_id: int,
            **values: object) -> None:
    cnxt.session.execute(
        sqlalchemy.update(_Resource).where(_Resource.id == resource_id)
        .values(values), execution_options={'synchronize_session': False})
