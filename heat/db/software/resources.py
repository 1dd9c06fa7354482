# SPDX-License-Identifier: Apache-2.0

"""Queries of Heat's resources that load neither a stack nor a template."""

from collections import abc
import datetime
from typing import Any

from oslo_db import exception as db_exception
import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.common import crypt
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models

Row = sqlalchemy.Row[Any]

_Resource, _Data = heat_models.Resource, heat_models.ResourceData
_Stack = heat_models.Stack
_param = sqlalchemy.bindparam

UNDELETED = (_Resource.action != 'DELETE') | (_Resource.status != 'COMPLETE')

# A nested stack that an admin's update made is in the admin's project, so a
# resource's project is always that of its root stack.
IDENTITIES = sqlalchemy.select(
    _Resource.id, _Resource.uuid, _Resource.name, _Resource.action,
    _Resource.status, _Resource.physical_resource_id, _Resource.stack_id,
    _Stack.id.label('root_stack_id'), _Stack.tenant.label('project_id')
).select_from(_Resource).join(_Stack, _Stack.id == sqlalchemy.func.coalesce(
    _Resource.root_stack_id, _Resource.stack_id)).where(UNDELETED)


@db_api.retry_on_db_error
def merge(cnxt: context.RequestContext, row: models.Base) -> None:
    try:
        with db_api.context_manager.writer.using(cnxt) as session:
            session.merge(row)
    except db_exception.DBDuplicateEntry as error:  # a rival has inserted it
        raise db_exception.RetryRequest(error)


_PROJECT = sqlalchemy.select(_Stack.tenant).filter_by(id=_param('id'))


@db_api.context_manager.reader
def project_of(cnxt: context.RequestContext, stack_id: str) -> str | None:
    project: str | None = cnxt.session.scalar(_PROJECT, {'id': stack_id})
    return project


@db_api.context_manager.reader
def with_physical_id(cnxt: context.RequestContext, project_id: str,
                     physical_id: str) -> Row | None:
    """Search a project's resources. No index covers their physical IDs."""
    # IDENTITIES joins by an expression, which would read every project's.
    for its_stack in (_Stack.id == _Resource.root_stack_id,
                      (_Stack.id == _Resource.stack_id)
                      & _Resource.root_stack_id.is_(None)):
        row: Row | None = cnxt.session.execute(
            sqlalchemy.select(_Resource.id, _Resource.name)
            .join(_Stack, its_stack).where(
                _Stack.tenant == project_id, _Resource.action != 'DELETE',
                _Resource.physical_resource_id == physical_id
            ).order_by(_Resource.id)).first()
        if row:
            return row
    return None


@db_api.context_manager.reader
def of_deployment(cnxt: context.RequestContext, stack_id: str,
                  deployment_id: str) -> Row | None:
    """Find a deployment's resource, in that stack or in its backup."""
    family = [stack_id, *cnxt.session.scalars(
        sqlalchemy.select(_Stack.id).where(_Stack.owner_id == stack_id,
                                           _Stack.backup))]
    row: Row | None = cnxt.session.execute(IDENTITIES.where(
        _Resource.stack_id.in_(family),
        _Resource.physical_resource_id == deployment_id)).first()
    return row


@db_api.context_manager.reader
def with_data(cnxt: context.RequestContext, key: str,
              resource_id: int | None = None) -> list[Row]:
    """List the resources that have that data, each with its `value`."""
    query = IDENTITIES.add_columns(_Data.value).join(
        _Data, (_Data.resource_id == _Resource.id) & (_Data.key == key))
    if resource_id is not None:
        query = query.where(_Resource.id == resource_id)
    return list(cnxt.session.execute(query))


_PARENT_DATA = (sqlalchemy.select(_Data.value).select_from(_Stack)
                .join(_Resource, (_Resource.stack_id == _Stack.owner_id)
                      & (_Resource.physical_resource_id == _Stack.id))
                .join(_Data, _Data.resource_id == _Resource.id)
                .where(_Stack.id == _param('id'), _Data.key == _param('key')))


@db_api.context_manager.reader
def parent_data(cnxt: context.RequestContext, stack_id: str,
                key: str) -> str | None:
    """Return data of the resource that a nested stack belongs to."""
    value: str | None = cnxt.session.scalar(_PARENT_DATA,
                                            {'id': stack_id, 'key': key})
    return value


@db_api.context_manager.reader
def of_user(cnxt: context.RequestContext, stack_id: str) -> Row | None:
    """Find the resource whose user is calling, in that stack's whole tree."""
    root_stack_id = db_api.stack_get_root_id(cnxt, stack_id)
    row: Row | None = cnxt.session.execute(
        IDENTITIES.join(_Data, _Data.resource_id == _Resource.id).where(
            _Resource.root_stack_id == root_stack_id, _Data.key == 'user_id',
            _Data.value == cnxt.user_id)).first()
    return row


@db_api.context_manager.reader
def unsettled(cnxt: context.RequestContext, stack_id: str) -> list[Row]:
    """List the resources that have not reached their stack's template."""
    return list(cnxt.session.execute(
        sqlalchemy.select(_Resource.name, _Resource.status)
        .join(_Stack, _Stack.id == _Resource.stack_id).where(
            _Stack.id == stack_id, _Resource.replaced_by.is_(None), UNDELETED,
            (_Resource.status != 'COMPLETE') | (_Resource.action == 'INIT')
            | (_Resource.current_template_id != _Stack.raw_template_id))))


