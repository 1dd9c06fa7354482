# SPDX-License-Identifier: Apache-2.0

"""Where a deployment resource stands with its server. This only reads."""

from typing import Any

from heat.engine.deployments import lookup
from heat.engine.deployments import obstacles
from heat.engine.deployments import plan
from heat.engine.deployments import schema
from heat.engine.deployments import states
from heat.engine.deployments import wants

Code = states.Code


def would_go_on_without(rsrc: lookup.Deployment,
                        definition: wants.Definition) -> bool:
    return obstacles.first(rsrc, wants.properties_in(rsrc, definition),
                           plan.UPDATE, lookup.record(rsrc)) is not None


def needs_update(rsrc: lookup.Deployment, props: wants.Properties) -> bool:
    """Tell whether a deployment that has not changed has work to do."""
    record = lookup.record(rsrc)
    if not record.runs:
        return False
    obstacle = obstacles.first(rsrc, props, plan.UPDATE, record)
    source = wants.source(rsrc, props)
    if deferred := record.deferred:
        if deferred.code == Code.NOT_REACHED and deferred.content is None:
            return False  # its batch will bring it a new definition
        # A later batch brings a member's new config. The old may be gone.
        if not (source or deferred.code == Code.HELD):
            return False
        return obstacle is None or obstacle is Code.UNREACHABLE and (
            deferred.code not in (obstacle, Code.WOULD_REPLACE))
    return source is not None and plan.next_step(
        plan.UPDATE, lookup.history(record), plan.Wanted(
            wants.triggers(source, props), wants.content(source, props),
            held=obstacle is not None)).do is not plan.Do.NOTHING


def would_miss(rsrc: lookup.Deployment, definition: wants.Definition) -> bool:
    """Tell whether an update that has not come would run an UPDATE."""
    props = wants.properties_in(rsrc, definition)
    source = rsrc.load_config(props['config'])
    history = lookup.history(lookup.record(rsrc))
    triggers = wants.triggers(source, props)
    if history.deferred or plan.behind(history, triggers):
        return False  # that is on record already
    stored = wants.properties_in(rsrc, rsrc.frozen_definition())
    changed = any(props[name] != stored[name] for name in props
                  if name not in schema.PROPERTIES)
    return plan.next_step(plan.UPDATE, history, plan.Wanted(
        triggers, wants.content(source, props),
        changed=changed)) == plan.Step(plan.Do.ISSUE, plan.UPDATE)


def outputs(rsrc: lookup.Deployment) -> dict[str, Any]:
    row = lookup.record(rsrc).deployment
    return row and row.output_values or {}


def may_get_late_result(rsrc: lookup.Deployment) -> bool:
    return lookup.record(rsrc).deferred is not None


def attribute(rsrc: lookup.Deployment, name: str) -> object:
    stored = wants.properties_in(rsrc, rsrc.frozen_definition())
    if name == schema.HELD:
        return obstacles.is_held(rsrc, stored)
    if rsrc.action == 'INIT':
        return None
    if name == schema.SERVER_ID:
        return stored['server']
    history = lookup.history(lookup.record(rsrc))
    owed = plan.behind(history, wants.triggers(
        wants.source(rsrc, stored) or {}, stored))
    return owed if name == schema.DEFERRED else owed and plan.cause(history)
