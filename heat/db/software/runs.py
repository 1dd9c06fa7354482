# SPDX-License-Identifier: Apache-2.0

"""Queries of runs, and of the deployments that they belong to."""

from collections import abc
import dataclasses
import datetime
from typing import TypeAlias

from oslo_db.sqlalchemy import utils
import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models

Run = models.Run
Deployment: TypeAlias = heat_models.SoftwareDeployment
Config: TypeAlias = heat_models.SoftwareConfig

IN_USE = Run.is_latest | Run.is_last_attempt | (Run.state == 'DEFERRED')
IS_LATEST = (Run.deployment_id == Deployment.id) & Run.is_latest
ANY_OVERDUE = sqlalchemy.exists().where(Run.deadline <= models.NOW)
_param = sqlalchemy.bindparam


@dataclasses.dataclass
class Record:
    """A deployment's row, if it has one, and the runs that still matter."""

    deployment: Deployment | None = None
    runs: list[Run] = dataclasses.field(default_factory=list)

    @property
    def latest(self) -> Run | None:
        return next((run for run in self.runs if run.is_latest), None)

    @property
    def last_attempt(self) -> Run | None:
        return next((run for run in self.runs if run.is_last_attempt), None)

    @property
    def deferred(self) -> Run | None:
        return next((run for run in self.runs if run.state == 'DEFERRED'),
                    None)


# One statement, so that no write can come between a row and its runs. Those
# that every run needs are built once, which is most of what they cost.
_RECORDS = (sqlalchemy.select(Deployment, Run)
            .outerjoin(Run, (Run.deployment_id == Deployment.id) & IN_USE)
            .options(orm.joinedload(Deployment.config)))
_RECORDS_BY_ID = _RECORDS.where(Deployment.id.in_(_param('ids')))
# Starting from one constant row finds the runs even if there is no deployment.
_RECORD = sqlalchemy.select(Deployment, Run).select_from(
    orm.outerjoin(sqlalchemy.select(sqlalchemy.literal_column('1').label('n'))
                  .subquery(), Deployment, Deployment.id == _param('id'))
    .outerjoin(Run, IN_USE & (Run.deployment_id == sqlalchemy.func.coalesce(
        Deployment.id, _param('id'))))
).options(orm.joinedload(Deployment.config))


@db_api.context_manager.reader
def record(cnxt: context.RequestContext, deployment_id: str) -> Record:
    """Return a deployment's record, whichever project it is in."""
    rows = cnxt.session.execute(_RECORD, {'id': deployment_id}).all()
    return Record(rows[0][0], [run for _row, run in rows if run])


@db_api.context_manager.reader
def records_by_id(cnxt: context.RequestContext,
                  deployment_ids: list[str]) -> list[Record]:
    """Return the records of those deployments that have a row."""
    return _gather(cnxt.session.execute(_RECORDS_BY_ID,
                                        {'ids': deployment_ids}))


@db_api.context_manager.reader
def records_of(cnxt: context.RequestContext,
               deployment_ids: list[str]) -> dict[str, Record]:
    """Like record(), for any number of deployments."""
    if len(deployment_ids) == 1:
        return {deployment_ids[0]: record(cnxt, deployment_ids[0])}
    found = {each.deployment.id: each
             for each in records_by_id(cnxt, deployment_ids)}
    if rowless := [each for each in deployment_ids if each not in found]:
        found.update((each, Record()) for each in rowless)
        for run in cnxt.session.scalars(sqlalchemy.select(Run).where(
                Run.deployment_id.in_(rowless), IN_USE)):
            found[run.deployment_id].runs.append(run)
    return found


@db_api.context_manager.reader
def records(cnxt: context.RequestContext, filters: abc.Mapping[str, str],
            limit: int | None, marker: str | None) -> list[Record]:
    """Return a page of the caller's deployments, oldest first."""
    query = cnxt.session.query(Deployment.id)
    if not cnxt.is_admin:
        query = query.filter_by(tenant=cnxt.project_id)
    after = marker and query.add_columns(Deployment.created_at).filter_by(
        id=marker).first()
    if marker and not after:
        raise exception.Invalid(
            reason=_('"marker" is not the ID of a deployment.'))
    page = utils.paginate_query(query.filter_by(**filters), Deployment, limit,
                                ['created_at', 'id'], after).subquery()
    return _gather(cnxt.session.execute(
        _RECORDS.join(page, page.c.id == Deployment.id)
        .order_by(Deployment.created_at, Deployment.id)))


