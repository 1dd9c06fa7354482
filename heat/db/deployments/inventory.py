# SPDX-License-Identifier: Apache-2.0

"""Queries that list servers. Each covers a whole page of them."""

from collections import abc
from typing import Any

from oslo_db.sqlalchemy import utils
import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.db import api as db_api
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.db import models as heat_models

Row = sqlalchemy.Row[Any]

_Server, _Run = models.Server, models.Run
_Resource, _Stack = heat_models.Resource, heat_models.Stack
_Data = heat_models.ResourceData

# A Nova server that was booted with no agent has a row, but no transport.
_HAS_TRANSPORT = (
    db_servers.IS_STACKLESS | _Server.last_poll_at.is_not(None)
    | sqlalchemy.exists().where(
        _Data.resource_id == _Resource.id,
        _Data.key.in_(db_servers.PUSHED + db_servers.POLLED)))


@db_api.context_manager.reader
def page(cnxt: context.RequestContext, limit: int,
         after: models.Server | None = None, stack_id: str | None = None,
         **equal: str) -> list[Row]:
    """List the caller's servers by name, each with where its resource is."""
    query = db_servers.EXISTING.add_columns(
        _Resource.name.label('resource_name'), _Resource.stack_id,
        _Resource.root_stack_id
    ).where(_HAS_TRANSPORT, _Server.project_id == cnxt.project_id,
            *(getattr(_Server, name) == equal[name] for name in equal))
    if stack_id:
        query = query.where(
            (_Resource.root_stack_id == stack_id)
            | _Resource.stack_id.in_(db_runs.with_nested(cnxt, stack_id)))
    return list(cnxt.session.execute(utils.paginate_query(
        query, _Server, limit, ['name', 'id', 'project_id'], after)))


@db_api.context_manager.reader
def stacks(cnxt: context.RequestContext,
           root_stack_ids: abc.Collection[str]) -> dict[str, Row]:
    """Map the ID of each stack in those trees to its place in its tree."""
    member = orm.aliased(_Resource)
    in_trees = sqlalchemy.select(member.stack_id).where(
        member.root_stack_id.in_(root_stack_ids))
    columns = sqlalchemy.select(_Stack.id, _Stack.name, _Stack.owner_id,
                                _Stack.backup, _Stack.parent_resource_name)
    return {row.id: row for row in cnxt.session.execute(sqlalchemy.union(
        columns.where(_Stack.id.in_(in_trees)),
        columns.where(_Stack.id.in_(root_stack_ids))))}


@db_api.context_manager.reader
def data_keys(cnxt: context.RequestContext,
              resource_ids: abc.Collection[int]) -> dict[int, list[str]]:
    """List the keys of each resource's data, newest first."""
    keys: dict[int, list[str]] = {}
    for resource_id, key in cnxt.session.execute(
            sqlalchemy.select(_Data.resource_id, _Data.key)
            .where(_Data.resource_id.in_(resource_ids))
            .order_by(_Data.id.desc())):
        keys.setdefault(resource_id, []).append(key)
    return keys


@db_api.context_manager.reader
def records(cnxt: context.RequestContext, server_ids: abc.Collection[str]
            ) -> dict[tuple[str, str], db_runs.Record]:
    """Gather the runs that tell what is owed, by server and deployment."""
    found: dict[tuple[str, str], db_runs.Record] = {}
    for run in cnxt.session.scalars(sqlalchemy.select(_Run).where(
            _Run.project_id == cnxt.project_id, _Run.server_id.in_(server_ids),
            _Run.is_last_attempt | (_Run.state == 'DEFERRED')
    ).order_by(_Run.started_at)):
        found.setdefault((run.server_id, run.deployment_id),
                         db_runs.Record()).runs.append(run)
    return found


@db_api.context_manager.reader
def count_registered(cnxt: context.RequestContext) -> int:
    return int(cnxt.session.scalar(
        sqlalchemy.select(sqlalchemy.func.count()).where(
            _Server.project_id == cnxt.project_id, db_servers.IS_STACKLESS)))
