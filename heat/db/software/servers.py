# SPDX-License-Identifier: Apache-2.0

"""Queries of servers, and of the resources that most of them are."""

from collections import abc
import dataclasses
import datetime
from typing import Any

from oslo_db import api as oslo_db_api
import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db import resource_metadata
from heat.db.software import models
from heat.db.software import resources
from heat.db.software import server_changes as db_changes

_Server = models.Server
_Resource, _Data = heat_models.Resource, heat_models.ResourceData
_Properties = heat_models.ResourcePropertiesData
_param = sqlalchemy.bindparam

# The resource data that each kind of transport leaves on a server.
SWIFT_URL, ZAQAR_QUEUE = PUSHED = 'metadata_put_url', 'metadata_queue_id'
POLL_URL = 'poll_url'
POLLED = 'user_id', POLL_URL

# An older Heat may have deleted the resource, and left our row.
_IS_ITS_RESOURCE = ((_Resource.id == _Server.resource_id)
                    & (_Resource.physical_resource_id == _Server.id)
                    & (_Resource.action != 'DELETE'))
IS_STACKLESS = _Server.resource_id.is_(None)
ANY_TO_PUSH = sqlalchemy.exists().where(_Server.push_at <= models.NOW)
# Each server that exists, with its resource if it has one.
EXISTING = (sqlalchemy.select(_Server).outerjoin(_Resource, _IS_ITS_RESOURCE)
            .where(IS_STACKLESS | _Resource.id.is_not(None)))


@dataclasses.dataclass(frozen=True)
class Server:
    row: models.Server
    # It is registered or a DeployedServer, so no other service knows of it.
    is_known_to_heat_only: bool
    data_keys: frozenset[str]

    @property
    def is_pushed(self) -> bool:
        return not self.data_keys.isdisjoint(PUSHED)

    @property
    def is_polled(self) -> bool:
        return not self.is_pushed and bool(
            self.row.resource_id is None or self.row.last_poll_at
            or self.data_keys.intersection(POLLED))


_IN_PROJECT = _Server.project_id == _param('project_id')
_BY_ID = EXISTING.where(_Server.id.in_(_param('ids')))
_WITH_DATA_KEYS = _BY_ID.add_columns(_Resource.uuid, _Data.key).outerjoin(
    _Data, _Data.resource_id == _Resource.id).where(_IN_PROJECT)


@db_api.context_manager.reader
def get_all(cnxt: context.RequestContext, project_id: str,
            server_ids: abc.Collection[str]) -> list[Server]:
    keys: dict[tuple[models.Server, str | None], set[str]] = {}
    for row, uuid, key in cnxt.session.execute(
            _WITH_DATA_KEYS,
            {'ids': list(server_ids), 'project_id': project_id}):
        keys.setdefault((row, uuid), set()).add(key)
    return [Server(row, uuid in (row.id, None), frozenset(found))
            for (row, uuid), found in keys.items()]


def get(cnxt: context.RequestContext, project_id: str,
        server_id: str) -> Server | None:
    return next(iter(get_all(cnxt, project_id, [server_id])), None)


def of_row(cnxt: context.RequestContext, row: models.Server) -> Server | None:
    """Like get(), with no query unless there is a resource to read."""
    if row.resource_id is None:
        return Server(row, True, frozenset())
    return get(cnxt, row.project_id, row.id)


_POLLS_WITH = sqlalchemy.func.coalesce(_Server.agent_session,
                                       _Server.token_digest)
_REGISTERED = sqlalchemy.select(_Server).filter_by(id=_param('id'),
                                                   resource_id=None)
_WITH_TOKEN = _REGISTERED.where(_POLLS_WITH == _param('digest')).options(
    orm.undefer(_Server.own_metadata))


@db_api.context_manager.reader
def registered(cnxt: context.RequestContext,
               server_id: str) -> models.Server | None:
    row: models.Server | None = cnxt.session.scalar(_REGISTERED,
                                                    {'id': server_id})
    return row


