# SPDX-License-Identifier: Apache-2.0

"""A catch-up: an update that Heat starts for servers that have come back.

It updates the deployments that are due, the nested stacks that hold them, and
whatever their new outputs change. It passes over everything else. A server
that has come to match a group's tags is due too, and so is a rerun in the
catch-up that was started for it.

Its traversals are recorded as such, so every engine knows them, also on
resuming, and the next operation is not one.
"""

from collections import abc
import functools
import typing

from oslo_config import cfg
from oslo_utils import strutils
from oslo_utils import uuidutils

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.software import catch_ups as db_catch_ups
from heat.db.software import models
from heat.db.software import owed_runs
from heat.db.software import resources as db_resources
from heat.db.software import runs as db_runs
from heat.db.software import tag_groups as db_tag_groups
from heat.engine import environment
from heat.engine import properties
from heat.engine import rsrc_defn
from heat.engine.software import explain
from heat.engine.software import holds
from heat.engine.software import reachability
from heat.engine.software.rules import states
from heat.engine.software.rules import tags
from heat.engine.software import schema
from heat.engine.software import server_list
from heat.engine.software import stack_reasons
from heat.engine import template
from heat.objects import stack as stack_objects

if typing.TYPE_CHECKING:
    from heat.engine import resource
    from heat.engine import stack as parser

Code = states.Code

# Any other run is owed because something has failed, and waits for a user.
PUT_OFF = Code.HELD, Code.UNREACHABLE, Code.WOULD_REPLACE
# The argument that makes the update of a nested stack one too.
_ARGUMENT = 'catch-up'

# A resource's definitions after and before an update, then its properties.
Change = tuple[rsrc_defn.ResourceDefinition, rsrc_defn.ResourceDefinition,
               properties.Properties, properties.Properties]

_LEGACY = _('the legacy engine would refuse a user\'s update while Heat was '
            'catching up')
_REPLACED = _('would be replaced')


# Which traversals are catch-ups

def new_traversal(stack: 'parser.Stack', has_failed: bool = False) -> str:
    traversal = str(uuidutils.generate_uuid())
    db_catch_ups.add(stack.context, stack.id, traversal, has_failed)
    return traversal


@functools.lru_cache(4096)
def _failed_mark(stack_id: str, traversal: str | None) -> bool | None:
    """This cannot change, since it is stored before the traversal is."""
    found: bool | None = db_catch_ups.has_failed(context.get_admin_context(),
                                                 stack_id, traversal)
    return found


def is_catch_up(stack: 'parser.Stack') -> bool:
    # A complete stack keeps its last ID, and a scaling policy may then act.
    return bool(stack.convergence and stack.status != 'COMPLETE'
                and _failed_mark(stack.id, stack.current_traversal) is False)


def was_failed_by_one(stack: 'parser.Stack') -> bool:
    return bool(_failed_mark(stack.id, stack.current_traversal))


def after_failure(stack: 'parser.Stack') -> str:
    """Return the traversal ID that a stack is to have once it has failed."""
    if _failed_mark(stack.id, stack.current_traversal) is None:
        return ''
    return new_traversal(stack, has_failed=True)


def claim_authorship(rsrc: 'resource.Resource') -> None:
    """Have the history name Heat, and not the owner of the credentials."""
    if is_catch_up(rsrc.stack):
        rsrc.context.cache(explain.Author).is_heat = True


def nested_args(stack: 'parser.Stack') -> dict[str, bool]:
    """Return what passes the mark on to the update of a nested stack."""
    return {_ARGUMENT: True} if is_catch_up(stack) else {}


def nested_traversal(stack: 'parser.Stack', args: abc.Mapping[str, object],
                     template_id: int | None) -> str | None:
    # A user can send any argument, but only a parent stack sends that ID.
    return new_traversal(stack) if template_id and _ARGUMENT in args else None


def overtake(stack: 'parser.Stack') -> str | None:
    """Prepare to replace a catch-up that began after the stack was loaded.

    Return its traversal, or None if there is none. Of two operations that
    start together one is dropped, and that must not be the user's.
    """
    row = stack_objects.Stack.get_by_id(stack.context, stack.id)
    if (not row or _failed_mark(row.id, row.current_traversal) is None
            or is_catch_up(stack)):
        return None
    stack.current_deps = row.current_deps
    if stack.action in (stack.CHECK, stack.SUSPEND, stack.RESUME,
                        stack.SNAPSHOT):  # these bring no template
        stack.t = template.Template.load(stack.context, row.raw_template_id)
    else:
        stack.prev_raw_template_id = row.raw_template_id
    return str(row.current_traversal)


