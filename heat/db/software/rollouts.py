# SPDX-License-Identifier: Apache-2.0

"""Queries of rollouts, and of their runs in bulk."""

import collections
from collections import abc
import datetime
from typing import Any

from oslo_db.sqlalchemy import utils
import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers

Context = context.RequestContext
Rollout = models.Rollout
Run = models.Run

_PLAINLY = {'synchronize_session': False}


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def create(cnxt: Context, rollout: Rollout,
           runs: list[dict[str, object]]) -> None:
    # A request key gives the ID of a pruned rollout, whose runs may remain.
    if left := cnxt.session.scalars(sqlalchemy.select(Run.id).filter_by(
            rollout_id=rollout.id)).all():
        cnxt.session.execute(
            sqlalchemy.update(Run).where(Run.id.in_(left))
            .values(rollout_id=None, news_for=None, version=Run.version + 1),
            execution_options=_PLAINLY)
    cnxt.session.add(rollout)
    cnxt.session.flush()
    cnxt.session.execute(sqlalchemy.insert(Run), runs,
                         execution_options={'render_nulls': True})


def _visible(cnxt: Context) -> 'orm.Query[Rollout]':
    query: orm.Query[Rollout] = cnxt.session.query(Rollout)
    return query if cnxt.is_admin else query.filter_by(
        project_id=cnxt.project_id)


@db_api.context_manager.reader
def get(cnxt: Context, rollout_id: str) -> Rollout | None:
    return _visible(cnxt).filter_by(id=rollout_id).first()


@db_api.context_manager.reader
def work(cnxt: Context, rollout_id: str) -> dict[str, Any] | None:
    found: dict[str, Any] | None = cnxt.session.scalar(
        sqlalchemy.select(Rollout.work).filter_by(id=rollout_id))
    return found


@db_api.context_manager.reader
def page(cnxt: Context, limit: int, marker: str | None = None,
         **equal: str) -> list[Rollout]:
    """Return a page of the caller's rollouts, newest first."""
    after = marker and get(cnxt, marker)
    if marker and not after:
        raise exception.Invalid(
            reason=_('"marker" is not the ID of a rollout.'))
    return list(utils.paginate_query(
        _visible(cnxt).filter_by(**equal), Rollout, limit,
        ['created_at', 'id'], after, 'desc'))


@db_api.context_manager.reader
def count_unfinished(cnxt: Context) -> int:
    return int(cnxt.session.query(Rollout.id).filter_by(
        project_id=cnxt.project_id, ended_at=None).count())


@db_api.retry_on_db_error
@db_api.context_manager.writer
def update(cnxt: Context, rollout_id: str, values: abc.Mapping[str, object],
           **only_if: object) -> bool:
    return bool(cnxt.session.execute(
        sqlalchemy.update(Rollout).filter_by(id=rollout_id, **only_if)
        .values({**values, 'version': Rollout.version + 1}),
        execution_options=_PLAINLY).rowcount)


ANY_DUE = (sqlalchemy.exists().where(Rollout.due_at <= models.NOW)
           | sqlalchemy.exists().where(Run.news_for.is_not(None)))


@db_api.context_manager.reader
def due(cnxt: Context, now: datetime.datetime) -> dict[str, list[str]]:
    """List each project's rollouts that have work."""
    found: dict[str, list[str]] = {}
    for project_id, rollout_id in cnxt.session.execute(sqlalchemy.union(
            sqlalchemy.select(Rollout.project_id, Rollout.id).where(
                Rollout.due_at <= now),
            sqlalchemy.select(Run.project_id, Run.news_for).where(
                Run.news_for.is_not(None)))):
        found.setdefault(project_id, []).append(rollout_id)
    return found


@db_api.context_manager.reader
def ended_before(cnxt: Context, moment: datetime.datetime,
                 limit: int) -> list[Rollout]:
    return list(cnxt.session.scalars(sqlalchemy.select(Rollout).where(
        Rollout.ended_at < moment, Rollout.due_at.is_(None)).limit(limit)))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def delete(cnxt: Context, rollout_id: str) -> None:
    cnxt.session.execute(sqlalchemy.delete(Rollout).filter_by(id=rollout_id),
                         execution_options=_PLAINLY)


@db_api.context_manager.reader
def server_names(cnxt: Context,
                 server_ids: abc.Collection[str]) -> dict[str, str | None]:
    server = models.Server
    return dict(cnxt.session.execute(
        sqlalchemy.select(server.id, server.name).where(
            server.project_id == cnxt.project_id, server.id.in_(server_ids))
    ).all())


