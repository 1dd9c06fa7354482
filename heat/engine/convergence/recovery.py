# SPDX-License-Identifier: Apache-2.0

"""Resuming the stacks that have lost an engine, or failing them."""

from collections import abc
from concurrent import futures
import dataclasses
import functools
import typing

from oslo_config import cfg
from oslo_log import log as logging

from heat.common import context
from heat.common import exception
from heat.common import excerpts
from heat.common.i18n import _
from heat.common import outages
from heat.db.software import recoveries
from heat.engine import check_resource
from heat.engine.convergence import claims
from heat.engine.convergence import heartbeat
from heat.engine.convergence import orphans
from heat.engine.convergence import pace
from heat.engine.convergence import supervisor
from heat.engine.convergence import wake_ups
from heat.engine import resource
from heat.engine import stack as parser
from heat.engine import worker

LOG = logging.getLogger(__name__)

_MOST_NAMED = 5

Orphans = dict[orphans.Node, orphans.Orphan]

_STACKS_AT_ONCE = 4


@wake_ups.wakes_parent_last
def _fail_in_place(stack: parser.Stack, reason: str) -> None:
    if stack.state_set(stack.action, stack.FAILED, reason):
        stack.purge_db()


class Rescue:
    """One look at one stack. Each write is conditional on what was seen."""

    def __init__(self, stack_id: str, traversal_id: str,
                 engines: heartbeat.Roster, stalls: heartbeat.Stopwatch,
                 service: worker.WorkerService) -> None:
        self._cnxt = context.get_admin_context()
        self._engines, self._gone = engines, engines.gone
        self._stalls = stalls
        self._service = service
        self._traversal = orphans.Traversal(self._cnxt, stack_id,
                                            traversal_id)
        self._seen = self._traversal.stack

    def run(self) -> bool:
        """Return True if all of the stack's work is in good hands."""
        if self._seen.status != self._seen.IN_PROGRESS:
            return self._tidy_up()
        if self._see_to_traversal():
            return True
        # Whatever else has gone wrong, it does not outlive its timeout.
        if self._seen.has_timed_out() and self._stalled('timeout', 1):
            self._fail(_('Timed out'))
        return False

    def _see_to_traversal(self) -> bool:
        start = self._traversal.start
        starter = start.engine if start else None
        if starter and starter not in self._gone:
            return self._traversal.has_graph and self._see_to_nodes(None, True)
        if self._traversal.has_graph:
            return self._see_to_nodes(starter, False)
        # A new stack is stored before it is given a traversal. An older
        # Heat claims no start, and may take long over one.
        if starter or self._stalled(
                'start', 1 if self._seen.current_deps is None else 4):
            self._start_again(starter)
        return False

    def _stalled(self, what: object, timeouts: float = 0.5) -> bool:
        """Tell if something that takes a moment has been due for long."""
        return bool(self._stalls.seen_for(
            (self._seen.current_traversal, self._seen.id, what))
            > cfg.CONF.recovery.engine_timeout * timeouts)

    def _see_to_nodes(self, dead_starter: str | None, starting: bool) -> bool:
        rows = self._traversal.rows
        self._engines.watch(row.engine_id for row in rows.values())
        pending = list(self._traversal.pending())
        if not pending:
            if self._stalled('end'):
                self._complete()
            return False
        leaves = set(self._seen.convergence_dependencies.leaves())
        found: Orphans = {}
        in_good_hands = True
        for node in pending:
            if node.rsrc_id not in rows:
                # Such as a snapshot's. It has no claim, so it is not sent.
                in_good_hands = False
            elif orphan := self._traversal.examine(node, self._gone):
                unsent = (node in leaves and orphan.may_be_queued
                          and not orphan.claim.resource)
                if unsent and starting:
                    continue  # it may wait long for its turn
                in_good_hands = False
                if unsent and dead_starter:
                    found[node] = dataclasses.replace(orphan,
                                                      left_by=dead_starter)
                elif not orphan.may_be_queued or self._stalled(node):
                    found[node] = orphan
            elif not (self._traversal.claim(node).engine
                      or self._traversal.rests(node)):
                in_good_hands = False  # the lock that it waits for may go
        if dead_starter:
            self._take_start(None)
        if found:
            self._resume_or_fail(found)
        return in_good_hands

    def _resume_or_fail(self, found: Orphans) -> bool:
        left = {node: orphan for node, orphan in found.items()
                if orphan.left_by}
        for orphan in found.values():
            if orphan.failed:
                return self._fail(_('Resource %(action)s failed: %(why)s') % {
                    'action': orphan.row.action,
                    'why': orphan.row.status_reason})
        if self._seen.has_timed_out():
            return self._fail(_('Timed out'))
        for orphan in left.values():
            if why := self._obstacle(orphan):
                return self._fail(self._refusal(
                    str(orphan.left_by), orphan.row.name, why))
        if self._stack_obstacle is None:
            self._resume(found, list(left.values()))
        return False

    @functools.cached_property
    def _stack_obstacle(self) -> str | None:
        stack = self._seen
        if stack.action in (stack.ADOPT, stack.SNAPSHOT):
            return str(_('a stack %s cannot be resumed') % stack.action)
        if (stack.action == stack.DELETE and cfg.CONF.enable_stack_abandon
                and self._traversal.start is None):
            return str(_('the stack may have been meant to be abandoned'))
        if self._credentials is None:
            return str(_('Heat has no usable credentials stored for it'))
        return None

    def _obstacle(self, orphan: orphans.Orphan) -> str | None:
        if orphan.row.engine_id in self._gone:
            rsrc = self._abandoned.get(orphan.row.id)
            if rsrc is None or not rsrc.resumable:
                return str(_('its %s cannot safely be resumed')
                           % orphan.row.action)
        return self._stack_obstacle or self._too_often(orphan.claim,
                                                       orphan.left_by)

    def _too_often(self, claim: claims.Claim,
                   left_by: str | None) -> str | None:
        if (self._counts(left_by)
                and claim.attempts >= cfg.CONF.recovery.max_attempts):
            return str(_('it has been resumed too often (%d)')
                       % claim.attempts)
        return None

    def _counts(self, left_by: str | None) -> bool:
        return bool(left_by and not self._engines.stopped_gracefully(left_by))

    def _refusal(self, engine_id: str, name: str | None, why: str) -> str:
        return str((_('Not resumed after %(loss)s during work on resource '
                      '"%(name)s": %(why)s') if name else
                    _('Not resumed after %(loss)s: %(why)s')) % {
            'loss': self._engines.what_happened_to(engine_id), 'name': name,
            'why': why})

    @functools.cached_property
    def _credentials(self) -> context.RequestContext | None:
        try:
            stored: context.StoredContext = self._seen.stored_context()
            stored._load_keystone_data()  # signs in
        except (exception.AuthorizationFailure, exception.Error):
            return None
        stored.user_id = stored.user_id or stored.trustor_user_id
        return stored

    @functools.cached_property
    def _stack(self) -> parser.Stack:
        """Load the whole stack, to act as its owner if that is possible."""
        return self._load(self._credentials or self._cnxt)

    def _load(self, cnxt: context.RequestContext) -> parser.Stack:
        stack: parser.Stack = parser.Stack.load(cnxt, self._seen.id)
        if stack.current_traversal != self._seen.current_traversal:
            raise exception.NotFound()
        stack.thread_group_mgr = self._service.thread_group_mgr
        return stack

    @functools.cached_property
    def _abandoned(self) -> dict[int, resource.Resource]:
        """Load the resources that are locked by engines that have gone."""
        wanted = {row.id for row in self._traversal.rows.values()
                  if row.engine_id in self._gone}
        loaded: dict[int, resource.Resource] = {}
        # Each round finds one resource of each name.
        while wanted and (more := {
                rsrc.id: rsrc for rsrc in
                self._stack.iter_resources(filters={'id': list(wanted)})}):
            loaded.update(more)
            wanted -= set(more)
        return loaded

    def _resume(self, found: Orphans, left: list[orphans.Orphan]) -> None:
        if left:
            self._record_resumption(
                {str(orphan.left_by) for orphan in left},
                {orphan.row.name for orphan in left})
        for node, orphan in pace.paced(self._cnxt, found.items()):
            key = claims.Key(node.rsrc_id, self._seen.current_traversal,
                             node.is_update)
            if (holder := orphan.row.engine_id) in self._gone:
                recoveries.pass_lock(self._cnxt, orphan.row.id, str(holder),
                                     claims.NOBODY)
            if self._swap(key, orphan.claim, orphans.next_claim(
                    orphan, self._counts(orphan.left_by))):
                self._seen.worker_client.check_resource(
                    self._credentials, orphan.row.id, key.traversal,
                    adopt_stack_data=None, **self._traversal.message(node))

    def _swap(self, key: claims.Key, old: claims.Claim,
              new: claims.Claim) -> bool:
        edited = claims.edit(self._cnxt, key,
                             lambda claim: new if claim == old else claim)
        return edited is not None and edited[0] == old

    def _take_start(self, engine_id: str | None) -> bool:
        start = typing.cast(claims.Claim, self._traversal.start)
        return self._swap(
            claims.start_key(self._seen.id, self._seen.current_traversal),
            start, dataclasses.replace(start, engine=engine_id, attempts=(
                start.attempts + self._counts(start.engine))))

    def _start_again(self, starter: str | None) -> None:
        """Start a traversal of which no node has been sent."""
        stack, start = self._stack, self._traversal.start
        left_by = starter or claims.NOBODY
        if stack.has_timed_out():
            self._fail(_('Timed out'))
        elif why := (self._stack_obstacle
                     or start and self._too_often(start, starter)):
            self._fail(self._refusal(left_by, None, why))
        elif start is None and stack.current_deps is not None:
            self._fail(self._refusal(left_by, None, _(
                'the %s had not been set up') % stack.action))
        elif start is None:
            self._record_resumption({left_by}, ())
            if not stack.stack_user_project_id:
                stack.create_stack_user_project_id()
            stack.converge_stack(stack.t, stack.CREATE)
        elif self._take_start(self._service.engine_id):
            self._record_resumption({left_by}, ())
            stack.context.resumable = True
            stack.converge = start.notes['converge']
            recoveries.delete_node_sync_points(self._cnxt, stack.id,
                                               stack.current_traversal)
            stop = functools.partial(self._service.stop_all_workers, stack)
            stack.start_traversal(
                stop if stack.action == stack.DELETE else None,
                start.notes['abandon'])

    def _complete(self) -> None:
        """Repeat the last report, on which its engine did not act."""
        graph = self._stack.convergence_dependencies
        if root := next(iter(graph.roots()), None):
            check_resource.check_stack_complete(
                self._cnxt, self._stack, self._seen.current_traversal,
                root.rsrc_id, graph, root.is_update, None, root.node_type)
        else:
            self._stack.mark_complete()

    def _tidy_up(self) -> bool:
        """Do what follows the end of an action, if its engine did not."""
        stack = self._seen
        if stack.time_remaining() < 0 and self._traversal.start is None:
            return True  # an older Heat left it so, perhaps long ago
        if self._stalled('tidying', 1):
            if stack.status == stack.FAILED:
                self._mark_failed(stack.status_reason)
            else:
                # A deleted stack's credentials go before its project does.
                stack = self._load(self._credentials or context.RequestContext(
                    is_admin=True, auth_plugin=self._cnxt.trusts_auth_plugin))
                stack.purge_db()
                stack.parent_waker.wake(stack)
        return False

    def _fail(self, reason: str) -> bool:
        timed_out = self._seen.has_timed_out()
        for resource_id, rsrc in self._abandoned.items():
            holder = str(self._traversal.rows[resource_id].engine_id)
            if recoveries.pass_lock(self._cnxt, rsrc.id, holder,
                                    claims.NOBODY):
                rsrc.give_up(_('%(action)s aborted (%(loss)s)') % {
                    'action': rsrc.action,
                    'loss': self._engines.what_happened_to(holder)},
                    cancel=timed_out and rsrc.resumable)
                recoveries.pass_lock(self._cnxt, rsrc.id, claims.NOBODY, None)
        self._record('FAILED', reason)
        self._mark_failed(reason)
        return False

    def _mark_failed(self, reason: str) -> None:
        stack = self._stack
        # An older Heat may have stranded it long ago, and its owner may have
        # come to rely on what a rollback would remove.
        is_recent = self._traversal.start or stack.time_remaining() > 0
        # A rollback forgets the last template before it begins. With none, a
        # second one would delete everything.
        has_way_back = (stack.prev_raw_template_id
                        or stack.action not in (stack.UPDATE, stack.RESTORE))
        if self._credentials and is_recent and has_way_back:
            stack.mark_failed(reason)
        else:
            _fail_in_place(stack, reason)

    def _record_resumption(self, engine_ids: set[str],
                           names: abc.Collection[str]) -> None:
        reason = _('Stack %(action)s resumed after %(loss)s') % {
            'action': self._seen.action, 'loss': ', '.join(sorted(
                map(self._engines.what_happened_to, engine_ids)))}
        if names:
            listed = excerpts.first_few(sorted(names), _MOST_NAMED)
            reason = f'{reason}: {listed}'
        self._stack.add_progress_event(reason)
        self._record('RESUMED', reason)

    def _record(self, outcome: str, reason: str) -> None:
        stack = self._seen
        LOG.warning('%(stack)s: %(why)s', {'stack': stack, 'why': reason})
        recoveries.add(self._cnxt, stack_id=stack.id, stack_name=stack.name,
                       action=stack.action, outcome=outcome,
                       reason=str(reason))