@db_api.context_manager.reader
def count(cnxt: context.RequestContext,
          table: type[Config | Deployment]) -> int:
    return int(cnxt.session.scalar(sqlalchemy.select(sqlalchemy.func.count())
                                   .where(table.tenant == cnxt.project_id)))


def _gather(rows: abc.Iterable[tuple[Deployment, Run | None]]) -> list[Record]:
    found: dict[str, Record] = {}
    for deployment, run in rows:
        each = found.setdefault(deployment.id, Record(deployment))
        each.runs += [run] if run else []
    return list(found.values())


@db_api.context_manager.reader
def configs_for(cnxt: context.RequestContext, project_id: str,
                server_id: str) -> list[tuple[Config, Run | None]]:
    """List a server's configs with their runs, in the order of publishing."""
    found = cnxt.session.execute(
        sqlalchemy.select(Config, Run).select_from(Deployment)
        .join(Deployment.config).outerjoin(Run, IS_LATEST)
        .where(Deployment.server_id == server_id,
               sqlalchemy.func.coalesce(Run.project_id, Deployment.tenant)
               == project_id)
        .order_by(Deployment.created_at, Run.started_at, Deployment.id))
    return sorted(found, key=lambda pair: pair[0].name or '')


_LATEST_ON = sqlalchemy.select(Run).join(Deployment, IS_LATEST).where(
    Deployment.server_id == _param('server_id'),
    Run.project_id == _param('project_id'))


@db_api.context_manager.reader
def latest_on(cnxt: context.RequestContext, project_id: str,
              server_id: str) -> list[Run]:
    return list(cnxt.session.scalars(
        _LATEST_ON, {'project_id': project_id, 'server_id': server_id}))


@db_api.context_manager.reader
def by_id(cnxt: context.RequestContext, run_ids: list[str]) -> list[Run]:
    return list(cnxt.session.scalars(
        sqlalchemy.select(Run).where(Run.id.in_(run_ids))) if run_ids else ())


_DELETE_UNUSED = sqlalchemy.delete(Config.__table__).where(
    Config.id.in_(_param('ids')),
    ~sqlalchemy.exists().where(Deployment.config_id == Config.id))
_DELETE_OWN_UNUSED = _DELETE_UNUSED.where(Config.tenant == _param('project'))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def delete_unused_configs(cnxt: context.RequestContext,
                          config_ids: list[str]) -> None:
    """Delete those of the caller's configs that no deployment refers to."""
    cnxt.session.flush()
    cnxt.session.execute(
        _DELETE_UNUSED if cnxt.is_admin else _DELETE_OWN_UNUSED,
        {'ids': config_ids, **({} if cnxt.is_admin
                               else {'project': cnxt.project_id})})


SERVED_BY_LAST_POLL = (
    (models.Server.id == Run.server_id)
    & (models.Server.project_id == Run.project_id)
    & models.Server.last_poll_served
    & (Run.served_at >= models.Server.last_poll_at))


@db_api.context_manager.reader
def served_by_last_poll(cnxt: context.RequestContext, project_id: str,
                        server_ids: abc.Collection[str]) -> list[Run]:
    """List the runs that servers have fetched, and not polled since."""
    server = models.Server
    return list(cnxt.session.scalars(
        sqlalchemy.select(Run).join(server, SERVED_BY_LAST_POLL).where(
            server.id.in_(server_ids), server.project_id == project_id)))


# Heat's own agent has taken it, and has not said how its script ended.
IS_BEING_RUN = Run.script_state.in_(('RUNNING', 'STOPPING'))
_BEING_RUN_ON = sqlalchemy.select(Run).where(
    IS_BEING_RUN, Run.server_id.in_(_param('ids')),
    Run.project_id == _param('project_id'))


@db_api.context_manager.reader
def being_run_on(cnxt: context.RequestContext, project_id: str,
                 server_ids: abc.Collection[str]) -> list[Run]:
    return list(cnxt.session.scalars(
        _BEING_RUN_ON, {'project_id': project_id, 'ids': list(server_ids)}))


@db_api.context_manager.reader
def being_run_of(cnxt: context.RequestContext,
                 deployment_ids: abc.Collection[str]) -> list[Run]:
    return list(cnxt.session.scalars(sqlalchemy.select(Run).where(
        IS_BEING_RUN, Run.deployment_id.in_(deployment_ids))))


