# SPDX-License-Identifier: Apache-2.0

"""Changing a resource's metadata without a race."""

from collections import abc
from typing import Any
from typing import TypeVar

import sqlalchemy

from heat.db import api as db_api
from heat.db import models

_Resource = models.Resource
_T = TypeVar('_T')


@db_api.retry_on_db_error
@db_api.context_manager.writer
def exclusively(context: Any, resource_id: int,
                work: abc.Callable[[], _T]) -> _T:
    """Do the work in a transaction during which nobody else writes the row."""
    # Unlike SELECT FOR UPDATE, a write also locks on SQLite and Galera.
    _update(context, resource_id, atomic_key=_Resource.atomic_key)
    return work()


@db_api.context_manager.reader
def get(context: Any, resource_id: int) -> dict[str, Any] | None:
    row = context.session.execute(sqlalchemy.select(_Resource.rsrc_metadata)
                                  .where(_Resource.id == resource_id)).first()
    return None if row is None else row.rsrc_metadata or {}


def set_key(context: Any, resource_id: int, key: str,
            compute: abc.Callable[[], object]) -> dict[str, Any] | None:
    """Set one key, even of a locked row. Return the new metadata, if any."""
    def write() -> dict[str, Any] | None:
        if (metadata := get(context, resource_id)) is not None:
            metadata[key] = compute()
            # The holder of a lock needs the key unchanged, and moves it on
            # when it lets go.
            _update(context, resource_id, rsrc_metadata=metadata,
                    atomic_key=sqlalchemy.case(
                        (_Resource.engine_id.is_(None),
                         sqlalchemy.func.coalesce(_Resource.atomic_key, 0)
                         + 1), else_=_Resource.atomic_key))
        return metadata
    written: dict[str, Any] | None = exclusively(context, resource_id, write)
    return written


def _update(context: Any, resource_id: int, **values: object) -> None:
    context.session.execute(
        sqlalchemy.update(_Resource).where(_Resource.id == resource_id)
        .values(values), execution_options={'synchronize_session': False})
