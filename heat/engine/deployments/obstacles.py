# SPDX-License-Identifier: Apache-2.0

"""What can keep a deployment resource from issuing a run."""

import contextlib
import time

from oslo_utils import strutils

from heat.common import context
from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import lookup
from heat.engine.deployments import plan
from heat.engine.deployments import schema
from heat.engine.deployments import service
from heat.engine.deployments import states
from heat.engine.deployments import turns
from heat.engine.deployments import unreachable
from heat.engine.guests import holds
from heat.engine import properties
from heat.engine import stack as parser
from heat.objects import resource as resource_objects

# The server's own update may be waiting for this very DELETE.
_RELEASE_SECONDS = 30


def first(rsrc: lookup.Deployment, props: properties.Properties, action: str,
          record: db_runs.Record) -> states.Code | None:
    """Say why no run is to be issued now, if none is."""
    if is_held(rsrc, props, action):
        return states.Code.HELD
    if action in (plan.CREATE, plan.UPDATE) and rsrc.name in turns.of_members(
            rsrc.context, rsrc.stack).waiting:
        return states.Code.NOT_REACHED
    if (props[schema.ON_UNREACHABLE] == schema.DEFER
            and props['signal_transport'] != 'NO_SIGNAL'):
        target = lookup.target(rsrc, props['server'])
        if unreachable.is_away(rsrc.context, target.project_id,
                               target.server_id, record):
            return states.Code.UNREACHABLE
    return None


def is_held(rsrc: lookup.Deployment, props: properties.Properties,
            action: str | None = None) -> bool:
    flag = props[holds.PROPERTY]
    if flag and action not in (plan.CREATE, plan.UPDATE):
        # A group's member has a copy of its server's hold, which only a batch
        # of an update refreshes.
        flag = db_resources.parent_data(rsrc.context, rsrc.stack.id,
                                        schema.GROUP_IS_HELD) != 'False'
    return bool(flag or holds.held_servers(rsrc.context, [props['server']]))


def await_release(rsrc: lookup.Deployment) -> None:
    """Let an update that is releasing a server get to it, before a DELETE.

    A member that has been removed no longer depends on its server.
    """
    target = lookup.target(rsrc, rsrc.properties['server'])
    deadline = time.monotonic() + _RELEASE_SECONDS
    while (rsrc.stack.convergence and time.monotonic() < deadline
           and holds.held_servers(rsrc.context, [target.server_id])
           and _is_being_released(rsrc.context, target)):
        time.sleep(0.5)


def _is_being_released(cnxt: context.RequestContext,
                       target: service.Target) -> bool:
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    if not (server and server.row.resource_id):
        return False
    row = resource_objects.Resource.get_obj(cnxt, server.row.resource_id)
    stack = parser.Stack.load(cnxt, row.stack_id, force_reload=True)
    if (row.replaced_by or stack.status != stack.IN_PROGRESS
            or row.name not in stack.defn.enabled_rsrc_names()):
        return False
    wanted = stack.defn.resource_definition(row.name).properties(
        {holds.PROPERTY: holds.SERVER_SCHEMA}, cnxt)
    was_set = strutils.bool_from_string(
        (row.properties_data or {}).get(holds.PROPERTY))
    with contextlib.suppress(ValueError):  # it depends on another resource
        return bool(was_set and not wanted[holds.PROPERTY])
    return False


def would_undo(rsrc: lookup.Deployment, failed: bool = False) -> bool:
    """Tell whether a DELETE run would come after a successor's CREATE.

    That order is what a replacement asks for, unless it follows a failure or
    the deployment has been elsewhere in between.
    """
    if rsrc.id is None or not (failed or rsrc.stack.convergence):
        return False  # on legacy, a successor is always the replacement
    successors = (
        service.record(rsrc.context, row.physical_resource_id).deployment
        for row in db_resources.generations(rsrc.context, rsrc.stack.id,
                                            rsrc.name)
        if row.id > rsrc.id and row.physical_resource_id
        and row.action != plan.DELETE
        and (failed or row.id != rsrc.replaced_by))
    return any(each and each.server_id == rsrc.properties['server']
               for each in successors)


def has_failed(record: db_runs.Record) -> bool:
    attempt, deferred = record.last_attempt, record.deferred
    if attempt is None:
        return bool(deferred and deferred.code == states.Code.NOT_STARTED)
    return attempt.state != states.State.SUCCEEDED and not (
        attempt.action == plan.DELETE and attempt.state in states.OPEN)
