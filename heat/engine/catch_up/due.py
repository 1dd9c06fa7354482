# SPDX-License-Identifier: Apache-2.0

"""Which deferred runs Heat may start of its own accord."""

from collections import abc
import functools

from oslo_utils import strutils

from heat.common import context
from heat.db.deployments import owed_runs
from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.engine.deployments import schema
from heat.engine.deployments import states
from heat.engine.deployments import unreachable
from heat.engine.guests import holds
from heat.engine.guests import reachability

Code = states.Code

# Any other run is owed because something has failed, and waits for a user.
_PUT_OFF = Code.HELD, Code.UNREACHABLE, Code.WOULD_REPLACE


def deferred(cnxt: context.RequestContext,
             stack_ids: abc.Collection[str] | None = None,
             resource_name: str | None = None) -> list[owed_runs.OwedRun]:
    found: list[owed_runs.OwedRun] = owed_runs.find(
        cnxt, (schema.CATCH_UP, holds.PROPERTY), stack_ids, resource_name)
    return found


def ready(cnxt: context.RequestContext,
          found: abc.Iterable[owed_runs.OwedRun]) -> list[owed_runs.OwedRun]:
    """Keep the automatic ones whose servers could run them now."""
    @functools.cache
    def copies_holds(stack_id: str | None) -> bool:
        """Tell if a group's members are held only by their servers' holds."""
        return bool(db_resources.parent_data(
            cnxt, stack_id, schema.GROUP_IS_HELD) == 'False')

    projects: dict[str, list[owed_runs.OwedRun]] = {}
    for owed in found:
        if (owed.run.code in _PUT_OFF
                and owed.properties.get(schema.CATCH_UP) == schema.AUTOMATIC
                and (not strutils.bool_from_string(
                    owed.properties.get(holds.PROPERTY))
                    or copies_holds(owed.run.stack_id))):
            projects.setdefault(owed.run.project_id, []).append(owed)
    return [owed for project_id, in_project in projects.items()
            for owed in _on_ready_servers(cnxt, project_id, in_project)]


def _on_ready_servers(cnxt: context.RequestContext, project_id: str,
                      found: list[owed_runs.OwedRun]
                      ) -> list[owed_runs.OwedRun]:
    server_ids = {owed.run.server_id for owed in found}
    server_ids -= holds.held_servers(cnxt, server_ids, project_id)
    # One query rules out all the servers that have long been down.
    server_ids -= reachability.absent(cnxt, project_id, server_ids)
    # What comes after a script that has failed may depend on it.
    failed = {(run.root_stack_id, run.server_id) for run in owed_runs.failed(
        cnxt, {owed.run.root_stack_id for owed in found
               if owed.run.server_id in server_ids})}
    return [owed for owed in found if owed.run.server_id in server_ids
            and (owed.run.root_stack_id, owed.run.server_id) not in failed
            and not (owed.run.code == Code.UNREACHABLE and unreachable.is_away(
                cnxt, project_id, owed.run.server_id,
                db_runs.Record(runs=[owed.run])))]
