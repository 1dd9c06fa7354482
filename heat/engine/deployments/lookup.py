# SPDX-License-Identifier: Apache-2.0

"""Finding the runs of a deployment resource."""

import typing

from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.engine.deployments import plan
from heat.engine.deployments import service

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine.resources.openstack.heat import software_deployment

Deployment: typing.TypeAlias = 'software_deployment.SoftwareDeployment'


def deployment_id(rsrc: Deployment) -> str:
    # An ID that is the resource's UUID is known before its first run.
    return str(rsrc.resource_id or rsrc.uuid)


def target(rsrc: Deployment, server_id: object) -> service.Target:
    stack = rsrc.stack
    root_stack_id = rsrc.root_stack_id or stack.id
    project_id = (db_resources.project_of(rsrc.context, root_stack_id)
                  if stack.owner_id else None)
    return service.Target(
        project_id or stack.tenant_id, deployment_id(rsrc),
        str(server_id or ''), stack.id, root_stack_id, rsrc.name)


def record(rsrc: Deployment) -> db_runs.Record:
    return service.record(rsrc.context, deployment_id(rsrc))


def history(found: db_runs.Record) -> plan.History:
    return plan.History(found.latest, found.last_attempt, found.deferred)
