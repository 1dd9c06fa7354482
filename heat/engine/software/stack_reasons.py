# SPDX-License-Identifier: Apache-2.0

"""What a stack's reason says of servers: whom it awaited, or left behind."""

import collections
from collections import abc
import threading
import typing

from oslo_log import log as logging

from heat.common import context
from heat.common import excerpts
from heat.common.i18n import _
from heat.db.software import models
from heat.db.software import runs as db_runs
from heat.db.software import unfinished
from heat.engine.software import explain
from heat.engine.software.rules import diagnosis
from heat.engine.software.rules import states
from heat.objects import stack as stack_objects

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine import stack as parser

LOG = logging.getLogger(__name__)

# The key of the resource data in which a resource says what it waits for.
PROGRESS = unfinished.PROGRESS

_MOST_OF_A_KIND = 3
_LONGEST_PROGRESS, _LONGEST_REASON = 600, 8000
_STOPPED = (states.Code.STACK_TIMEOUT, states.Code.STACK_STOPPED)

# Every waiting resource of a stack times out at once, and one answer will do.
_one_at_a_time = threading.Lock()

_MOST_NAMED = 10


def timed_out(stack: 'parser.Stack', opening: str) -> str:
    """Return a reason that begins with `opening`, which programs match."""
    try:
        with _one_at_a_time:
            _action, status, reason, _at = stack_objects.Stack.get_status(
                stack.context, stack.id)
            if status == stack.FAILED and reason.startswith(opening):
                return str(reason)
            awaited = '; '.join(_clauses(stack))
    except Exception:
        # The stack must fail all the same.
        LOG.exception('Could not tell what stack %s waited for', stack.id)
        return opening
    if not awaited:
        return opening
    return f'{opening}. {_("Still waiting")}: {awaited}'[:_LONGEST_REASON]


def _clauses(stack: 'parser.Stack') -> abc.Iterator[str]:
    explainer = explain.Explainer(stack.context)
    # For each cause, one entry for each server.
    causes: dict[str, dict[str, str]] = collections.defaultdict(dict)
    progress, others = [], []
    resources = unfinished.under(stack.context, stack.id,
                                 stack.updated_time or stack.created_time)
    # Shorter first, so that a group's member 10 comes after its member 9.
    for each in sorted(resources, key=lambda it: (len(it.path), it.path)):
        path = excerpts.line(each.path)
        if each.progress:
            progress.append(
                f'{path} {excerpts.line(each.progress, _LONGEST_PROGRESS)}')
            continue
        record = db_runs.record(stack.context, each.physical_id or '')
        run = record.deployment and record.latest
        if run and (run.state in states.OPEN or run.code in _STOPPED):
            cause, detail = _cause(explainer.facts(record))
            causes[cause].setdefault(run.server_id, str(
                _('%(server)s for %(path)s')
                % {'server': explain.server_label(run), 'path': path}) + (
                    f' ("{excerpts.line(detail)}")' if detail else ''))
        else:
            others.append(f'{path} ({each.action})')

    for cause, servers in causes.items():
        count = (_('1 server') if len(servers) == 1
                 else _('%d servers') % len(servers))
        yield f'{count} {cause}: {_some(list(servers.values()), ", ")}'
    if progress:
        yield _some(progress, '; ')
    # A stack that waited for no server keeps the reason that it always had.
    if others and (causes or progress):
        yield str(_('in progress: %s') % _some(others, ', '))


def _cause(facts: diagnosis.Facts) -> tuple[str, str | None]:
    """Return what a server shares with others, and what is its own."""
    code = diagnosis.diagnose(facts)['code']
    if code == 'SIGNAL_REFUSED':
        return _('sent a signal that was refused'), facts.refusal
    if code == 'NO_ROUTE':
        return _('had no route from Heat'), None
    if code == 'NEVER_POLLED':
        return _('never polled'), None
    if code == 'NOT_SERVED':
        return (_('had not answered an earlier run') if facts.busy_with
                else _('stopped polling before the run')), None
    if code != 'SERVED':
        return _('sent no signal, and Heat cannot see its agent'), None
    if facts.has_polled_again:
        return _('polled again without signalling (a missing %s hook, a '
                 'restart or a failed heat-config-notify)'
                 ) % ascii(facts.group), None
    if facts.progress_at:
        return _('reported progress but no result'), facts.progress
    return _('fetched the run and went silent (a script that is still '
             'running, or a stopped agent)'), None


def _some(items: list[str], separator: str) -> str:
    return excerpts.first_few(items, _MOST_OF_A_KIND, separator)


def names(members: abc.Sequence[str]) -> str:
    return excerpts.first_few(list(map(excerpts.line, members)), _MOST_NAMED)


def with_left_behind(reason: str, cnxt: context.RequestContext, stack_id: str,
                     by_member: bool = False) -> str:
    """Extend the reason of a stack, or a group, that has completed."""
    causes = {states.Code.UNREACHABLE: _('unreachable'),
              states.Code.FAILURE_TOLERATED: _('failed')}
    runs = db_runs.deferred_in(cnxt, stack_id, causes)
    if not runs:
        return reason

    def name(run: models.Run) -> str:
        return str(run.resource_name if by_member
                   else run.server_name or run.server_id)

    details = [
        f'{cause}: {names(found)}' for code, cause in causes.items()
        if (found := sorted({name(run) for run in runs if run.code == code}))]
    count = len({run.server_id for run in runs})
    servers = (_('1 server was left behind') if count == 1
               else _('%d servers were left behind') % count)
    return f'{reason}. {servers} ({"; ".join(details)})'
