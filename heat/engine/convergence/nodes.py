# SPDX-License-Identifier: Apache-2.0

"""A worker's side of waiting: putting nodes to rest, and resuming them.

Nodes that have no inputs, such as the members of a deployment group, are taken
in batches that share one stack and a few statements.
"""

from collections import abc
from concurrent import futures
import contextlib
import dataclasses
import datetime
import queue
import threading
import time
import typing
import weakref

from oslo_log import log as logging
from oslo_utils import timeutils
from oslo_utils import uuidutils

from heat.common import context
from heat.db import api as db_api
from heat.db.software import recoveries
from heat.db.software import waits as db_waits
from heat.engine import check_resource
from heat.engine.convergence import claims
from heat.engine.convergence import heartbeat
from heat.engine.convergence import loads
from heat.engine.convergence import pace
from heat.engine.convergence import steps
from heat.engine.convergence import waiter
from heat.engine.convergence import wake_ups
from heat.engine import environment
from heat.engine import node_data
from heat.engine import resource
from heat.engine import scheduler
from heat.engine import stack as parser
from heat.engine import sync_point
from heat.rpc import software as rpc
from heat.rpc import worker_client

if typing.TYPE_CHECKING:
    from heat.engine import service

LOG = logging.getLogger(__name__)

Context = context.RequestContext
Json = dict[str, typing.Any]
Node = parser.ConvergenceNode
Resources = list[resource.Resource]

# More would only slow this worker's answers. But a batch may be waiting for
# Keystone, so one is too few.
_BATCHES_AT_ONCE = 4
_turn_to_start = threading.Semaphore(_BATCHES_AT_ONCE)
# A batch keeps its project's turn until the pace has allowed for its runs.
_project_turns = weakref.WeakValueDictionary[str, threading.Semaphore]()


@dataclasses.dataclass(frozen=True)
class Message:
    """What a node is sent with, apart from its key."""

    data: Json = dataclasses.field(default_factory=dict)
    converge: bool = False
    abandon: bool = False
    accumulated_failures: Json | None = None


# Resting

@contextlib.contextmanager
def in_hand(resources: Resources, message: Message) -> abc.Iterator[None]:
    """Surround the work on nodes, and then put to rest those that wait."""
    try:
        yield
        listening = [rsrc for rsrc in resources if rsrc.step.subject]
        if listening and heartbeat.this_engine():
            _put_down(listening, message)
    except Exception:
        for rsrc in resources:
            rsrc.step.drop()
        raise


def _put_down(resources: Resources, message: Message) -> None:
    cnxt, stack = resources[0].context, resources[0].stack
    for step in (rsrc.step for rsrc in resources):
        # It was turned back before its action, as by its stack's timeout.
        if step.has_lock and step.rests_for is None:
            step.prepare_to_rest(1)
    resting = [rsrc for rsrc in resources if rsrc.step.rests_for is not None]
    if over := [rsrc.step.claim.token for rsrc in resources
                if rsrc.step.rests_for is None]:
        db_waits.delete(cnxt, over)
    if not resting:
        return
    is_current, has_news = _store(cnxt, resting, {
        'context': cnxt.to_dict(), 'message': dataclasses.asdict(message),
        'stack': {'current_traversal': stack.current_traversal,
                  'raw_template_id': stack.t.id, 'action': stack.action,
                  'status': stack.IN_PROGRESS, 'timeout': stack.timeout_mins,
                  'updated_at': (stack.updated_time
                                 and stack.updated_time.isoformat())}})
    for rsrc in resting:
        rsrc.step.place = None
    if has_news:
        wake_ups.send(cnxt, stack.id)
    if not is_current:
        # A newer update may have found them busy, before they had said what
        # they were doing. It has to look again.
        _retrigger(resting)


@db_api.retry_on_db_error
@db_api.context_manager.writer
def _store(cnxt: Context, resources: Resources,
           common: Json) -> tuple[bool, bool]:
    """Tell whether their traversal is current, and whether any has news."""
    rows, changes, now = [], {}, timeutils.utcnow()
    remaining = max(resources[0].stack.time_remaining(), 0)
    for rsrc in resources:
        step = rsrc.step
        assert step.place and step.rests_for is not None
        claim = dataclasses.replace(step.claim, engine=None)
        changes[step.place[1]] = _replacing(claim)
        rows.append({
            'wait_id': claim.token, 'resource_id': rsrc.id,
            'until': now + datetime.timedelta(
                seconds=min(step.rests_for, remaining)),
            'is_acting': step.resumed, 'is_bulk': step.batch is not None,
            'intent': step.intent if step.resumed else None,
            'state': {**common, 'node_id': step.place[1].entity_id,
                      'action': rsrc.action,
                      'claim': dataclasses.asdict(claim)}})
    has_news = db_waits.rest(cnxt, heartbeat.this_engine(), rows)
    return bool(claims.edit_all(cnxt, changes)), has_news


