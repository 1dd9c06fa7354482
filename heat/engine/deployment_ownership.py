# SPDX-License-Identifier: Apache-2.0

"""A server is served only the deployments of its own project."""

from collections import abc
import functools
from typing import Any
from typing import Protocol
from typing import TypeVar

from oslo_config import cfg

from heat.common import context
from heat.common import exception
from heat.db import api as db_api
from heat.db import deployment_ownership as db_ownership
from heat.rpc import api as rpc_api

Context = context.RequestContext
Json = dict[str, Any]


class _Deployment(Protocol):
    id: str
    tenant: str


_D = TypeVar('_D', bound=_Deployment)


def servable(cnxt: Context, server_id: str,
             deployments: list[_D]) -> list[_D]:
    """Keep those of a server's deployments that it may be served."""
    if (cfg.CONF.heat_stack_user_role in cnxt.roles
            and not db_ownership.is_user_of(cnxt, server_id)):
        raise exception.Forbidden()
    if not cnxt.is_admin and all(deployment.tenant == cnxt.project_id
                                 for deployment in deployments):
        return deployments
    server = db_api.resource_get_by_physical_resource_id(cnxt, server_id)
    if server is None and cnxt.is_admin:
        return deployments  # an admin's view of a server that Heat never saw
    stack_id = (server.stack_id if server else
                db_ownership.stack_of_user_project(cnxt, cnxt.project_id))
    project = stack_id and db_ownership.project_of_stack(cnxt, stack_id)
    return _of_project(cnxt, project or cnxt.project_id or '', deployments)


def _of_project(cnxt: Context, project: str,
                deployments: list[_D]) -> list[_D]:
    foreign = {deployment.id for deployment in deployments
               if deployment.tenant != project}
    if foreign:
        foreign -= db_ownership.physical_ids_in_project(cnxt, project, foreign)
    return [deployment for deployment in deployments
            if deployment.id not in foreign]


def _published_id(entry: object) -> object:
    """Tell an entry that Heat published from one that a template wrote."""
    if (isinstance(entry, dict)
            and rpc_api.SOFTWARE_CONFIG_CREATION_TIME in entry):
        return entry.get(rpc_api.SOFTWARE_CONFIG_ID)
    return None


def _without_foreign(cnxt: Context, resource: Json,
                     entries: list[object]) -> list[object]:
    stack = resource[rpc_api.RES_STACK_ID]
    deployments = db_ownership.deployments_to(
        cnxt, resource[rpc_api.RES_PHYSICAL_ID])
    if any(row.tenant != stack['tenant'] for row in deployments):
        project = db_ownership.project_of_stack(cnxt, stack['stack_id'])
        deployments = _of_project(cnxt, project, deployments)
    allowed = [None, *(row.config_id for row in deployments)]
    return [entry for entry in entries if _published_id(entry) in allowed]


def hide_foreign(describe: abc.Callable[..., Json]) -> abc.Callable[..., Json]:
    """Filter what was stored in a resource's metadata before this rule."""
    @functools.wraps(describe)
    def filtered(engine: object, cnxt: Context, *args: object,
                 **kwargs: object) -> Json:
        resource = describe(engine, cnxt, *args, **kwargs)
        metadata = resource.get(rpc_api.RES_METADATA) or {}
        entries = metadata.get('deployments')
        if isinstance(entries, list) and any(map(_published_id, entries)):
            resource[rpc_api.RES_METADATA] = {
                **metadata,
                'deployments': _without_foreign(cnxt, resource, entries)}
        return resource
    return filtered
