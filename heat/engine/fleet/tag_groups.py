# SPDX-License-Identifier: Apache-2.0

"""A deployment group whose servers are those that have its tags."""

from collections import abc

from oslo_utils import uuidutils

from heat.common import exception
from heat.common.i18n import _
from heat.db.software import resources as db_resources
from heat.db.software import tag_groups as db_tag_groups
from heat.engine.fleet import catch_ups
from heat.engine.fleet import groups
from heat.engine.software import holds
from heat.engine.software.rules import tags
from heat.engine.software import schema
from heat.engine.software import server_list
from heat.engine.software import stack_reasons

Group = groups.Group
_NOTE = 'servers'


def _project_id(group: Group) -> str:
    return str(db_resources.project_of(group.context,
                                       group.stack.root_stack_id()))


def validate(group: Group) -> None:
    """What a function gives may not be known yet, and is then empty."""
    props = group.properties
    servers, own = props['servers'], props[schema.SERVER_INPUT_VALUES] or {}
    problem = None
    if servers and props[schema.SERVER_TAGS]:
        problem = _('Give servers or server_tags, but not both.')
    elif servers is None and props[schema.SERVER_TAGS] is None:
        problem = _('Property servers not assigned. Give it, or server_tags.')
    elif unknown := [name for name in own if servers and name not in servers]:
        problem = _('server_input_values names %s, which is not in servers.'
                    ) % stack_reasons.names(list(map(str, unknown)))
    elif not all(isinstance(each, abc.Mapping | None)
                 for each in own.values()):
        problem = _('server_input_values must give each member a map.')
    elif props[schema.SERVER_TAGS] and not all(map(uuidutils.is_uuid_like,
                                                   own)):
        # A machine that enrols chooses its own name.
        problem = _('With server_tags, server_input_values must name servers '
                    'by their IDs.')
    if problem:
        raise exception.StackValidationFailed(message=problem)


def choose(group: Group) -> list[str] | None:
    """Settle the servers of a create or an update, for all of its batches."""
    wanted = group.properties[schema.SERVER_TAGS]
    if wanted is None or group.properties['servers']:
        return None
    if not wanted:
        raise exception.Error(_('server_tags must have at least one tag.'))
    chosen: list[str] | None = group.step.recall(_NOTE)
    if chosen is None and catch_ups.is_catch_up(group.stack) and (
            group.resource_id):
        # Only a user's update removes a member, which may run its DELETE.
        chosen = list(dict.fromkeys([*group.present_members(),
                                     *catch_ups.ready_newcomers(group)]))
    elif chosen is None:
        chosen = list(server_list.select(group.context, _project_id(group),
                                         tags.Selector(wanted)))
    return group.step.keep(_NOTE, chosen)


def servers(group: Group, chosen: list[str] | None) -> abc.Mapping[str, str]:
    """Between actions, they are those of its members."""
    if chosen is None:
        chosen = group.step.recall(_NOTE)
    ids = group.present_members() if chosen is None else chosen
    return {server_id: server_id for server_id in ids}


def on_complete(group: Group, reason: str) -> str:
    """Begin or cease to look out for newcomers. Return the group's reason."""
    props = group.properties
    wanted = props[schema.SERVER_TAGS]
    if wanted and props[schema.CATCH_UP] == schema.AUTOMATIC and (
            not props[holds.PROPERTY]):
        db_tag_groups.add(
            group.context, stack_id=group.resource_id, tags=wanted,
            root_stack_id=group.stack.root_stack_id(),
            project_id=_project_id(group))
    elif group.action == group.UPDATE:
        db_tag_groups.delete(group.context, group.resource_id)
    if wanted and not group.servers():
        return str(_('No server has the tags: %s')
                   % stack_reasons.names(wanted))
    return reason