def _replacing(ours: claims.Claim) -> claims.Change:
    return lambda claim: ours if claim.token == ours.token else claim


def _retrigger(resources: Resources) -> None:
    """Send these resources' nodes in a newer traversal, if there is one."""
    cnxt, stack = resources[0].context, resources[0].stack
    latest = parser.Stack.load(cnxt, stack.id, force_reload=True,
                               load_template=False)
    if (latest.status == latest.IN_PROGRESS and latest.current_deps
            and latest.current_traversal != stack.current_traversal):
        check = check_resource.CheckResource(
            None, worker_client.WorkerClient(), None, None, {})
        for rsrc in resources:
            check.retrigger_check_resource(cnxt, rsrc.id, latest)


# Working on nodes that share a stack

class _Work(check_resource.CheckResource):
    def __init__(self, cnxt: Context,
                 threads: 'service.ThreadGroupManager | None',
                 traversal: str, is_update: bool, message: Message,
                 as_it_was: Json | None = None) -> None:
        super().__init__(heartbeat.this_engine(), worker_client.WorkerClient(),
                         threads, None,
                         sync_point.deserialize_input_data(message.data))
        self._cnxt, self._message = cnxt, message
        self._traversal, self._is_update = traversal, is_update
        self._inputs = node_data.load_resources_data(
            self.input_data if is_update else {})
        self._loader = loads.Loader(cnxt, traversal, as_it_was)
        # A resource holds its stack's definition weakly.
        self._definitions: list[object] = []
        # Those that only the stack waits for, and those that nothing does.
        self._finished: dict[Node, resource.Resource] = {}
        self._overtaken: Resources = []
        self._has_failed = False

    def load(self, resource_ids: list[int]) -> Resources:
        self._loader.read_ahead(resource_ids)
        found = []
        for resource_id in resource_ids:
            rsrc, definition, _stack = check_resource.load_resource(
                self._cnxt, resource_id, self._inputs, self._traversal,
                self._is_update, self._loader)
            if rsrc is not None:
                rsrc.converge = self._message.converge
                rsrc.abandon_in_progress = self._message.abandon
                found.append(rsrc)
                self._definitions.append(definition)
        return found

    def run(self, resources: Resources,
            aborts: abc.Mapping[int | None, str | None]) -> None:
        batch = resources[0].step.batch
        with in_hand(resources, self._message):
            for rsrc in resources:
                try:
                    self._step(rsrc, aborts.get(rsrc.id))
                except Exception:
                    LOG.exception('The work on %s has failed', rsrc)
                    rsrc.step.drop()
            if batch:
                batch.flush()
            if self._finished:
                self._report()
        if self._overtaken:
            _retrigger(self._overtaken)

    def _step(self, rsrc: resource.Resource, abort: str | None) -> None:
        stack = rsrc.stack
        stack.thread_group_mgr = self.thread_group_mgr
        if abort:
            self._abort(rsrc, waiter.Superseded()
                        if abort == wake_ups.SUPERSEDED
                        else check_resource.CancelOperation())
        elif rsrc.step.has_rested and stack.has_timed_out():
            self._abort(rsrc, scheduler.Timeout(f'Task {rsrc}', 0))
            self._handle_stack_timeout(self._cnxt, stack)
        elif rsrc.step.has_rested or not self._has_failed:
            self.check(
                self._cnxt, rsrc.id, self._traversal, self._inputs,
                self._is_update, None, rsrc, stack,
                accumulated_failures=self._message.accumulated_failures)

    def _abort(self, rsrc: resource.Resource, error: BaseException) -> None:
        """End a wait as that error would, if it were raised in a check."""
        self._overtaken.append(rsrc)
        if not (rsrc.step.resumed and isinstance(rsrc, waiter.Waiter)):
            for hook in filter(rsrc.has_hook, environment.HOOK_TYPES):
                rsrc.give_up_hook(hook)
            return
        if rsrc.action == rsrc.UPDATE:
            rsrc.current_template_id = rsrc.stack.t.id
            rsrc.take_properties(
                rsrc.stack.defn.resource_definition(rsrc.name))
        rsrc.aborted_by = error
        rsrc.give_up(f'{rsrc.action} aborted ({error})', cancel=True,
                     engine_id=self.engine_id)

    def _own_stack(self, stack: parser.Stack) -> parser.Stack:
        """Failing changes a stack's object, and the others still need it."""
        self._has_failed = True
        own: parser.Stack = parser.Stack.load(
            self._cnxt, stack=self._loader.stack_row(stack.id), cache_data={})
        own.thread_group_mgr = self.thread_group_mgr
        return own

    def _handle_stack_timeout(self, cnxt: Context,
                              stack: parser.Stack) -> None:
        if not (self._has_failed or self._loader.is_over):
            super()._handle_stack_timeout(cnxt, self._own_stack(stack))

    def _handle_resource_failure(self, cnxt: Context, is_update: bool,
                                 rsrc_id: int, stack: parser.Stack,
                                 *args: object, **kwargs: object) -> object:
        if stack.action != stack.CHECK:  # which goes on
            stack = self._own_stack(stack)
        return super()._handle_resource_failure(cnxt, is_update, rsrc_id,
                                                stack, *args, **kwargs)

    def _initiate_propagate_resource(
            self, cnxt: Context, resource_id: int, traversal: str,
            is_update: bool, rsrc: resource.Resource, stack: parser.Stack,
            is_skip: bool = False, rsrc_failure: object = None) -> None:
        if self._loader.is_over:
            self._overtaken.append(rsrc)
        elif rsrc.step.batch and not (is_skip or rsrc_failure) and (
                last := _last_node(rsrc, Node(resource_id, is_update))):
            rsrc.clear_stored_attributes()
            self._finished[last] = rsrc
        else:
            super()._initiate_propagate_resource(
                cnxt, resource_id, traversal, is_update, rsrc, stack, is_skip,
                rsrc_failure)

    def _report(self) -> None:
        """Tell the stack of all that have finished, in one write."""
        node, rsrc = next(iter(self._finished.items()))
        stack, graph = rsrc.stack, rsrc.stack.convergence_dependencies
        reported = _add_reports(self._cnxt, stack, self._finished)
        if reported is None:
            self._overtaken += self._finished.values()
        elif reported.issuperset(graph.roots()):
            check_resource.check_stack_complete(
                self._cnxt, stack, self._traversal, node.rsrc_id, graph,
                node.is_update)