@db_api.context_manager.reader
def with_token(cnxt: context.RequestContext, server_id: str,
               token_digest: str) -> models.Server | None:
    """Return a server that has no stack, with its metadata."""
    row: models.Server | None = cnxt.session.scalar(
        _WITH_TOKEN, {'id': server_id, 'digest': token_digest})
    return row


@db_api.context_manager.reader
def token_digests(cnxt: context.RequestContext,
                  server_ids: abc.Collection[str]) -> dict[str, str]:
    """Map those servers that have no stack to the digests of their tokens."""
    return dict(cnxt.session.execute(
        sqlalchemy.select(_Server.id, _POLLS_WITH).where(
            _Server.id.in_(server_ids), IS_STACKLESS,
            _Server.token_digest.is_not(None))).all())


@db_api.context_manager.reader
def agent_sessions(cnxt: context.RequestContext,
                   uuids: abc.Collection[str]) -> dict[str, str]:
    """Map resources to the digests of the tokens that their agents have."""
    return dict(cnxt.session.execute(
        sqlalchemy.select(_Resource.uuid, _Server.agent_session)
        .join(_Server, _IS_ITS_RESOURCE).where(
            _Resource.uuid.in_(uuids), _Server.agent_session.is_not(None))
    ).all())


def find_all(cnxt: context.RequestContext, project_id: str,
             server_ids: abc.Collection[str]) -> dict[str, Server | None]:
    known = {server.row.id: server
             for server in get_all(cnxt, project_id, server_ids)}
    return {server_id: known.get(server_id)
            or find(cnxt, project_id, server_id) for server_id in server_ids}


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
             resource_id: int | None, **values: object) -> None:
    resources.merge(cnxt, _Server(id=server_id, project_id=project_id,
                                  resource_id=resource_id, **values))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def update(cnxt: context.RequestContext, server: models.Server,
           values: abc.Mapping[str, object], **only_if: object) -> bool:
    return bool(cnxt.session.execute(
        sqlalchemy.update(_Server).values(values).filter_by(
            id=server.id, project_id=server.project_id, **only_if),
        execution_options={'synchronize_session': False}).rowcount)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def update_for_polls(cnxt: context.RequestContext, server: models.Server,
                     values: abc.Mapping[str, object]) -> None:
    """Make a change after which its next poll must reach an engine."""
    update(cnxt, server, values)
    db_changes.add(cnxt, [db_changes.source(server)])


@oslo_db_api.wrap_db_retry(max_retries=2, retry_on_deadlock=True,
                           retry_interval=0.05)
@db_api.context_manager.writer
def note_polls(cnxt: context.RequestContext,
               keys: abc.Collection[abc.Sequence[str]], at: datetime.datetime,
               unless_after: datetime.datetime) -> None:
    """Set the time of servers' last polls. A key is an ID and a project."""
    cnxt.session.connection().execute(sqlalchemy.update(_Server).where(
        _Server.id.in_([key[0] for key in keys]),
        # As text, since MariaDB takes a second to plan an IN of 300 pairs.
        (_Server.id + ' ' + _Server.project_id).in_(
            [' '.join(key) for key in keys]),
        # What has been published or served since is newer than these polls.
        ~_Server.has_news, ~_Server.last_poll_served,
        (_Server.last_poll_at <= unless_after)
        | (_Server.last_poll_at < at) & _Server.slow_poll_seconds.is_not(None)
    ).values(last_poll_at=at, slow_poll_seconds=None))


_LOCK_RESOURCES = sqlalchemy.update(_Resource).where(
    _Resource.id.in_(_param('ids'))).values(atomic_key=_Resource.atomic_key)
_THESE = _Server.id.in_(_param('ids')) & (_Server.project_id == _param('of'))
_LOCK = sqlalchemy.update(_Server).where(_THESE).values(
    revision=_Server.revision + 1)


def lock(cnxt: context.RequestContext, *servers: models.Server) -> None:
    """Keep others from writing their metadata until this transaction ends.

    Every writer locks in this order: resources, servers, runs, deployments.
    SQLite locks only for a write, and Galera only for one that changes a row.
    """
    connection = cnxt.session.connection()
    if ids := [each.resource_id for each in servers if each.resource_id]:
        connection.execute(_LOCK_RESOURCES, {'ids': ids})
    connection.execute(_LOCK, {'ids': [each.id for each in servers],
                               'of': servers[0].project_id})


