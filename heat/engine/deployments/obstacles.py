# SPDX-License-Identifier: Apache-2.0

"""What can keep a deployment resource from issuing a run."""

from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.engine.deployments import lookup
from heat.engine.deployments import plan
from heat.engine.deployments import schema
from heat.engine.deployments import service
from heat.engine.deployments import states
from heat.engine.deployments import turns
from heat.engine.deployments import unreachable
from heat.engine.guests import holds
from heat.engine import properties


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
            action: str = plan.UPDATE) -> bool:
    flag = props[holds.PROPERTY]
    if flag and action == plan.DELETE:
        # A group's member has a copy of the hold, which no batch will come to
        # refresh once it has been removed.
        flag = db_resources.parent_data(rsrc.context, rsrc.stack.id,
                                        schema.GROUP_IS_HELD) != 'False'
    return bool(flag or holds.held_servers(rsrc.context, [props['server']]))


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
