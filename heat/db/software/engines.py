# SPDX-License-Identifier: Apache-2.0

"""Which engine workers are alive, and when Heat as a whole was last down."""

import datetime
import typing

from oslo_utils import timeutils
import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models

RUNNING, STOPPED, DISMISSED = 'RUNNING', 'STOPPED', 'DISMISSED'

FORMAT = 3

Service: typing.TypeAlias = heat_models.Service
_Engine = models.Engine
_KEPT = datetime.timedelta(days=7)


class Times(typing.NamedTuple):
    """The latest of each time, among all engines."""

    reachable_at: datetime.datetime | None
    back_at: datetime.datetime | None


@db_api.retry_on_db_error  # engines that start together can deadlock here
@db_api.context_manager.writer
def add(cnxt: context.RequestContext, engine_id: str, host: str) -> None:
    cnxt.session.execute(sqlalchemy.delete(_Engine).where(
        sqlalchemy.func.coalesce(_Engine.ended_at, _Engine.reachable_at)
        < timeutils.utcnow() - _KEPT))
    cnxt.session.add(_Engine(id=engine_id, host=host, state=RUNNING, beats=0,
                             format=FORMAT, late_answers=0))


@db_api.context_manager.reader
def get_all(cnxt: context.RequestContext) -> list[models.Engine]:
    return list(cnxt.session.scalars(
        sqlalchemy.select(_Engine).order_by(_Engine.host, _Engine.id)))


def _if_running(engine_id: str) -> sqlalchemy.Update:
    return sqlalchemy.update(_Engine).where(_Engine.id == engine_id,
                                            _Engine.state == RUNNING)


def beat(connection: sqlalchemy.Connection, engine_id: str) -> bool:
    """Give a sign of life. Return False if it is too late for that."""
    return bool(connection.execute(
        _if_running(engine_id).values(beats=_Engine.beats + 1)).rowcount)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def stop(cnxt: context.RequestContext, engine_id: str) -> None:
    cnxt.session.execute(_if_running(engine_id).values(
        state=STOPPED, ended_at=timeutils.utcnow()))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def dismiss(cnxt: context.RequestContext, engine: models.Engine) -> bool:
    """Declare an engine dead, unless it has beaten since it was read."""
    return bool(cnxt.session.execute(
        _if_running(engine.id).where(_Engine.beats == engine.beats).values(
            state=DISMISSED, ended_at=timeutils.utcnow())).rowcount)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def set_reachable(cnxt: context.RequestContext, engine_id: str,
                  after_downtime: bool) -> None:
    now = timeutils.utcnow()
    cnxt.session.execute(_if_running(engine_id).values(
        reachable_at=now, **({'back_at': now} if after_downtime else {})))


_LATEST_TIMES = sqlalchemy.select(
    sqlalchemy.func.max(sqlalchemy.case((_Engine.state == RUNNING,
                                         _Engine.reachable_at))),
    sqlalchemy.func.max(_Engine.back_at))


@db_api.context_manager.reader
def latest_times(cnxt: context.RequestContext) -> Times:
    return Times(*cnxt.session.execute(_LATEST_TIMES).one())


@db_api.context_manager.reader
def apis(cnxt: context.RequestContext) -> list[models.Api]:
    return list(cnxt.session.scalars(sqlalchemy.select(models.Api)))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def note_late(cnxt: context.RequestContext, engine_id: str) -> None:
    cnxt.session.execute(_if_running(engine_id).values(
        late_answers=_Engine.late_answers + 1))


@db_api.context_manager.reader
def late_answers(cnxt: context.RequestContext) -> int:
    return int(cnxt.session.scalar(sqlalchemy.select(
        sqlalchemy.func.sum(_Engine.late_answers))) or 0)


@db_api.context_manager.reader
def of_older_releases(cnxt: context.RequestContext, since: datetime.datetime
                      ) -> list[Service]:
    """List the engines that store another format, and have run since then."""
    return list(cnxt.session.scalars(sqlalchemy.select(Service).where(
        sqlalchemy.func.coalesce(Service.updated_at, Service.created_at)
        >= since, ~sqlalchemy.exists().where(_Engine.id == Service.engine_id,
                                             _Engine.format >= FORMAT))))
