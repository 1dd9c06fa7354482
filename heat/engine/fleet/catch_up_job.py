# SPDX-License-Identifier: Apache-2.0

"""The supervisor's job to catch up the servers that have come back."""

from concurrent import futures
import copy
import dataclasses
import datetime
import time
import typing

from oslo_config import cfg
from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import outages
from heat.db import api as db_api
from heat.db.software import catch_ups as db_catch_ups
from heat.db.software import owed_runs
from heat.db.software import tag_groups as db_tag_groups
from heat.engine.convergence import heartbeat
from heat.engine.convergence import supervisor
from heat.engine.fleet import catch_ups
from heat.engine.software.rules import states
from heat.engine.software import stack_reasons
from heat.engine import stack as parser

if typing.TYPE_CHECKING:
    from heat.engine import service

cfg.CONF.import_opt('catch_up_delay', 'heat.common.config')

LOG = logging.getLogger(__name__)

_STACKS_AT_ONCE, _STACKS_IN_A_LOOK = 4, 100
_SECONDS_BETWEEN_LOOKS = 5
# After this long, a stack that had to be left alone is looked at again.
_SECONDS_TO_RETRY = 30
_KEPT = datetime.timedelta(days=7)


def jobs(threads: 'service.ThreadGroupManager') -> list[supervisor.Job]:
    seconds = max(min(cfg.CONF.catch_up_delay, _SECONDS_BETWEEN_LOOKS), 1)
    return [supervisor.Job(CatchUp(threads), seconds),
            supervisor.Job(_prune, 3600)]


def _prune(cnxt: context.RequestContext) -> None:
    db_catch_ups.prune(cnxt, timeutils.utcnow() - _KEPT)
    db_tag_groups.prune(cnxt)


class _Objection(Exception):
    """Why a stack must be left alone."""


@dataclasses.dataclass
class _Stack:
    """A stack that has runs due."""

    start_at: float
    starting: futures.Future[None] | None = None
    # For each run, the ways for the stack to stand that would mean that the
    # last catch-up got nowhere. Another would then do no better.
    tried: dict[str, set[object]] = dataclasses.field(default_factory=dict)


class CatchUp:
    """Starts catch-ups in threads of its own, since Keystone may be slow."""

    def __init__(self, threads: 'service.ThreadGroupManager') -> None:
        self._threads = threads
        self._pool = futures.ThreadPoolExecutor(_STACKS_AT_ONCE)
        self._stacks: dict[str, _Stack] = {}
        # Each look goes on from the ID at which the last one stopped.
        self._after = ''

    def __call__(self, cnxt: context.RequestContext) -> None:
        if heartbeat.is_leaving():
            return
        due, now = self._next_due(cnxt), time.monotonic()
        for root in due:
            self._stacks.setdefault(root,
                                    _Stack(now + cfg.CONF.catch_up_delay))
        roots = [root for root in due
                 if (known := self._stacks[root]).start_at <= now
                 and (known.starting is None or known.starting.done())]
        if not roots:
            return
        failed = owed_runs.failed(cnxt, roots)
        for root, last, has_failed in db_catch_ups.idle_stacks(cnxt, roots):
            known = self._stacks[root]
            failures = frozenset(run.id for run in failed
                                 if run.root_stack_id == root)
            if any((failures if has_failed else last)
                   not in known.tried.get(owed.run.id, ())
                   for owed in due[root]):
                known.start_at = now + _SECONDS_TO_RETRY
                known.starting = self._pool.submit(self._try, known, root,
                                                   last, failures, due[root])

    def _next_due(self, cnxt: context.RequestContext
                  ) -> dict[str, list[owed_runs.OwedRun]]:
        after = self._after
        roots = sorted({
            *db_catch_ups.stacks_behind(cnxt, catch_ups.PUT_OFF, after,
                                        _STACKS_IN_A_LOOK),
            *db_tag_groups.changed_roots(cnxt, after, _STACKS_IN_A_LOOK),
        })[:_STACKS_IN_A_LOOK]
        self._after = roots[-1] if len(roots) == _STACKS_IN_A_LOOK else ''
        due: dict[str, list[owed_runs.OwedRun]] = {}
        for owed in roots and catch_ups.ready(
                cnxt, catch_ups.deferred(cnxt, root_stack_id=roots)
                + catch_ups.newcomers(cnxt, root_stack_id=roots)):
            due.setdefault(str(owed.run.root_stack_id), []).append(owed)
        self._stacks = {root: known for root, known in self._stacks.items()
                        if root in due or root <= after or '' < self._after
                        < root}
        return due

    def _try(self, known: _Stack, root: str, last: str,
             failures: frozenset[str], found: list[owed_runs.OwedRun]) -> None:
        try:
            stack = self._load(root, last, found)
            if stack is None:
                return  # a user has come first
            traversal = catch_ups.new_traversal(stack)
            stack.thread_group_mgr = self._threads
            # This does nothing if another operation has begun since the load.
            stack.converge_stack(
                copy.deepcopy(stack.t), new_traversal_id=traversal,
                pre_converge=lambda: stack.add_progress_event(
                    _('Heat is catching up %s.') % _servers(found)))
            known.tried = {owed.run.id: {traversal, failures}
                           for owed in found}
        except _Objection as why:
            # An event keeps 255 characters, so the cause goes first.
            _say_once(root, _('Not catching up: %(why)s. Update the stack to '
                              'catch up %(servers)s.')
                      % {'servers': _servers(found), 'why': why})
        except Exception as error:
            LOG.warning('The catch-up of stack %(id)s will be tried again: '
                        '%(error)s', {'id': root, 'error': error},
                        exc_info=not outages.caused(error))

    @staticmethod
    def _load(root: str, last: str,
              found: list[owed_runs.OwedRun]) -> parser.Stack | None:
        for owed in found:
            if owed.run.code == states.Code.WOULD_REPLACE:
                raise _Objection(_('%s would be replaced')
                                 % owed.run.resource_name)
        try:
            stack: parser.Stack = parser.Stack.load(
                context.get_admin_context(), root, use_stored_context=True)
            # Otherwise the update would find them lapsed, and fail the stack.
            stack.context._load_keystone_data()
        except exception.AuthorizationFailure:
            raise _Objection(_("the stack's stored credentials are not "
                               "accepted")) from None
        if stack.current_traversal != last or not (
                stack.status == stack.COMPLETE
                or catch_ups.was_failed_by_one(stack)):
            return None
        if why := catch_ups.objection(stack):
            raise _Objection(why)
        return stack


def _servers(found: list[owed_runs.OwedRun]) -> str:
    names = {owed.run.server_id: owed.run.server_name or owed.run.server_id
             for owed in found}
    return stack_reasons.names(sorted(names.values()))


def _say_once(root: str, text: str) -> None:
    stack = parser.Stack.load(context.get_admin_context(), root)
    last = db_api.event_get_all_by_stack(
        stack.context, root, limit=1,
        filters={'physical_resource_id': root})
    if not (last and text.startswith(last[0].resource_status_reason)):
        stack.add_progress_event(text)
