# SPDX-License-Identifier: Apache-2.0

"""The scripts and input values that runs were given."""

from collections import abc
import datetime
from typing import Any

import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.db import api as db_api
from heat.db.software import encryption
from heat.db.software import models

_Run = models.Run
# A part that was used this lately is not pruned. So one that a transaction has
# found stays until its run is committed, and the row is seldom written.
_KEPT = datetime.timedelta(hours=2)


class _Part(models.Base):
    """A script or input values, masked, for all the runs that had them."""

    __tablename__ = 'software_run_part'

    # A digest of its project and its value.
    id: orm.Mapped[str] = models.text(64, primary_key=True)
    value: orm.Mapped[Any] = orm.mapped_column(encryption.Json, nullable=True)
    used_at: orm.Mapped[datetime.datetime]


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def store(cnxt: context.RequestContext, parts: abc.Mapping[str, object],
          now: datetime.datetime) -> None:
    found = dict(cnxt.session.execute(sqlalchemy.select(
        _Part.id, _Part.used_at).where(_Part.id.in_(parts))).all())
    if stale := [key for key in found if now - found[key] > _KEPT / 2]:
        cnxt.session.connection().execute(sqlalchemy.update(_Part).where(
            _Part.id.in_(stale)).values(used_at=now))
    cnxt.session.add_all(_Part(id=key, value=parts[key], used_at=now)
                         for key in parts.keys() - found.keys())


@db_api.context_manager.reader
def get_all(cnxt: context.RequestContext,
            part_ids: abc.Collection[str | None]) -> dict[str | None, Any]:
    return dict(cnxt.session.execute(sqlalchemy.select(
        _Part.id, _Part.value).where(_Part.id.in_(part_ids))).all())


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def prune(cnxt: context.RequestContext, now: datetime.datetime,
          limit: int) -> int:
    is_old = _Part.used_at < now - _KEPT
    unused = list(cnxt.session.scalars(sqlalchemy.select(_Part.id).where(
        is_old, ~sqlalchemy.exists().where(_Run.script_id == _Part.id),
        ~sqlalchemy.exists().where(_Run.values_id == _Part.id)).limit(limit)))
    cnxt.session.connection().execute(
        sqlalchemy.delete(_Part).where(_Part.id.in_(unused), is_old))
    return len(unused)
