# SPDX-License-Identifier: Apache-2.0

"""Telling a catch-up from any other update of a stack.

The mark is in the traversal's ID, so every engine sees it, it is still there
when an engine resumes the update, and the next operation replaces it.
"""

from collections import abc
import typing

from oslo_utils import uuidutils

from heat.common.i18n import _
from heat.db.deployments import owed_runs
from heat.engine.deployments import explain
from heat.engine.deployments import left_behind
from heat.engine import template
from heat.objects import stack as stack_objects

if typing.TYPE_CHECKING:
    from heat.engine import resource
    from heat.engine import stack as parser

_MARK = 'catch-up'
# What a catch-up that has failed leaves in place of its ID.
FAILED = f'{_MARK}-failed'


def new_traversal() -> str:
    return _MARK + str(uuidutils.generate_uuid())[len(_MARK):]


def _is_marked(traversal: str | None) -> bool:
    return str(traversal).startswith(_MARK)


def is_catch_up(stack: 'parser.Stack') -> bool:
    # A complete stack keeps its last ID, and a scaling policy may then act.
    return (_is_marked(stack.current_traversal) and stack.status != 'COMPLETE'
            and stack.current_traversal != FAILED)


def after_failure(stack: 'parser.Stack') -> str:
    """Return the traversal ID that a stack is to have once it has failed."""
    return FAILED if _is_marked(stack.current_traversal) else ''


def claim_authorship(rsrc: 'resource.Resource') -> None:
    """Have the history name Heat, and not the owner of the credentials."""
    if is_catch_up(rsrc.stack):
        rsrc.context.cache(explain.Author).is_heat = True


def nested_args(stack: 'parser.Stack') -> dict[str, bool]:
    """Return what passes the mark on to the update of a nested stack."""
    return {_MARK: True} if is_catch_up(stack) else {}


def nested_traversal(args: abc.Mapping[str, object],
                     template_id: int | None) -> str | None:
    # A user can send any argument, but only a parent stack sends that ID.
    return new_traversal() if template_id and _MARK in args else None


def overtake(stack: 'parser.Stack') -> str | None:
    """Prepare to replace a catch-up that began after the stack was loaded.

    Return its traversal, or None if there is none. Of two operations that
    start together one is dropped, and that must not be the user's.
    """
    row = stack_objects.Stack.get_by_id(stack.context, stack.id)
    if not (row and _is_marked(row.current_traversal)) or is_catch_up(stack):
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
             '%s. Update the stack to try again.'
             ) % left_behind.names(sorted(servers)) if servers else None