def _last_node(rsrc: resource.Resource, node: Node) -> Node | None:
    """Name the root that is done once this node is, if no other waits."""
    stack, graph = rsrc.stack, rsrc.stack.convergence_dependencies
    clean_up = Node(node.rsrc_id, False)
    # A resource that is in the template has nothing to clean up.
    if (node.is_update and list(graph.required_by(node)) == [clean_up]
            and list(graph.requires(clean_up)) == [node]
            and rsrc.current_template_id == stack.t.id
            and stack.action != stack.SUSPEND):
        node = clean_up
    return None if list(graph.required_by(node)) else node


@db_api.retry_on_db_error
@db_api.context_manager.writer
def _add_reports(cnxt: Context, stack: parser.Stack,
                 roots: abc.Iterable[Node]) -> set[Node] | None:
    """Return all that have now reported, or None if the traversal is over."""
    for point in recoveries.locked_points(cnxt, stack.current_traversal, True,
                                          [stack.id]):
        reports = {**sync_point.deserialize_input_data(point.input_data),
                   **dict.fromkeys(roots)}
        point.input_data = sync_point.serialize_input_data(reports)
        point.atomic_key += 1
        return set(reports)
    return None


# Starting

def start_in_bulk(stack: parser.Stack, leaves: set[Node],
                  wanted: abc.Set[int], abandon: bool) -> set[Node]:
    """Start the leaves that can go in batches, and return the others.

    `wanted` has the resources that can, going by the stack's template.
    """
    if not heartbeat.this_engine() or stack.action in (stack.ADOPT,
                                                       stack.SNAPSHOT):
        return leaves
    message = Message(converge=stack.converge, abandon=abandon)
    started = []
    turn = _project_turns.setdefault(stack.tenant_id,
                                     threading.Semaphore(_BATCHES_AT_ONCE))

    def start_in_turn(batch: list[int], is_update: bool) -> list[Node]:
        with turn:
            return _start(stack, batch, is_update, message)

    with futures.ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
        for is_update in (False, True):
            ids = sorted(node.rsrc_id for node in leaves
                         if node.node_type == parser.NODE_TYPE_RESOURCE
                         and node.is_update == is_update
                         and (node.rsrc_id in wanted or not is_update))
            size = min(wake_ups.BATCH, len(ids) // _BATCHES_AT_ONCE + 1)
            started += [pool.submit(start_in_turn, ids[first:first + size],
                                    is_update)
                        for first in range(0, len(ids), size)]
    return leaves.difference(*(each.result() for each in started))


def _start(stack: parser.Stack, resource_ids: list[int], is_update: bool,
           message: Message) -> list[Node]:
    """Start a batch. Return the nodes that need not be sent one by one."""
    cnxt = Context.from_dict(stack.context.to_dict())
    work = _Work(cnxt, stack.thread_group_mgr, stack.current_traversal,
                 is_update, message)
    taken: Resources = []
    with _turn_to_start:
        try:
            found = [] if heartbeat.is_leaving() else work.load(resource_ids)
            if found and found[0].stack.current_traversal != (
                    stack.current_traversal):
                return [Node(each, is_update) for each in resource_ids]
            if found := [rsrc for rsrc in found if rsrc.goes_in_bulk]:
                taken = steps.take_together(cnxt, found, is_update)
            if taken:
                work.run(taken, {})
        except Exception:
            LOG.exception('A batch of stack %s has failed', stack.id)
    # Only now is it known how many of them have started a run.
    owed = sum(rsrc.step.rests_for is not None for rsrc in taken)
    while (owed := owed - pace.take(cnxt, owed)) and (
            not heartbeat.is_leaving()):
        time.sleep(0.25)
    return [Node(rsrc.id, is_update) for rsrc in taken]


# Resuming

class Endpoint:
    target = rpc.TARGET

    def __init__(self, threads: 'service.ThreadGroupManager') -> None:
        self._threads = threads

    def resume(self, cnxt: Context, wait_ids: list[str]) -> None:
        """Go on with a node, or with a batch of one traversal's."""
        if not (waits := _take(cnxt, wait_ids, uuidutils.generate_uuid())):
            return
        first, state = waits[0], waits[0].state
        cnxt = Context.from_dict(state['context'])
        began = state['stack']['updated_at']
        work = _Work(cnxt, self._threads, first.traversal, first.is_update,
                     Message(**state['message']),
                     {**state['stack'], 'updated_at':
                      began and datetime.datetime.fromisoformat(began)})
        left = {wait.resource_id: wait for wait in waits}
        try:
            resources = work.load(list(left))
            batch = steps.Batch(resources) if first.is_bulk else None
            for rsrc in resources:
                _restore(rsrc, left.pop(rsrc.id), batch)
        finally:
            for wait in left.values():
                _step_of(cnxt, wait).drop()
        if not resources:
            return
        if not batch:  # after a hook, its action may take long
            work.msg_queue = queue.Queue()
            self._threads.add_msg_queue(first.stack_id, work.msg_queue)
        try:
            work.run(resources, {wait.resource_id: wait.abort
                                 for wait in waits})
        finally:
            self._threads.remove_msg_queue(None, first.stack_id,
                                           work.msg_queue)


@db_api.retry_on_db_error
@db_api.context_manager.writer
def _take(cnxt: Context, wait_ids: list[str],
          call_id: str) -> list[typing.Any]:
    waits: list[db_waits.Wait] = db_waits.take(
        cnxt, wait_ids, heartbeat.this_engine(), call_id)
    if found := [_step_of(cnxt, wait) for wait in waits]:
        claims.edit_all(cnxt, {step.place[1]: _replacing(step.claim)
                               for step in found if step.place})
    return waits


def _step_of(cnxt: Context, wait: db_waits.Wait) -> steps.Step:
    assert wait.state
    step = steps.Step()
    step.place = cnxt, claims.Key(wait.state['node_id'], wait.traversal,
                                  wait.is_update)
    step.claim = claims.Claim(**{**wait.state['claim'],
                                 'engine': heartbeat.this_engine()})
    step.has_rested, step.has_lock = True, wait.is_acting
    step.subject, step.intent = wait.subject, wait.intent
    return step


def _restore(rsrc: resource.Resource, wait: db_waits.Wait,
             batch: steps.Batch | None) -> None:
    step = rsrc.step = _step_of(rsrc.context, wait)
    assert step.place and wait.state
    step.hold(rsrc, step.place[1], step.claim)
    step.batch = batch
    if wait.is_acting:  # a stack check may have written over this
        rsrc.action, rsrc.status = wait.state['action'], rsrc.IN_PROGRESS
