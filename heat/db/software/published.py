# SPDX-License-Identifier: Apache-2.0

"""Queries for rewriting servers' lists. Each covers any number of servers."""

from collections import abc
import dataclasses
from typing import Any

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models
from heat.db.software import resources
from heat.db.software import runs as db_runs

Row = sqlalchemy.Row[Any]

_Server, _Run = models.Server, models.Run
_Config, _Deployment = db_runs.Config, db_runs.Deployment
_Resource = heat_models.Resource
_Properties = heat_models.ResourcePropertiesData
_PROJECT: sqlalchemy.BindParameter[str] = sqlalchemy.bindparam('project_id')
_IDS: sqlalchemy.BindParameter[Any] = sqlalchemy.bindparam('server_ids')


@dataclasses.dataclass
class Stored:
    """What a server has stored, whether in its row or in its resource's."""

    metadata: dict[str, Any]
    is_held_by_api: bool
    property_value: object


_STORED = (
    sqlalchemy.select(_Server.id, _Server.held_at, _Server.own_metadata,
                      _Resource.rsrc_metadata, _Properties.data,
                      _Properties.encrypted)
    .outerjoin(_Resource, _Resource.id == _Server.resource_id)
    .outerjoin(_Properties, _Properties.id == _Resource.rsrc_prop_data_id)
    .where(_Server.id.in_(_IDS), _Server.project_id == _PROJECT))


@db_api.context_manager.reader
def stored(cnxt: context.RequestContext, project_id: str,
           server_ids: list[str], property_name: str) -> dict[str, Stored]:
    found = {}
    for row in cnxt.session.execute(_STORED, {'project_id': project_id,
                                              'server_ids': server_ids}):
        value = resources.property_value(row.data, row.encrypted,
                                         property_name)
        found[row.id] = Stored(row.rsrc_metadata or row.own_metadata or {},
                               row.held_at is not None, value)
    return found


_CONFIGS = (
    sqlalchemy.select(_Deployment.server_id, _Config.id, _Config.name,
                      _Config.group, _Config.config, _Config.created_at,
                      _Run.state, _Run.code, _Run.is_standalone)
    .select_from(_Deployment).join(_Deployment.config)
    .outerjoin(_Run, db_runs.IS_LATEST)
    .where(_Deployment.server_id.in_(_IDS), sqlalchemy.func.coalesce(
        _Run.project_id, _Deployment.tenant) == _PROJECT)
    # A deployment's own time is in whole seconds.
    .order_by(_Deployment.created_at, _Run.started_at, _Deployment.id))


_UNCLAIMED = (
    sqlalchemy.select(_Run.id, _Run.config_id, _Config.name)
    .select_from(_Deployment).join(_Deployment.config)
    .join(_Run, db_runs.IS_LATEST)
    .where(_Deployment.server_id.in_(_IDS), _Run.project_id == _PROJECT,
           _Run.script_state.is_(None),
           _Run.state.in_(('PUBLISHED', 'SERVED'))
           | (_Run.code == 'NO_SIGNAL') & _Run.served_at.is_(None))
    .order_by(_Deployment.created_at, _Run.started_at, _Deployment.id))


@db_api.context_manager.reader
def unclaimed(cnxt: context.RequestContext,
              server: models.Server) -> list[Row]:
    """List the runs that Heat's own agent has yet to take, in order."""
    return sorted(cnxt.session.execute(_UNCLAIMED, {
        'project_id': server.project_id, 'server_ids': [server.id]}),
        key=lambda row: row.name or '')


@db_api.context_manager.reader
def configs(cnxt: context.RequestContext, project_id: str,
            server_ids: abc.Collection[str]) -> dict[str, list[Row]]:
    """List each server's configs in order, with how their runs stand."""
    found: dict[str, list[Row]] = {server_id: [] for server_id in server_ids}
    rows = cnxt.session.execute(_CONFIGS, {'project_id': project_id,
                                           'server_ids': list(server_ids)})
    # MySQL also matches an ID that was given in another case.
    spelt = {server_id.lower().rstrip(): server_id for server_id in server_ids}
    for row in sorted(rows, key=lambda row: row.name or ''):
        server_id = (row.server_id if row.server_id in found
                     else spelt.get(row.server_id.lower().rstrip()))
        if server_id:
            found[server_id].append(row)
    return found
