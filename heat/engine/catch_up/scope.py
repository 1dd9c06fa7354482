# SPDX-License-Identifier: Apache-2.0

"""What a catch-up may touch.

It updates the deployments that are due, the nested stacks that hold them, and
whatever their new outputs change. It passes over everything else.
"""

from collections import abc
import typing

from oslo_config import cfg

from heat.common import exception
from heat.common.i18n import _
from heat.db.deployments import owed_runs
from heat.db.deployments import runs as db_runs
from heat.engine.catch_up import due
from heat.engine.catch_up import marks
from heat.engine.deployments import schema
from heat.engine import environment
from heat.engine import properties
from heat.engine import rsrc_defn

if typing.TYPE_CHECKING:
    from heat.engine import resource
    from heat.engine import stack as parser

# A resource's definitions after and before an update, then its properties.
Change = tuple[rsrc_defn.ResourceDefinition, rsrc_defn.ResourceDefinition,
               properties.Properties, properties.Properties]

_LEGACY = _('the legacy engine would refuse a user\'s update while Heat was '
            'catching up')
_REPLACED = _('would be replaced')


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
        if stack.current_traversal == marks.FAILED and _has_failed(rsrc) and (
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
    return bool(rsrc.state == (rsrc.UPDATE, rsrc.FAILED))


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
        return due.deferred(
            rsrc.context, db_runs.with_nested(rsrc.context, rsrc.resource_id))
    return due.deferred(rsrc.context, [rsrc.stack.id], rsrc.name)


def _due_in(rsrc: 'resource.Resource') -> list[owed_runs.OwedRun]:
    return due.ready(rsrc.context, _owed_in(rsrc))


# While it runs

def passes_over(rsrc: 'resource.Resource', change: Change) -> bool:
    """Tell whether a resource is to stay as it is, for the next update."""
    if not marks.is_catch_up(rsrc.stack) or rsrc.step.resumed:
        return False
    if not (_differs(*change) or _due_in(rsrc)):
        return True
    # A nested stack that an earlier catch-up failed may have other servers.
    goes_on = rsrc.has_nested() and _has_failed(rsrc)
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
    if not marks.is_catch_up(rsrc.stack):
        return set()
    found = _owed_in(rsrc)
    return ({str(owed.run.resource_name) for owed in found}
            - {str(owed.run.resource_name)
               for owed in due.ready(rsrc.context, found)})


def failed_members(group: 'resource.Resource') -> set[str]:
    """Name those that an earlier catch-up failed, and this one leaves be."""
    if not marks.is_catch_up(group.stack):
        return set()
    return {name for stack_id, name in _failed_deployments(group.stack)
            if stack_id == group.resource_id}


def keeps(rsrc: 'resource.Resource') -> bool:
    """Turn down a replacement that no preview could have shown."""
    if not marks.is_catch_up(rsrc.stack) or rsrc.replacement_is_harmless:
        return False
    _note_left(rsrc, _REPLACED)
    return True


def _note_left(rsrc: 'resource.Resource', why: str) -> None:
    rsrc._add_event(rsrc.action, rsrc.status, _(
        'Left for the next update: while catching up, Heat changes nothing '
        'that %s.') % why)
