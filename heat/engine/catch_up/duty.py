# SPDX-License-Identifier: Apache-2.0

"""The supervisor's duty to catch up the servers that have come back."""

from concurrent import futures
import copy
import time
import typing

from oslo_config import cfg
from oslo_log import log as logging

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import outages
from heat.db import api as db_api
from heat.db.deployments import owed_runs
from heat.engine.catch_up import due
from heat.engine.catch_up import marks
from heat.engine.catch_up import scope
from heat.engine.deployments import left_behind
from heat.engine.deployments import states
from heat.engine import stack as parser
from heat.engine.waiting import parking

if typing.TYPE_CHECKING:
    from heat.engine import service

cfg.CONF.import_opt('catch_up_delay', 'heat.common.config')

LOG = logging.getLogger(__name__)

_STACKS_AT_ONCE = 4
_SECONDS_BETWEEN_LOOKS = 5
# After this long, a stack that had to be left alone is looked at again.
_SECONDS_TO_RETRY = 30


class CatchUp:
    """Starts catch-ups in threads of its own, since Keystone may be slow."""

    def __init__(self, threads: 'service.ThreadGroupManager') -> None:
        self._threads = threads
        self._pool = futures.ThreadPoolExecutor(_STACKS_AT_ONCE)
        self._next_look = 0.0
        # For each stack that has runs due, the earliest time to start.
        self._start_at: dict[str, float] = {}
        self._starting: dict[str, futures.Future[None]] = {}
        # For each run, the ways for its stack to stand that would mean that
        # the last catch-up got nowhere. Another would then do no better.
        self._tried: dict[str, set[object]] = {}

    def __call__(self, cnxt: context.RequestContext) -> None:
        now, delay = time.monotonic(), cfg.CONF.catch_up_delay
        if now < self._next_look or parking.is_leaving():
            return
        self._next_look = now + min(delay, _SECONDS_BETWEEN_LOOKS)
        self._starting = {root: start for root, start
                          in self._starting.items() if not start.done()}
        found = due.ready(cnxt, due.deferred(cnxt))
        self._tried = {owed.run.id: self._tried[owed.run.id] for owed in found
                       if owed.run.id in self._tried}
        stacks: dict[str, list[owed_runs.OwedRun]] = {}
        for owed in found:
            stacks.setdefault(str(owed.run.root_stack_id), []).append(owed)
        self._start_at = {root: self._start_at.get(root, now + delay)
                          for root in stacks}
        roots = [root for root, moment in self._start_at.items()
                 if moment <= now and root not in self._starting]
        if not roots:
            return
        failed = owed_runs.failed(cnxt, roots)
        for root, last in owed_runs.idle_stacks(cnxt, roots,
                                                marks.FAILED).items():
            failures = frozenset(run.id for run in failed
                                 if run.root_stack_id == root)
            standing = failures if last == marks.FAILED else last
            if any(standing not in self._tried.get(owed.run.id, ())
                   for owed in stacks[root]):
                self._begin(root, last, failures, stacks[root])

    def _begin(self, root: str, last: str, failures: frozenset[str],
               found: list[owed_runs.OwedRun]) -> None:
        traversal = marks.new_traversal()
        self._start_at[root] = time.monotonic() + _SECONDS_TO_RETRY
        self._tried.update((owed.run.id, {traversal, failures})
                           for owed in found)
        self._starting[root] = self._pool.submit(self._try, root, last,
                                                 traversal, found)

    def _try(self, root: str, last: str, traversal: str,
             found: list[owed_runs.OwedRun]) -> None:
        try:
            if why := self._start(root, last, traversal, found):
                # An event keeps 255 characters, so the cause goes first.
                _say_once(root, _('Not catching up: %(why)s. Update the stack '
                                  'to catch up %(servers)s.')
                          % {'servers': _servers(found), 'why': why})
                self._forget(found)
        except Exception as error:
            LOG.warning('The catch-up of stack %(id)s will be tried again: '
                        '%(error)s', {'id': root, 'error': error},
                        exc_info=not outages.caused(error))
            self._forget(found)

    def _forget(self, found: list[owed_runs.OwedRun]) -> None:
        """No catch-up began, so one is worth trying again."""
        for owed in found:
            self._tried.get(owed.run.id, set()).clear()

    def _start(self, root: str, last: str, traversal: str,
               found: list[owed_runs.OwedRun]) -> str | None:
        """Start a catch-up, or return why there can be none."""
        for owed in found:
            if owed.run.code == states.Code.WOULD_REPLACE:
                return str(_('%s would be replaced') % owed.run.resource_name)
        try:
            stack = parser.Stack.load(context.get_admin_context(), root,
                                      use_stored_context=True)
            # Otherwise the update would find them lapsed, and fail the stack.
            stack.context._load_keystone_data()
        except exception.AuthorizationFailure:
            return str(_('the stack\'s stored credentials are not accepted'))
        if stack.current_traversal != last or not (
                stack.status == stack.COMPLETE or last == marks.FAILED):
            return None  # a user has come first
        if why := scope.objection(stack):
            return why
        stack.thread_group_mgr = self._threads
        # This does nothing if another operation has begun since the load.
        stack.converge_stack(
            copy.deepcopy(stack.t), new_traversal_id=traversal,
            pre_converge=lambda: stack.add_progress_event(
                _('Heat is catching up %s.') % _servers(found)))
        return None


def _servers(found: list[owed_runs.OwedRun]) -> str:
    names = {owed.run.server_id: owed.run.server_name or owed.run.server_id
             for owed in found}
    return left_behind.names(sorted(names.values()))


def _say_once(root: str, text: str) -> None:
    stack = parser.Stack.load(context.get_admin_context(), root)
    last = db_api.event_get_all_by_stack(
        stack.context, root, limit=1,
        filters={'physical_resource_id': root})
    if not (last and text.startswith(last[0].resource_status_reason)):
        stack.add_progress_event(text)
