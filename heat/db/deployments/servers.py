# SPDX-License-Identifier: Apache-2.0

"""Queries of servers, each with the resource that it is delivered through."""

from collections import abc
import dataclasses
import datetime
from typing import Any

import sqlalchemy

from heat.common import context
from heat.common import crypt
from heat.db import api as db_api
from heat.db.deployments import models
from heat.db.deployments import resources
from heat.db import models as heat_models

_Server = models.Server
_Resource, _Data = heat_models.Resource, heat_models.ResourceData

# The resource data that each kind of transport leaves on a server.
SWIFT_URL, ZAQAR_QUEUE = PUSHED = 'metadata_put_url', 'metadata_queue_id'
POLLED = 'user_id', 'poll_url'

# An older Heat may have deleted the resource, and left our row.
_IS_ITS_RESOURCE = ((_Resource.id == _Server.resource_id)
                    & (_Resource.physical_resource_id == _Server.id)
                    & (_Resource.action != 'DELETE'))


@dataclasses.dataclass(frozen=True)
class Server:
    row: models.Server
    # It is a DeployedServer, so no other service knows whether it exists.
    is_known_to_heat_only: bool
    data_keys: frozenset[str]

    @property
    def is_pushed(self) -> bool:
        return not self.data_keys.isdisjoint(PUSHED)

    @property
    def is_polled(self) -> bool:
        return not self.is_pushed and bool(
            self.row.last_poll_at or self.data_keys.intersection(POLLED))


@db_api.context_manager.reader
def get(cnxt: context.RequestContext, project_id: str,
        server_id: str) -> Server | None:
    found = cnxt.session.execute(
        sqlalchemy.select(_Server, _Resource.uuid, _Data.key)
        .join(_Resource, _IS_ITS_RESOURCE)
        .outerjoin(_Data, _Data.resource_id == _Resource.id)
        .where(_Server.id == server_id, _Server.project_id == project_id)
    ).all()
    if not found:
        return None
    return Server(found[0].Server, found[0].uuid == server_id,
                  frozenset(each.key for each in found))


def find(cnxt: context.RequestContext, project_id: str,
         server_id: str) -> Server | None:
    """Like get(), but take any resource with that physical ID as a server."""
    server: Server | None = get(cnxt, project_id, server_id)
    if not server and (row := resources.with_physical_id(cnxt, project_id,
                                                         server_id)):
        register(cnxt, project_id, server_id, row.id, name=row.name)
        server = get(cnxt, project_id, server_id)
    return server


def register(cnxt: context.RequestContext, project_id: str, server_id: str,
             resource_id: int, **values: object) -> None:
    resources.merge(cnxt, _Server(id=server_id, project_id=project_id,
                                  resource_id=resource_id, **values))


@db_api.context_manager.writer
def update(cnxt: context.RequestContext, server: models.Server,
           values: abc.Mapping[str, object], **only_if: object) -> bool:
    return bool(cnxt.session.execute(
        sqlalchemy.update(_Server).values(values).filter_by(
            id=server.id, project_id=server.project_id, **only_if),
        execution_options={'synchronize_session': False}).rowcount)


@db_api.context_manager.reader
def of_resource(cnxt: context.RequestContext,
                resource_id: int) -> list[models.Server]:
    return list(cnxt.session.scalars(
        sqlalchemy.select(_Server).filter_by(resource_id=resource_id)))


@db_api.context_manager.writer
def delete(cnxt: context.RequestContext, server: models.Server) -> None:
    cnxt.session.execute(sqlalchemy.delete(_Server).filter_by(
        id=server.id, project_id=server.project_id))


@db_api.context_manager.reader
def orphans(cnxt: context.RequestContext) -> list[models.Server]:
    return list(cnxt.session.scalars(sqlalchemy.select(_Server).where(
        ~sqlalchemy.exists().where(_Resource.id == _Server.resource_id,
                                   resources.UNDELETED))))


@db_api.context_manager.reader
def unregistered(cnxt: context.RequestContext) -> list[sqlalchemy.Row[Any]]:
    """List the resources that configure an agent, and have no row here."""
    metadata = sqlalchemy.type_coerce(_Resource.rsrc_metadata, sqlalchemy.Text)
    return list(cnxt.session.execute(resources.IDENTITIES.where(
        _Resource.physical_resource_id.is_not(None),
        _Resource.action != 'DELETE',
        ~sqlalchemy.exists().where(_Server.resource_id == _Resource.id),
        metadata.contains('"os-collect-config"'))))


@db_api.context_manager.reader
def to_push(cnxt: context.RequestContext, now: datetime.datetime,
            limit: int) -> list[models.Server]:
    return list(cnxt.session.scalars(
        sqlalchemy.select(_Server).where(_Server.push_at <= now)
        .order_by(_Server.push_at).limit(limit)))


@db_api.context_manager.reader
def property_values(cnxt: context.RequestContext,
                    server_ids: abc.Collection[str],
                    name: str) -> dict[str, object]:
    """Map the caller's servers to one of their stored properties."""
    stored = heat_models.ResourcePropertiesData
    query = (sqlalchemy.select(_Server.id, stored.data, stored.encrypted)
             .join(_Resource, _IS_ITS_RESOURCE)
             .join(stored, stored.id == _Resource.rsrc_prop_data_id)
             .where(_Server.id.in_(server_ids)))
    if not cnxt.is_admin:
        query = query.where(_Server.project_id == cnxt.project_id)
    return {server_id: (crypt.decrypted_dict({name: data[name]})
                        if encrypted else data)[name]
            for server_id, data, encrypted in cnxt.session.execute(query)
            if name in (data or ())}