@db_api.context_manager.reader
def attempt_before(cnxt: context.RequestContext, run: Run) -> Run | None:
    """Return the last earlier run that may have changed the server."""
    earlier = cnxt.session.scalars(sqlalchemy.select(Run).where(
        Run.deployment_id == run.deployment_id, Run.config_id.is_not(None),
        Run.action.in_(('CREATE', 'UPDATE', 'DELETE')),
        Run.started_at < run.started_at).order_by(Run.started_at.desc()))
    return next((each for each in earlier.all()
                 if (each.action, each.code) != ('UPDATE', 'UNREACHABLE')),
                None)


@db_api.context_manager.reader
def superseded_by(cnxt: context.RequestContext, run: Run) -> Run | None:
    """Return the deferred run whose place this one took."""
    earlier: Run | None = cnxt.session.scalar(sqlalchemy.select(Run).where(
        Run.deployment_id == run.deployment_id, Run.state == 'SUPERSEDED',
        Run.config_id.is_(None), Run.ended_at == run.created_at))
    return earlier


@db_api.context_manager.reader
def may_have_run(cnxt: context.RequestContext, deployment_id: str) -> bool:
    """Tell whether a server that polls may have fetched any of its runs."""
    return bool(cnxt.session.scalar(sqlalchemy.select(Run.id).where(
        Run.deployment_id == deployment_id, Run.config_id.is_not(None),
        Run.served_at.is_not(None) | Run.state.in_(('SUCCEEDED', 'FAILED'))
        # An older Heat started it, and kept no record of polls.
        | Run.started_by.is_(None)).limit(1)))


@db_api.context_manager.reader
def components(cnxt: context.RequestContext,
               config_ids: abc.Collection[str]) -> dict[str, object]:
    """Map those of the configs that are components to their parts."""
    return {row.id: row.config['config'] for row in cnxt.session.execute(
        sqlalchemy.select(Config.id, Config.config).where(
            Config.id.in_(config_ids), Config.group == 'component'))}


@db_api.context_manager.reader
def in_use_in(cnxt: context.RequestContext, stack_id: str) -> list[Run]:
    return list(cnxt.session.scalars(sqlalchemy.select(Run).where(
        Run.stack_id == stack_id, IN_USE)))


@db_api.context_manager.reader
def deferred_in(cnxt: context.RequestContext, stack_id: str,
                codes: abc.Iterable[str]) -> list[Run]:
    """List what is owed for these causes, in a stack and those under it."""
    return list(cnxt.session.scalars(sqlalchemy.select(Run).where(
        _in_stack(cnxt, stack_id), Run.state == 'DEFERRED',
        Run.code.in_(list(codes)))))


@db_api.context_manager.reader
def overdue(cnxt: context.RequestContext, now: datetime.datetime,
            limit: int, started_since: datetime.datetime | None,
            not_in_projects: abc.Collection[str]) -> list[Run]:
    query = sqlalchemy.select(Run).where(
        Run.deadline <= now, Run.project_id.not_in(not_in_projects))
    if started_since:
        query = query.where(Run.started_at >= started_since)
    return list(cnxt.session.scalars(
        query.order_by(Run.deadline).limit(limit)))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def postpone(cnxt: context.RequestContext, run: Run,
             until: datetime.datetime) -> None:
    cnxt.session.execute(
        sqlalchemy.update(Run).filter_by(id=run.id, version=run.version)
        .values(deadline=until),
        execution_options={'synchronize_session': False})


@db_api.context_manager.reader
def oldest_in(cnxt: context.RequestContext, states: abc.Collection[str],
              limit: int) -> list[Run]:
    """Return the oldest runs of all projects that are in these states."""
    return list(cnxt.session.scalars(
        sqlalchemy.select(Run).where(Run.state.in_(states))
        .order_by(Run.started_at).limit(limit)))


def _in_stack(cnxt: context.RequestContext,
              stack_id: str) -> sqlalchemy.ColumnElement[bool]:
    # An OR would keep the index from giving a stack's runs in order.
    if cnxt.session.scalar(sqlalchemy.select(Run.id).filter_by(
            root_stack_id=stack_id).limit(1)):
        return Run.root_stack_id == stack_id
    return Run.stack_id.in_(with_nested(cnxt, stack_id))


def _visible(cnxt: context.RequestContext) -> 'orm.Query[Run]':
    query: orm.Query[Run] = cnxt.session.query(Run)
    return query if cnxt.is_admin else query.filter_by(
        project_id=cnxt.project_id)


@db_api.context_manager.reader
def get(cnxt: context.RequestContext, run_id: str) -> Run | None:
    return _visible(cnxt).filter_by(id=run_id).options(
        orm.undefer(Run.output), orm.undefer(Run.whole_output)).first()


