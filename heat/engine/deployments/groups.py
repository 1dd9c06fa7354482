# SPDX-License-Identifier: Apache-2.0

"""What a deployment group does for the runs of its members."""

from collections import abc
import typing
from typing import Any

from heat.db.deployments import runs as db_runs
from heat.engine.deployments import lookup
from heat.engine.deployments import plan
from heat.engine.deployments import schema
from heat.engine.deployments import service
from heat.engine.deployments import standing
from heat.engine.deployments import states
from heat.engine.guests import holds
from heat.engine import properties
from heat.engine import rsrc_defn
from heat.engine import stack as parser

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine.resources.openstack.heat import software_deployment

Group: typing.TypeAlias = 'software_deployment.SoftwareDeploymentGroup'
Values = dict[str, Any]


def _held_servers(group: Group, props: properties.Properties) -> set[str]:
    servers = (props['servers'] or {}).values()
    if props[holds.PROPERTY]:
        return set(map(str, servers))
    return holds.held_servers(group.context, servers)


def _deferred(group: Group) -> list[db_runs.Run]:
    if group.resource_id is None:
        return []
    return list(db_runs.deferred_by_holds(group.context, group.resource_id))


class HoldsAtStart:
    """The holds as an update found them.

    One made through the API can come or go at any time. If that changed a
    member's definition, the member would take another's place in a batch.
    """

    def __init__(self, group: Group, after: properties.Properties) -> None:
        self.servers = _held_servers(group, after)
        self._behind = {str(run.resource_name) for run in _deferred(group)}

    def copy_to(self, members: dict[str, rsrc_defn.ResourceDefinition]
                ) -> None:
        """Make members that were held in mid-run wait for their batch too."""
        for name in self._behind.intersection(members):
            given = members[name].render_hot()['properties']
            members[name] = members[name].freeze(
                properties={**given, holds.PROPERTY: True})
        self._behind.clear()


def for_members(group: Group, values: Values,
                at_start: HoldsAtStart | None = None) -> Values:
    """Return what members have in common, with the servers that are held.

    What is unset is left out, so that members stay as older releases made
    them. Any change to a member's definition would run it again.
    """
    shared = {name: value for name, value in values.items()
              if name not in schema.BUDGETS and not _is_unset(name, value)}
    if held := (at_start.servers if at_start
                else _held_servers(group, group.properties)):
        shared[holds.PROPERTY] = held
    return shared


def _is_unset(name: str, value: object) -> bool:
    return name in schema.PROPERTIES and value in (
        None, schema.PROPERTIES[name].default)


def resolve_hold(member: Values) -> None:
    """Copy a hold to a member, so that its release waits for its batch."""
    held = member.pop(holds.PROPERTY, None)
    if isinstance(held, set) and str(member['server']) in held:
        member[holds.PROPERTY] = True


def note_own_hold(group: Group, props: properties.Properties) -> None:
    if group.id is not None:
        group.data_set(schema.GROUP_IS_HELD, str(props[holds.PROPERTY]))


def changes_for_batches(group: Group, after: properties.Properties,
                        prop_diff: Values,
                        members: abc.Callable[[], list[Values]]) -> Values:
    """Return changes if the update is to go in batches, and none if not."""
    if after[holds.PROPERTY]:
        return {}  # nothing will run, and a batch could wait for a dead server
    if prop_diff:
        return prop_diff
    marked = {each['server'] for each in members() if each.get(holds.PROPERTY)}
    marked.update(run.server_id for run in _deferred(group))
    is_release = marked and marked - _held_servers(group, after)
    return {holds.PROPERTY: False} if is_release else {}


def _members(group: Group) -> abc.Iterator[lookup.Deployment]:
    """Yield the members as they are stored now, if they have been made."""
    if group.resource_id is not None:
        nested = parser.Stack.load(group.context, group.resource_id,
                                   force_reload=True)
        yield from (member for member in nested.values()
                    if member.action != member.INIT)


def _defer(member: lookup.Deployment, action: str, code: states.Code) -> None:
    server_id = member.properties['server']
    service.defer(member.context, lookup.target(member, server_id), action,
                  code)


def mark_unreached(group: Group) -> None:
    """Put on record the members that a failed update did not get to."""
    shared = group.get_resource_def()
    for member in _members(group):
        if member.name in shared['servers'] and standing.would_miss(
                member, group.build_resource_definition(member.name, shared)):
            _defer(member, plan.UPDATE, states.Code.NOT_REACHED)


def unmark_unreached(group: Group) -> None:
    """An update that completes has had nothing for those it did not reach."""
    for run in db_runs.deferred_in(group.context, group.resource_id,
                                   [states.Code.NOT_REACHED]):
        if run.content is None:
            service.drop_deferred(group.context, run.deployment_id)


def mark_unhealthy(group: Group) -> None:
    for member in _members(group):
        _defer(member, plan.CREATE, states.Code.UNHEALTHY)


def follow_health(group: Group, status: str) -> None:
    """Show at once what a user's verdict on a group means for its members."""
    if status == group.IN_PROGRESS:
        return  # it is a stack check
    for member in _members(group):
        if status == group.COMPLETE:
            service.mark_healthy(group.context, lookup.deployment_id(member))
        else:
            _defer(member, plan.CREATE, states.Code.UNHEALTHY)


def behind(group: Group, attribute: str) -> dict[str, str | None]:
    """Map each member to the action that its server has missed, or to why."""
    unmade = {schema.DEFERRED: plan.CREATE,
              schema.DEFERRED_BECAUSE: states.Code.NOT_REACHED.value}
    return {**dict.fromkeys(
        group.properties['servers'] or (),
        unmade[attribute] if group.status == group.FAILED else None),
        **{member.name: member.FnGetAtt(attribute)
           for member in _members(group)}}