def earlier_failure(stack: 'parser.Stack') -> str | None:
    """Say why a stack has still failed, when a later catch-up has ended."""
    if stack.owner_id or not is_catch_up(stack):
        return None
    servers = {run.server_name or run.server_id
               for run in owed_runs.failed(stack.context, [stack.id])}
    return _('Other servers were caught up, but an earlier catch-up failed on '
             '%s. Update the stack, or rerun there, to try again.'
             ) % stack_reasons.names(sorted(servers)) if servers else None


# Which deferred runs Heat may start of its own accord

def deferred(cnxt: context.RequestContext,
             **among: abc.Collection[str]) -> list[owed_runs.OwedRun]:
    found: list[owed_runs.OwedRun] = owed_runs.find(
        cnxt, (schema.CATCH_UP, holds.PROPERTY), **among)
    return found


def newcomers(cnxt: context.RequestContext,
              **among: abc.Collection[str]) -> list[owed_runs.OwedRun]:
    """List what groups that follow tags would run on servers new to them."""
    found = []
    for group in db_tag_groups.changed(cnxt, **among):
        members = db_tag_groups.members(cnxt, group.stack_id)
        new = [owed_runs.OwedRun(models.Run(
            id=f'{group.stack_id}/{server_id}', project_id=group.project_id,
            server_id=server_id, server_name=name, resource_name=server_id,
            stack_id=group.stack_id, root_stack_id=group.root_stack_id),
            {}, is_newcomer=True)
            for server_id, name in server_list.select(
                cnxt, group.project_id, tags.Selector(group.tags)).items()
            if server_id not in members]
        if not new:
            db_tag_groups.note_no_newcomer(cnxt, group)
        found += new
    return found


def ready_newcomers(group: 'resource.Resource') -> list[str]:
    return [owed.run.server_id for owed in ready(group.context, newcomers(
        group.context, stack_id=[str(group.resource_id)]))]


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
        if owed.is_newcomer or (
                owed.run.code in PUT_OFF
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
            and not (owed.run.code == Code.UNREACHABLE
                     and reachability.is_away(
                         cnxt, project_id, owed.run.server_id,
                         db_runs.Record(runs=[owed.run])))]


def validate(rsrc: 'resource.Resource') -> None:
    if rsrc.properties[schema.CATCH_UP] == schema.AUTOMATIC and not (
            cfg.CONF.convergence_engine or rsrc.stack.convergence):
        raise exception.StackValidationFailed(message=_(
            '"catch_up: automatic" needs the convergence engine: %s.')
            % _LEGACY)


# Before it starts

def objection(stack: 'parser.Stack') -> str | None:
    """Say why a stack must be left alone, if it must."""
    if not stack.convergence:
        return str(_LEGACY)
    failed = _failed_deployments(stack)
    for path, rsrc in _walk(stack):
        # An earlier catch-up left these so, and this one will pass them over.
        if was_failed_by_one(stack) and _has_failed(rsrc) and (
                rsrc.has_nested() or (rsrc.stack.id, rsrc.name) in failed):
            continue
        stored = rsrc.frozen_definition()
        props = stored.properties(
            rsrc.properties_schema,  # type: ignore[attr-defined]
            rsrc.context)
        why = _repair_or_replacement(rsrc, (stored, stored, props, props))
        # Only a resource with a hook or a restriction is worth the queries.
        if not why and (rule := _hook_or_restriction(rsrc)) and _due_in(rsrc):
            why = rule
        if why:
            return f'{path} {why}'
    return None


def _has_failed(rsrc: 'resource.Resource') -> bool:
    return bool(rsrc.status == rsrc.FAILED
                and rsrc.action in (rsrc.CREATE, rsrc.UPDATE))


def _failed_deployments(stack: 'parser.Stack') -> set[tuple[str, str]]:
    """List them in the whole tree of stacks, by stack ID and name."""
    return {(run.stack_id, run.resource_name) for run
            in owed_runs.failed(stack.context, [stack.root_stack_id()])}


def _walk(stack: 'parser.Stack', prefix: str = ''
          ) -> abc.Iterator[tuple[str, 'resource.Resource']]:
    for name, rsrc in stack.items():
        yield prefix + name, rsrc
        if rsrc.has_nested() and (nested := rsrc.nested()) is not None:
            yield from _walk(nested, f'{prefix}{name}/')


