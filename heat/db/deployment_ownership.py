# SPDX-License-Identifier: Apache-2.0

"""Queries for the project that a server or a deployment belongs to.

A nested stack that an admin's update made is in the admin's project, so
ownership is always that of the root stack.
"""

from collections import abc
from typing import Any

import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.db import api as db_api
from heat.db import models

Context = context.RequestContext

_Root = orm.aliased(models.Stack)
_IS_ROOT: sqlalchemy.ColumnElement[bool] = (
    _Root.id == sqlalchemy.func.coalesce(models.Resource.root_stack_id,
                                         models.Resource.stack_id))


@db_api.context_manager.reader
def project_of_stack(cnxt: Context, stack_id: str) -> str | None:
    return cnxt.session.scalar(  # type: ignore[no-any-return]
        sqlalchemy.select(_Root.tenant).join(models.Resource, _IS_ROOT)
        .where(models.Resource.stack_id == stack_id).limit(1))


@db_api.context_manager.reader
def stack_of_user_project(cnxt: Context, project_id: str) -> str | None:
    return cnxt.session.scalar(  # type: ignore[no-any-return]
        sqlalchemy.select(models.Stack.id)
        .where(models.Stack.stack_user_project_id == project_id).limit(1))


@db_api.context_manager.reader
def physical_ids_in_project(cnxt: Context, project_id: str,
                            ids: abc.Collection[str]) -> set[str]:
    return set(cnxt.session.scalars(
        sqlalchemy.select(models.Resource.physical_resource_id)
        .join(_Root, _IS_ROOT).where(
            _Root.tenant == project_id,
            models.Resource.physical_resource_id.in_(ids))))


@db_api.context_manager.reader
def deployments_to(cnxt: Context, server_id: str) -> list[sqlalchemy.Row[Any]]:
    """List every project's deployments to a server, without their configs."""
    deployment = models.SoftwareDeployment
    return list(cnxt.session.execute(
        sqlalchemy.select(deployment.id, deployment.config_id,
                          deployment.tenant)
        .where(deployment.server_id == server_id)))


@db_api.context_manager.reader
def is_user_of(cnxt: Context, server_id: str) -> bool:
    """Tell whether a stack's user may read that server's deployments.

    A server's or a deployment's user is for one server. Another kind, which a
    template made for itself, is for any server of its stack.
    """
    row, data = models.Resource, models.ResourceData
    own = cnxt.session.execute(
        sqlalchemy.select(row.physical_resource_id, row.rsrc_metadata,
                          models.SoftwareDeployment.server_id)
        .join(data, data.resource_id == row.id)
        .outerjoin(models.SoftwareDeployment,
                   models.SoftwareDeployment.id == row.physical_resource_id)
        .where(data.key == 'user_id', data.value == cnxt.user_id)).first()
    if own and 'os-collect-config' in (own.rsrc_metadata or ()):
        return bool(own.physical_resource_id == server_id)
    return not own or own.server_id in (None, server_id)