def _is_backup(stack: Any, of_id: object, of_name: Any) -> Any:
    """The legacy engine moves a replaced resource to a backup stack."""
    return (stack.owner_id == of_id) & (stack.name == of_name + '*')


@db_api.context_manager.reader
def generations(cnxt: context.RequestContext, stack_id: str,
                name: str) -> list[Row]:
    """List the resources that have a name, oldest first, with their users."""
    given = orm.aliased(_Stack)
    backup_or_owner = sqlalchemy.select(_Stack.id).join(
        given, _is_backup(_Stack, given.id, given.name)
        | _is_backup(given, _Stack.id, _Stack.name)
    ).where(given.id == stack_id)
    family = [stack_id, *cnxt.session.scalars(backup_or_owner)]
    return list(cnxt.session.execute(
        sqlalchemy.select(
            _Resource.id, _Resource.action, _Resource.status,
            _Resource.physical_resource_id, _Resource.current_template_id,
            _Resource.stack_id, _Data.value.label('user_id'))
        .outerjoin(_Data, (_Data.resource_id == _Resource.id)
                   & (_Data.key == 'user_id'))
        .where(_Resource.stack_id.in_(family), _Resource.name == name,
               UNDELETED).order_by(_Resource.id)))


_named, _holder = orm.aliased(_Stack), orm.aliased(_Stack)
_ITS_SERVER = ((models.Server.resource_id == _Resource.id)
               & (models.Server.id == _Resource.physical_resource_id))
_OWN_ROW = sqlalchemy.select(
    _Resource.id, _Resource.uuid, _Resource.stack_id, _Resource.action,
    _Resource.status, _Resource.status_reason, _Resource.updated_at,
    _Resource.current_template_id, _holder.raw_template_id,
    _Resource.physical_resource_id, _Resource.rsrc_metadata, models.Server,
).select_from(_named).join(_holder, (_holder.id == _named.id) | _is_backup(
    _holder, _param('stack_id'), _named.name)
).join(_Resource, _Resource.stack_id == _holder.id
       ).join(_Data, _Data.resource_id == _Resource.id
              ).outerjoin(models.Server, _ITS_SERVER).where(
    _named.id == _param('stack_id'), _named.name == _param('stack_name'),
    _named.deleted_at.is_(None),
    _named.stack_user_project_id == _param('project_id'),
    _Resource.name == _param('name'), _Data.key == 'user_id',
    _Data.value == _param('user_id'), UNDELETED)


@db_api.context_manager.reader
def own_row(cnxt: context.RequestContext, stack_id: str, stack_name: str,
            name: str) -> Row | None:
    """Return the resource of that name whose user is calling, in one query."""
    row: Row | None = cnxt.session.execute(_OWN_ROW, {
        'stack_id': stack_id, 'stack_name': stack_name, 'name': name,
        'project_id': cnxt.project_id, 'user_id': cnxt.user_id}).first()
    return row


_URLS = sqlalchemy.select(
    _Resource.uuid, _Data.value, _Data.redact, _Data.decrypt_method
).select_from(_Resource).join(_Stack, _Stack.id == _Resource.stack_id).join(
    _Data, _Data.resource_id == _Resource.id
).where(_Data.key == _param('key'), _Stack.deleted_at.is_(None), UNDELETED)
_WITH_URL = _URLS.add_columns(
    _Resource.id, _Resource.action, _Resource.rsrc_metadata, models.Server
).outerjoin(models.Server, _ITS_SERVER).where(_Resource.uuid == _param('uuid'))


def property_value(data: dict[str, Any] | None, encrypted: bool | None,
                   name: str) -> object:
    """Read one of a resource's stored properties, decrypting only that."""
    value = (data or {}).get(name)
    if encrypted and value is not None:
        return crypt.decrypted_dict({name: value})[name]
    return value


def _url(row: Row) -> str:
    return str(crypt.decrypt(row.decrypt_method, row.value) if row.redact
               else row.value)


@db_api.context_manager.reader
def with_url(cnxt: context.RequestContext, uuid: str,
             key: str) -> tuple[Row, str] | None:
    """Return a resource, and the URL in its data, in one query."""
    row = cnxt.session.execute(_WITH_URL, {'uuid': uuid, 'key': key}).first()
    return None if row is None else (row, _url(row))


@db_api.context_manager.reader
def urls(cnxt: context.RequestContext, uuids: abc.Collection[str],
         key: str) -> dict[str, str]:
    """Map resources to the URLs in their data."""
    return {row.uuid: _url(row) for row in cnxt.session.execute(
        _URLS.where(_Resource.uuid.in_(uuids)), {'key': key})}


@db_api.context_manager.reader
def births(cnxt: context.RequestContext,
           root_stack_id: str) -> dict[str, datetime.datetime]:
    """Map each physical ID in a tree of stacks to when its row was made."""
    physical_id = _Resource.physical_resource_id
    return dict(cnxt.session.execute(
        sqlalchemy.select(physical_id,
                          sqlalchemy.func.min(_Resource.created_at))
        .where(_Resource.root_stack_id == root_stack_id,
               physical_id.is_not(None), UNDELETED)
        .group_by(physical_id)).all())