_NOTE_NEW_LISTS = sqlalchemy.update(_Server).where(_THESE).values(
    revision=_Server.revision + 1, has_news=True)


def note_new_lists(cnxt: context.RequestContext, servers: list[models.Server],
                   push_at: datetime.datetime | None) -> None:
    if servers:
        cnxt.session.connection().execute(_NOTE_NEW_LISTS, {
            'ids': [each.id for each in servers], 'of': servers[0].project_id,
            'push_at': push_at})


_OWN_METADATA = sqlalchemy.select(_Server.own_metadata).where(
    _Server.id == _param('id'), _IN_PROJECT)


@db_api.context_manager.reader
def metadata(cnxt: context.RequestContext,
             server: models.Server) -> dict[str, Any]:
    if server.resource_id is not None:
        return resource_metadata.get(cnxt, server.resource_id) or {}
    return cnxt.session.scalar(
        _OWN_METADATA, {'id': server.id, 'project_id': server.project_id}
    ) or {}


_WRITE_OWN = sqlalchemy.update(_Server).where(
    _Server.id == _param('server_id'), _Server.project_id == _param('of'))


def write_metadata(cnxt: context.RequestContext,
                   values: abc.Mapping[models.Server, dict[str, Any]]) -> None:
    """Write under lock()."""
    for server, value in values.items():
        if server.resource_id is None:
            cnxt.session.connection().execute(_WRITE_OWN, {
                'server_id': server.id, 'of': server.project_id,
                'own_metadata': value})
        else:
            resource_metadata.write(cnxt, server.resource_id, value)
    db_changes.add(cnxt, map(db_changes.source, values))


@db_api.context_manager.reader
def of_resource(cnxt: context.RequestContext,
                resource_id: int | None) -> list[models.Server]:
    # A resource that was never stored has no ID, like a registered server.
    return list(cnxt.session.scalars(sqlalchemy.select(_Server).where(
        ~IS_STACKLESS, _Server.resource_id == resource_id)))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def delete(cnxt: context.RequestContext, server: models.Server) -> None:
    cnxt.session.execute(sqlalchemy.delete(_Server).filter_by(
        id=server.id, project_id=server.project_id))
    db_changes.add(cnxt, [db_changes.source(server)])


@db_api.context_manager.reader
def orphans(cnxt: context.RequestContext) -> list[models.Server]:
    return list(cnxt.session.scalars(sqlalchemy.select(_Server).where(
        ~IS_STACKLESS,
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


_WITH_PROPERTIES = _BY_ID.add_columns(
    _Properties.data, _Properties.encrypted
).outerjoin(_Properties, _Properties.id == _Resource.rsrc_prop_data_id)
_OWN_WITH_PROPERTIES = _WITH_PROPERTIES.where(_IN_PROJECT)


@db_api.context_manager.reader
def with_property(cnxt: context.RequestContext, project_id: str | None,
                  server_ids: abc.Collection[str],
                  name: str) -> list[tuple[models.Server, object]]:
    """Pair servers with a stored property, which may be None."""
    rows = cnxt.session.execute(
        _OWN_WITH_PROPERTIES if project_id else _WITH_PROPERTIES,
        {'ids': list(server_ids), 'project_id': project_id})
    return [(row, resources.property_value(data, encrypted, name))
            for row, data, encrypted in rows]


@db_api.context_manager.reader
def silent_or_back(cnxt: context.RequestContext, lately: datetime.datetime,
                   after_id: str, limit: int) -> list[models.Server]:
    """List servers of which the last notice may no longer hold."""
    return list(cnxt.session.scalars(EXISTING.where(
        _Server.id > after_id,
        _Server.silent_since.is_(None) & (_Server.last_poll_at < lately)
        | (_Server.last_poll_at > _Server.silent_since)
    ).order_by(_Server.id).limit(limit)))