# The indexes that give runs in order, narrowest first, and what each needs.
_PAGE_INDEXES = {'server': ['server_id'], 'queue': ['rollout_id', 'state'],
                 'rollout': ['rollout_id'],
                 'project_state': ['project_id', 'state'],
                 'project': ['project_id'], 'state': ['state'], 'started': []}


@db_api.context_manager.reader
def history(cnxt: context.RequestContext, limit: int,
            marker: str | None = None, stack_id: str | None = None,
            since: datetime.datetime | None = None,
            ended_since: datetime.datetime | None = None,
            **equal: str) -> list[Run]:
    """Return a page of the caller's runs, newest first."""
    after = marker and _visible(cnxt).filter_by(id=marker).first()
    if marker and not after:
        raise exception.Invalid(reason=_('"marker" is not the ID of a run.'))
    query = _visible(cnxt).filter_by(**equal)
    if stack_id:
        query = query.filter(_in_stack(cnxt, stack_id))
    if since:
        query = query.filter(Run.started_at >= since)
    if ended_since:
        query = query.filter(Run.ended_at >= ended_since)
    if after and not (stack_id or 'deployment_id' in equal):
        # Left to choose, MariaDB reads from the newest run up to the marker.
        given = {*equal, *(() if cnxt.is_admin else ['project_id'])}
        index = next(name for name, columns in _PAGE_INDEXES.items()
                     if given.issuperset(columns))
        query = query.with_hint(Run, f'FORCE INDEX (ix_software_run_{index})',
                                'mysql')
    # A queued run would change its place among the pages when it started.
    order = 'position' if 'rollout_id' in equal else 'started_at'
    return list(utils.paginate_query(query, Run, limit, [order, 'id'], after,
                                     'desc'))


@db_api.context_manager.reader
def has_receipt(cnxt: context.RequestContext, deployment_id: str,
                receipt: str) -> bool:
    return bool(cnxt.session.scalar(sqlalchemy.select(Run.id).filter_by(
        deployment_id=deployment_id, receipt=receipt)))


@db_api.context_manager.reader
def with_nested(cnxt: context.RequestContext, stack_id: str) -> list[str]:
    """List a nested stack and those under it. Runs name their root anyway."""
    stack = heat_models.Stack
    family = level = [stack_id]
    if cnxt.session.scalar(sqlalchemy.select(stack.owner_id).filter_by(
            id=stack_id)):
        while level := list(cnxt.session.scalars(
                sqlalchemy.select(stack.id).where(stack.owner_id.in_(level)))):
            family = family + level
    return family


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def prune(cnxt: context.RequestContext, ended_before: datetime.datetime,
          limit: int) -> int:
    """Delete old runs, unless a deployment or a rollout depends on them."""
    has_rollout = sqlalchemy.exists().where(
        models.Rollout.id == Run.rollout_id)
    old = list(cnxt.session.scalars(sqlalchemy.select(Run.id).where(
        Run.ended_at < ended_before, ~IN_USE, ~has_rollout).limit(limit)))
    if old:
        cnxt.session.execute(sqlalchemy.delete(Run).where(Run.id.in_(old)))
    return len(old)


@db_api.context_manager.reader
def orphans(cnxt: context.RequestContext) -> list[str]:
    """List deployments that have runs in use, but no row and no resource."""
    row = heat_models.Resource
    has_resource = sqlalchemy.exists().where(
        row.stack_id == Run.stack_id,
        (row.uuid == Run.deployment_id)
        | (row.physical_resource_id == Run.deployment_id))
    has_row = sqlalchemy.exists().where(Deployment.id == Run.deployment_id)
    gone = sqlalchemy.select(Run.deployment_id).where(~has_row, ~has_resource)
    # Each way of being in use has an index, which an OR would not use.
    return list(cnxt.session.scalars(sqlalchemy.union(
        gone.where(Run.is_latest).with_hint(
            Run, 'FORCE INDEX (ix_software_run_in_use)', 'mysql'),
        gone.where(~Run.is_latest, Run.is_last_attempt),
        gone.where(Run.state == 'DEFERRED'))))


@db_api.context_manager.reader
def mismatched(cnxt: context.RequestContext) -> list[str]:
    """List deployments whose rows may say other than their latest runs."""
    status = Deployment.status
    return list(cnxt.session.scalars(
        sqlalchemy.select(Deployment.id).outerjoin(Run, IS_LATEST).where(
            Run.id.is_(None) | (Run.config_id != Deployment.config_id)
            | (status.in_(('COMPLETE', 'FAILED')) == Run.ended_at.is_(None))
            | ((status == 'COMPLETE') != (Run.state == 'SUCCEEDED')))))