class Recovery:
    """It works in threads of its own, which can wait for the broker."""

    def __init__(self, service: worker.WorkerService,
                 engines: heartbeat.Roster) -> None:
        timeout = cfg.CONF.recovery.engine_timeout
        self._service = service
        self.jobs = [supervisor.Job(self, timeout / 6),
                     supervisor.Job(recoveries.prune, 3600)]
        self._engines = engines
        self._stalls = heartbeat.Stopwatch(max(10, timeout))
        self._rescuers = futures.ThreadPoolExecutor(_STACKS_AT_ONCE)
        self._gone: frozenset[str] = frozenset()
        # The last look at each stack, with how things stood when it began.
        self._looks: dict[str, tuple[object, futures.Future[bool]]] = {}

    def __call__(self, cnxt: context.RequestContext) -> None:
        if heartbeat.recoverable_engine() and not heartbeat.is_leaving():
            self._gone = self._engines.gone
            self._looks = {stack.id: self._look_at(stack)
                           for stack in recoveries.unfinished_stacks(cnxt)}

    def _look_at(self, stack: recoveries.Stack
                 ) -> tuple[object, futures.Future[bool]]:
        """Skip a stack that was in good hands, if nothing has changed."""
        now = stack, self._gone
        if last := self._looks.get(stack.id):
            then, look = last
            if not look.done() or look.result() and then == now:
                return last
        return now, self._rescuers.submit(self._rescue, stack)

    def _rescue(self, stack: recoveries.Stack) -> bool:
        try:
            return Rescue(stack.id, stack.current_traversal,
                          self._engines, self._stalls,
                          self._service).run()
        except exception.NotFound:
            pass  # the stack has just moved on
        except Exception as error:
            LOG.warning('Recovery of stack %(id)s will be tried again: '
                        '%(error)s', {'id': stack.id, 'error': error},
                        exc_info=not outages.caused(error))
        return False