def _repair_or_replacement(rsrc: 'resource.Resource',
                           change: Change) -> str | None:
    if rsrc.status == rsrc.FAILED:
        return str(_('is %s_FAILED, and would be repaired') % rsrc.action)
    try:
        rsrc.preview_update(*change, None)
    except exception.UpdateReplace:
        return None if rsrc.replacement_is_harmless else str(_REPLACED)
    return None


def _hook_or_restriction(rsrc: 'resource.Resource') -> str | None:
    """Find a sign that the user wants to be there when this is updated."""
    registry = rsrc.stack.env.registry
    for hook in environment.HOOK_PRE_UPDATE, environment.HOOK_POST_UPDATE:
        if registry.matches_hook(rsrc.name, hook):
            return str(_('has a %s hook') % hook)
    restricted = registry.get_rsrc_restricted_actions(rsrc.name)
    if 'update' in restricted or (restricted and rsrc.replacement_is_harmless):
        return str(_('has restricted actions'))
    return None


def _owed_in(rsrc: 'resource.Resource') -> list[owed_runs.OwedRun]:
    if rsrc.has_nested():
        stack_ids = db_runs.with_nested(rsrc.context, rsrc.resource_id)
        return (deferred(rsrc.context, stack_id=stack_ids)
                + newcomers(rsrc.context, stack_id=stack_ids))
    return deferred(rsrc.context, stack_id=[rsrc.stack.id],
                    resource_name=[rsrc.name])


def _due_in(rsrc: 'resource.Resource') -> list[owed_runs.OwedRun]:
    return _due(rsrc.context, _owed_in(rsrc))


def _due(cnxt: context.RequestContext,
         found: list[owed_runs.OwedRun]) -> list[owed_runs.OwedRun]:
    return ready(cnxt, found) + _reruns(cnxt, found)


def _reruns(cnxt: context.RequestContext,
            found: list[owed_runs.OwedRun]) -> list[owed_runs.OwedRun]:
    """Those that a failure kept their own catch-up from wait for a user."""
    reruns = [owed for owed in found if owed.run.code == Code.RERUN]
    if not reruns:
        return []
    traversal = db_catch_ups.current_traversal(cnxt,
                                               reruns[0].run.root_stack_id)
    return [owed for owed in reruns if owed.run.definition == traversal]


# While it runs

def passes_over(rsrc: 'resource.Resource', change: Change) -> bool:
    """Tell whether a resource is to stay as it is, for the next update."""
    if not is_catch_up(rsrc.stack) or rsrc.step.resumed:
        return False
    if not (_differs(*change) or _due_in(rsrc)):
        return True
    # A nested stack that an earlier catch-up failed may have other servers.
    goes_on = _has_failed(rsrc) and (
        rsrc.has_nested() or _reruns(rsrc.context, _owed_in(rsrc)))
    why = (not goes_on and _repair_or_replacement(rsrc, change)
           or _hook_or_restriction(rsrc))
    if why:
        _note_left(rsrc, why)
    return bool(why)


def _differs(after: rsrc_defn.ResourceDefinition,
             before: rsrc_defn.ResourceDefinition,
             after_props: properties.Properties,
             before_props: properties.Properties) -> bool:
    try:
        return bool(before != after.freeze() or before_props != after_props)
    except ValueError:  # a stored value is no longer valid
        return False


def staying_behind(rsrc: 'resource.Resource') -> set[str]:
    """Name the deployment, or a group's members, that must run nothing."""
    if not is_catch_up(rsrc.stack):
        return set()
    found = _owed_in(rsrc)
    return ({str(owed.run.resource_name) for owed in found}
            - {str(owed.run.resource_name)
               for owed in _due(rsrc.context, found)})


def failed_members(group: 'resource.Resource') -> set[str]:
    """Name those that an earlier catch-up failed, and this one leaves be."""
    if not is_catch_up(group.stack):
        return set()
    failed = {name for stack_id, name in _failed_deployments(group.stack)
              if stack_id == group.resource_id}
    return failed and failed - {
        owed.run.resource_name
        for owed in _reruns(group.context, _owed_in(group))}


def keeps(rsrc: 'resource.Resource') -> bool:
    """Turn down a replacement that no preview could have shown."""
    if not is_catch_up(rsrc.stack) or rsrc.replacement_is_harmless:
        return False
    _note_left(rsrc, _REPLACED)
    return True


def _note_left(rsrc: 'resource.Resource', why: str) -> None:
    rsrc._add_event(rsrc.action, rsrc.status, _(
        'Left for the next update: while catching up, Heat changes nothing '
        'that %s.') % why)
