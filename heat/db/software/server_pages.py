# SPDX-License-Identifier: Apache-2.0

"""Queries that list servers. Each covers a whole page of them."""

from collections import abc
import datetime
import json
from typing import Any

from oslo_db.sqlalchemy import utils
import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models
from heat.db.software import resources as db_resources
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers

Row = sqlalchemy.Row[Any]
Condition = sqlalchemy.ColumnElement[bool]

_Server, _Run = models.Server, models.Run
_Resource, _Stack = heat_models.Resource, heat_models.Stack
_Data = heat_models.ResourceData

# A Nova server that was booted with no agent has a row, but no transport.
_HAS_TRANSPORT = (
    db_servers.IS_STACKLESS | _Server.last_poll_at.is_not(None)
    # MariaDB may answer an EXISTS by reading the whole table first.
    | sqlalchemy.select(_Data.id).where(
        _Data.resource_id == _Resource.id,
        _Data.key.in_(db_servers.PUSHED + db_servers.POLLED)
    ).limit(1).scalar_subquery().is_not(None))

# What a server must meet to pass a filter. The engine judges those that do.
MAY_BE_BEHIND = sqlalchemy.exists().where(
    _Run.server_id == _Server.id,
    (_Run.state == 'DEFERRED')
    | (_Run.is_last_attempt | _Run.is_latest & (_Run.action == 'RESUME'))
    & (_Run.state != 'SUCCEEDED'))
MAY_BE_BUSY = _Server.last_poll_served | sqlalchemy.exists().where(
    _Run.server_id == _Server.id, db_runs.IS_BEING_RUN)
HAS_POLLED = _Server.last_poll_at.is_not(None)


def may_be_held(property_name: str) -> Condition:
    stored, key = heat_models.ResourcePropertiesData, f'"{property_name}": '
    unless_false = sqlalchemy.func.replace(stored.data, f'{key}false', '',
                                           type_=sqlalchemy.Text)
    return _Server.held_at.is_not(None) | sqlalchemy.select(
        unless_false.contains(key, autoescape=True)
    ).where(stored.id == _Resource.rsrc_prop_data_id).scalar_subquery()


def last_polled_before(moment: datetime.datetime) -> Condition:
    return _Server.last_poll_at < moment


def may_have_tags(all_of: abc.Iterable[str],
                  any_of: abc.Sequence[str]) -> list[Condition]:
    """MySQL ignores case here, so no server can be ruled out for a tag."""
    def may_have(tag: str) -> Condition:
        return sqlalchemy.type_coerce(_Server.tags, sqlalchemy.Text).contains(
            json.dumps(tag), autoescape=True)

    conditions = list(map(may_have, all_of))
    if any_of:
        conditions.append(sqlalchemy.or_(*map(may_have, any_of)))
    return conditions


@db_api.context_manager.reader
def names_and_tags(cnxt: context.RequestContext, project_id: str,
                   conditions: list[Condition]) -> list[Row]:
    """List all of a project's servers that meet the conditions, by name."""
    return list(cnxt.session.execute(
        db_servers.EXISTING.with_only_columns(_Server.id, _Server.name,
                                              _Server.tags)
        .where(_HAS_TRANSPORT, _Server.project_id == project_id, *conditions)
        .order_by(_Server.name, _Server.id)))


@db_api.context_manager.reader
def page(cnxt: context.RequestContext, limit: int,
         after: models.Server | None = None, stack_id: str | None = None,
         conditions: abc.Iterable[Condition] = (), **equal: str) -> list[Row]:
    """List the caller's servers by name, each with where its resource is."""
    query = db_servers.EXISTING.add_columns(
        _Resource.name.label('resource_name'), _Resource.stack_id,
        _Resource.root_stack_id
    ).where(_HAS_TRANSPORT, _Server.project_id == cnxt.project_id, *conditions,
            *(getattr(_Server, name) == equal[name] for name in equal))
    if stack_id:
        query = query.where(
            (_Resource.root_stack_id == stack_id)
            | _Resource.stack_id.in_(db_runs.with_nested(cnxt, stack_id)))
    elif after:
        # Left to choose, MariaDB reads from the first name up to the marker.
        query = query.with_hint(
            _Server, 'FORCE INDEX (ix_software_server_name)', 'mysql')
    return list(cnxt.session.execute(utils.paginate_query(
        query, _Server, limit, ['name', 'id', 'project_id'], after)))


@db_api.context_manager.reader
def stacks(cnxt: context.RequestContext,
           stack_ids: abc.Set[str]) -> dict[str, Row]:
    """Map these stacks, and those above them, to their places in the tree."""
    found: dict[str, Row] = {}
    while stack_ids:
        level = cnxt.session.execute(sqlalchemy.select(
            _Stack.id, _Stack.name, _Stack.owner_id, _Stack.backup,
            _Stack.parent_resource_name).where(_Stack.id.in_(stack_ids))).all()
        found.update((row.id, row) for row in level)
        stack_ids = {row.owner_id for row in level} - {None, *found}
    return found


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
            _Run.stack_id.is_not(None), db_runs.IN_USE
    ).order_by(_Run.started_at)):
        found.setdefault((run.server_id, run.deployment_id),
                         db_runs.Record()).runs.append(run)
    return found


@db_api.context_manager.reader
def stacks_deploying_to(cnxt: context.RequestContext,
                        server: models.Server) -> list[str]:
    """Name the root stacks that have a deployment to a server."""
    stored = heat_models.ResourcePropertiesData
    # One that runs only on DELETE has no run yet.
    by_property = sqlalchemy.select(_Resource.id).join(
        stored, stored.id == _Resource.rsrc_prop_data_id).where(
            _Resource.root_stack_id == _Stack.id, db_resources.UNDELETED,
            sqlalchemy.type_coerce(stored.data, sqlalchemy.Text).contains(
                f'"server": "{server.id}"', autoescape=True))
    # Stored properties may be encrypted.
    by_run = sqlalchemy.select(_Run.root_stack_id).where(
        _Run.server_id == server.id, db_runs.IN_USE)
    return list(cnxt.session.scalars(sqlalchemy.select(_Stack.name).where(
        _Stack.tenant == server.project_id, _Stack.deleted_at.is_(None),
        _Stack.id.in_(by_run) | by_property.exists()).order_by(_Stack.name)))


@db_api.context_manager.reader
def count_registered(cnxt: context.RequestContext) -> int:
    return int(cnxt.session.scalar(
        sqlalchemy.select(sqlalchemy.func.count()).where(
            _Server.project_id == cnxt.project_id, db_servers.IS_STACKLESS)))