# The runs of one rollout

_IS_UNANSWERED = Run.state.in_(('TIMED_OUT', 'LOST', 'CANCELLED'))
# Heat does not see a server fetch from Swift or Zaqar.
_IS_PUSHED = sqlalchemy.exists().where(
    models.Server.id == Run.server_id,
    models.Server.project_id == Run.project_id,
    heat_models.ResourceData.resource_id == models.Server.resource_id,
    heat_models.ResourceData.key.in_(db_servers.PUSHED))
# A stock agent does not poll during a script.
_MAY_BE_RUNNING = (
    _IS_PUSHED | Run.script_state.is_not(None) & db_runs.IS_BEING_RUN
    | sqlalchemy.exists().where(db_runs.SERVED_BY_LAST_POLL))


@db_api.context_manager.reader
def counts(cnxt: Context, rollout_id: str) -> collections.Counter[str]:
    return collections.Counter(dict(cnxt.session.execute(
        sqlalchemy.select(Run.state, sqlalchemy.func.count())
        .where(Run.rollout_id == rollout_id).group_by(Run.state)).all()))


@db_api.context_manager.reader
def count_unfetched(cnxt: Context, rollout_id: str) -> int:
    """Count the runs that ended badly with no script having started."""
    return int(cnxt.session.scalar(
        sqlalchemy.select(sqlalchemy.func.count(Run.id)).where(
            Run.rollout_id == rollout_id, Run.served_at.is_(None),
            _IS_UNANSWERED | (Run.state == 'FAILED'),
            Run.config_id.is_(None) | _IS_UNANSWERED & ~_IS_PUSHED)))


@db_api.context_manager.reader
def overruns(cnxt: Context, **equal: str) -> list[Run]:
    """List the runs that have ended, but whose scripts may be running."""
    return list(cnxt.session.scalars(sqlalchemy.select(Run).filter_by(
        **equal).where(_IS_UNANSWERED, Run.is_latest, _MAY_BE_RUNNING)))


@db_api.context_manager.reader
def with_deployments(cnxt: Context, rollout_id: str, limit: int,
                     only_abandoned: bool) -> list[Run]:
    """List runs that have one, or just those that will get no result."""
    query = sqlalchemy.select(Run).where(Run.rollout_id == rollout_id,
                                         Run.is_latest).limit(limit)
    return list(cnxt.session.scalars(
        query.where(_IS_UNANSWERED, ~_MAY_BE_RUNNING) if only_abandoned
        else query))


@db_api.context_manager.reader
def in_order(cnxt: Context, rollout_id: str, states: abc.Collection[str],
             limit: int | None = None) -> list[sqlalchemy.Row[Any]]:
    return list(cnxt.session.execute(
        sqlalchemy.select(Run.id, Run.deployment_id, Run.server_id)
        .where(Run.rollout_id == rollout_id, Run.state.in_(states))
        .order_by(Run.position).limit(limit)))


@db_api.context_manager.reader
def newly_ended(cnxt: Context, rollout_id: str, limit: int) -> list[Run]:
    """List the runs whose ends their rollout has yet to notice."""
    return list(cnxt.session.scalars(
        sqlalchemy.select(Run).filter_by(news_for=rollout_id).limit(limit)))


@db_api.retry_on_db_error
@db_api.context_manager.writer
def mark_noticed(cnxt: Context, runs: abc.Iterable[Run]) -> None:
    cnxt.session.execute(
        sqlalchemy.update(Run).where(Run.id.in_([run.id for run in runs]))
        .values(news_for=None), execution_options=_PLAINLY)


@db_api.retry_on_db_error
@db_api.context_manager.writer
def update_queued(cnxt: Context, rollout_id: str, values: dict[str, object],
                  run_ids: abc.Collection[str] | None) -> int:
    """Change runs that are still queued. A rival that starts one loses."""
    write = sqlalchemy.update(Run).filter_by(rollout_id=rollout_id,
                                             state='QUEUED')
    if run_ids is not None:
        write = write.where(Run.id.in_(run_ids))
    return int(cnxt.session.execute(
        write.values({**values, 'version': Run.version + 1}),
        execution_options=_PLAINLY).rowcount)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def drop_whole_outputs(cnxt: Context, rollout_id: str) -> None:
    cnxt.session.execute(
        sqlalchemy.update(Run).filter_by(rollout_id=rollout_id)
        .values(whole_output=None), execution_options=_PLAINLY)
