# SPDX-License-Identifier: Apache-2.0

"""What a deployment group does for the runs of its members."""

from collections import abc
import copy
import typing
from typing import Any

from heat.db.software import runs as db_runs
from heat.engine import properties
from heat.engine.software import definitions
from heat.engine.software import holds
from heat.engine.software.rules import plan
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import schema
from heat.engine import stack as parser

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine.resources.openstack.heat import software_deployment

Group: typing.TypeAlias = 'software_deployment.SoftwareDeploymentGroup'
Values = dict[str, Any]


def held_servers(group: Group) -> set[str]:
    servers = group.servers().values()
    if group.properties[holds.PROPERTY]:
        return set(map(str, servers))
    return holds.held_servers(group.context, servers)


def for_members(group: Group, values: Values) -> Values:
    """Return what members have in common, with the servers that are held.

    What is unset is left out, so that members stay as older releases made
    them. Any change to a member's definition would run it again.
    """
    shared = {name: value for name, value in values.items()
              if name not in schema.ONLY_OF_GROUPS
              and not _is_unset(name, value)}
    shared['servers'] = group.servers()
    shared[schema.SERVER_INPUT_VALUES] = values[schema.SERVER_INPUT_VALUES]
    if held := held_servers(group):
        shared[holds.PROPERTY] = held
    return shared


def _is_unset(name: str, value: object) -> bool:
    return name in schema.PROPERTIES and value in (
        None, schema.PROPERTIES[name].default)


def for_member(shared: Values, name: str) -> Values:
    """A member has a copy of its hold, so its release waits for its batch."""
    member = dict(shared)
    held = member.pop(holds.PROPERTY, None)
    servers = member.pop('servers')
    if own := (member.pop(schema.SERVER_INPUT_VALUES, None) or {}).get(name):
        member['input_values'] = {**(member['input_values'] or {}), **own}
    member = {**copy.deepcopy(member), 'server': servers.get(name)}
    if isinstance(held, set) and str(member['server']) in held:
        member[holds.PROPERTY] = True
    return member


def note_own_hold(group: Group, props: properties.Properties) -> None:
    if group.id is not None:
        group.data_set(schema.GROUP_IS_HELD, str(props[holds.PROPERTY]))


def _members(group: Group) -> abc.Iterator[definitions.Deployment]:
    """Yield the members as they are stored now, if they have been made."""
    if group.resource_id is not None:
        nested = parser.Stack.load(group.context, group.resource_id,
                                   force_reload=True)
        yield from (member for member in nested.values()
                    if member.action != member.INIT)


def mark_unreached(group: Group) -> None:
    """Put on record the members that a failed update did not get to."""
    shared = group.get_resource_def()
    for member in _members(group):
        if member.name in shared['servers']:
            member.driver.note_unreached(
                group.build_resource_definition(member.name, shared))


def unmark_unreached(group: Group) -> None:
    """An update that completes has had nothing for those it did not reach."""
    for run in db_runs.deferred_in(group.context, group.resource_id,
                                   [states.Code.NOT_REACHED]):
        if run.content is None:
            runs.drop_deferred(group.context, run.deployment_id)


def mark_unhealthy(group: Group) -> None:
    for member in _members(group):
        member.driver.owe(plan.CREATE, states.Code.UNHEALTHY)


def follow_health(group: Group, status: str) -> None:
    """Show at once what a user's verdict on a group means for its members."""
    if status == group.IN_PROGRESS:
        return  # it is a stack check
    for member in _members(group):
        if status == group.COMPLETE:
            member.driver.mark_healthy()
        else:
            member.driver.owe(plan.CREATE, states.Code.UNHEALTHY)


def behind(group: Group, attribute: str) -> dict[str, str | None]:
    """Map each member to the action that its server has missed, or to why."""
    unmade = {schema.DEFERRED: plan.CREATE,
              schema.DEFERRED_BECAUSE: states.Code.NOT_REACHED.value}
    return {**dict.fromkeys(
        group.servers(),
        unmade[attribute] if group.status == group.FAILED else None),
        **{member.name: member.FnGetAtt(attribute)
           for member in _members(group)}}
