# SPDX-License-Identifier: Apache-2.0

"""Rolling a deployment group out in order, and within its budgets.

The rules are those of any rollout. Each batch is one update of the group's
nested stack, so its members have their usual events, hooks and types.
"""

from collections import abc
import dataclasses
import math
import typing

from heat.common import exception
from heat.common.i18n import _
from heat.common import timeutils as heat_timeutils
from heat.db.software import models
from heat.db.software import resources as db_resources
from heat.db.software import rollouts as db_rollouts
from heat.db.software import runs as db_runs
from heat.engine.convergence import waiter
from heat.engine.fleet import groups
from heat.engine import rsrc_defn
from heat.engine.software import explain
from heat.engine.software import facts
from heat.engine.software import holds
from heat.engine.software.rules import batches
from heat.engine.software.rules import states
from heat.engine.software import schema
from heat.engine.software import stack_reasons

Group = groups.Group
Amount = batches.Amount
Code = states.Code
Definitions = dict[str, rsrc_defn.ResourceDefinition]

_NOTE = 'place'


def _rolling_update(group: Group) -> abc.Mapping[str, typing.Any]:
    return group.update_policy['rolling_update'] or {}


def _first(group: Group) -> list[str]:
    return list(dict.fromkeys(map(
        str, _rolling_update(group).get(schema.FIRST) or ())))


def _batching(group: Group) -> abc.Mapping[str, typing.Any]:
    if group.action == group.CREATE and not _rolling_update(group).get(
            schema.BATCH_SIZES):
        return group.update_policy['batch_create'] or {}
    return _rolling_update(group)


def policy_of(group: Group) -> batches.Policy:
    props, first = group.properties, _first(group)
    batching, unreachable = _batching(group), props[schema.MAX_UNREACHABLE]
    # The servers are not known here if they come from a group or from tags.
    servers = props['servers'] or first
    try:
        if unknown := [name for name in first if name not in servers]:
            raise ValueError(_('first names %s, which is not in servers')
                             % stack_reasons.names(unknown))
        sizes = [Amount.parse(size, schema.BATCH_SIZES, least=1)
                 for size in batching.get(schema.BATCH_SIZES) or ()]
        most = batching.get('max_batch_size')
        return batches.Policy(
            Amount(len(first)),
            batch_sizes=tuple(sizes or ([Amount(most)] if most else [])),
            max_errors=Amount.parse(props[schema.MAX_FAILURES] or 0,
                                    schema.MAX_FAILURES),
            max_unreachable=(Amount.parse(unreachable, schema.MAX_UNREACHABLE)
                             if unreachable else None))
    except ValueError as error:
        raise exception.StackValidationFailed(message=str(error)) from None


def is_needed(group: Group) -> bool:
    """Tell if a group has an order, batches or budgets to keep to."""
    return policy_of(group) != batches.Policy()


@dataclasses.dataclass
class _Place:
    """How far a rollout has got. This is all that a successor is told."""

    queue: list[str]
    canaries: int
    # Members that start no run, and so go with the first batch.
    passengers: list[str]
    # The batch that is under way, if one is.
    batch: list[str] | None = None
    done: list[str] = dataclasses.field(default_factory=list)
    is_trial: bool = False
    batches: int = 0
    # How many updates of the nested stack came before the next.
    updates: int = 0


class Rollout:
    def __init__(self, group: Group,
                 staying_behind: abc.Container[str] = ()) -> None:
        self._group, self._cnxt = group, group.context
        self._staying_behind = staying_behind
        self._policy = policy_of(group)
        self._wanted = group.wanted_members()
        self._earlier_failures = set(group.step.keep(
            'earlier_failures', [run.id for run in self._runs()
                                 if run.code == Code.FAILURE_TOLERATED]))

    def run(self) -> waiter.Task:
        group, requests = self._group, self._group.requests
        if noted := group.step.recall(_NOTE):
            place = _Place(**noted)
            requests.updates = place.updates
        else:
            if requests.replaying(group):  # a batch that left no note
                requests.skip_to_last(group)
                yield from group.apply_members(None)
            place = self._plan()
        while True:
            if place.batch is not None:
                yield from self._apply(place)
                place.done += place.batch
                place.batch, place.passengers = None, []
                place.updates = requests.updates
                group.step.note(_NOTE, dataclasses.asdict(place))
            progress = self._judge(place)
            if not place.queue:
                break
            yield from self._pause()
            self._take_batch(place, progress)
        group.data_delete(facts.TURN)

    # Order

    def _plan(self) -> _Place:
        """Line up the members that have something to do."""
        members, first = self._group.present_members(), _first(self._group)
        unsettled, troubled = self._unsettled()
        running = {name for name in troubled if troubled[name] != 'FAILED'}
        failed = self._failures()
        due = [name for name, wanted in self._wanted.items()
               if (name in unsettled or members.get(name) != wanted)
               and name not in failed]
        is_ordered = first or _rolling_update(self._group).get(
            schema.BATCH_SIZES)
        if not is_ordered:
            # As in a ResourceGroup: failed members, new ones, and then the
            # rest, last first.
            due = ([name for name in due if name in troubled]
                   + [name for name in due if name not in members]
                   + [name for name in reversed(due) if name in members])
        canaries = [name for name in first if name in due]
        # A canary that has lost its tags gets a stand-in.
        missing = sum(name not in self._wanted for name in first)
        # A canary that is held keeps its turn, so that it gets a stand-in.
        passengers = {name for name in due if name not in canaries and (
            name in self._staying_behind or holds.PROPERTY
            in self._wanted[name].render_hot()['properties'])}
        under_way = [name for name in running.intersection(due) - passengers
                     if not is_ordered or members.get(name)
                     == self._wanted[name]]
        gone = passengers.union(under_way)
        place = _Place(
            [name for name in dict.fromkeys(canaries + due)
             if name not in gone], len(canaries) + missing, sorted(passengers),
            updates=self._group.requests.updates)
        if not is_ordered and self._policy.batch_sizes:
            self._group.check_pauses(math.ceil(
                len(place.queue) / self._policy.batch_sizes[0].number),
                self._pause_time())
        self._take_batch(place, batches.Progress(len(self._wanted)), under_way)
        return place

    def _take_batch(self, place: _Place, progress: batches.Progress,
                    under_way: abc.Sequence[str] = ()) -> None:
        policy = self._with_canaries(place)
        place.is_trial = policy.needs_canaries(progress)
        # A script that outlasts its run keeps its place, but it may be on a
        # dead server, so it does not hold up the last one.
        room = max(policy.room(progress), 1)
        if under_way:
            room = 0 if place.is_trial else max(room - len(under_way), 0)
        place.batch = [*under_way, *place.queue[:room]]
        place.queue = place.queue[room:]
        place.batches += not place.is_trial
        self._group.step.note(_NOTE, dataclasses.asdict(place))

    def _with_canaries(self, place: _Place) -> batches.Policy:
        """Only those that have something to do can try the script."""
        return dataclasses.replace(self._policy, canary=Amount(place.canaries))

    def _apply(self, place: _Place) -> waiter.Task:
        group = self._group
        if group.requests.replaying(group):
            yield from group.apply_members(None)
            return
        batch = {*(place.batch or ()), *place.passengers}
        budget = None if place.is_trial else self._policy.max_errors
        group.data_set(facts.TURN, facts.Turn(
            waiting=sorted(self._unsettled()[0] - batch),
            tolerates_failure=bool(budget and budget.number)).dumps())
        members = group.present_members()
        yield from group.apply_members({
            name: (self._wanted if name in batch else members)[name]
            for name in self._wanted if name in batch or name in members})

    def _pause_time(self) -> float:
        return float(_batching(self._group).get('pause_time', 0))

    def _pause(self) -> waiter.Task:
        seconds = self._pause_time()
        if seconds and not self._group.requests.rest_between(self._group,
                                                             seconds):
            pause = heat_timeutils.Duration(seconds)
            while not pause.expired():
                yield None

    # What the members have done

    def _runs(self) -> list[models.Run]:
        nested_id = self._group.resource_id
        return db_runs.in_use_in(self._cnxt, nested_id) if nested_id else []

    def _failures(self, runs: list[models.Run] | None = None
                  ) -> dict[str, models.Run]:
        return {str(run.resource_name): run for run in runs or self._runs()
                if run.code == Code.FAILURE_TOLERATED
                and run.id not in self._earlier_failures}

    def _unsettled(self) -> tuple[set[str], dict[str, str]]:
        """Name the members that any update would set going.

        Also map those that have failed or are busy to their statuses.
        """
        nested_id = self._group.resource_id
        rows = db_resources.unsettled(self._cnxt,
                                      nested_id) if nested_id else []
        owed = {str(run.resource_name) for run in self._runs()
                if run.state != states.State.SUCCEEDED
                # The mark of a member never reached sets nothing going.
                and (run.content or run.code != Code.NOT_REACHED)
                and (run.is_last_attempt or not run.is_latest)}
        return (owed | {row.name for row in rows},
                {row.name: row.status for row in rows
                 if row.status != 'COMPLETE'})

    def _judge(self, place: _Place) -> batches.Progress:
        """Say how the rollout stands, or raise if it must stop."""
        runs = self._runs()
        failed, to_come = self._failures(runs), set(place.queue)
        put_off = {str(run.resource_name): run.code for run in runs
                   if run.state == states.State.DEFERRED
                   and run.resource_name not in to_come}
        unreachable = sorted(name for name, code in put_off.items()
                             if code == Code.UNREACHABLE)
        overruns = db_rollouts.overruns(
            self._cnxt, stack_id=self._group.resource_id) if failed else []
        progress = batches.Progress(
            len(self._wanted),
            started=len(failed) + sum(name not in put_off
                                      for name in place.done),
            overruns=sum(run.resource_name in failed for run in overruns),
            errors=len(failed), unreachable=len(unreachable),
            batches=place.batches)
        code = self._with_canaries(place).reason_to_stop(progress)
        if code is Code.UNREACHABLE:
            raise exception.Error(_(
                'More servers are unreachable than max_unreachable allows. '
                '%(count)d were left behind: %(names)s') % {
                    'count': len(unreachable),
                    'names': stack_reasons.names(unreachable)})
        if code:
            name = min(failed)
            raise exception.Error(_(
                'More members failed than max_failures allows: %(names)s. '
                '%(name)s: Deployment to server failed: %(cause)s') % {
                    'names': stack_reasons.names(sorted(failed)), 'name': name,
                    'cause': explain.failure(self._cnxt, db_runs.record(
                        self._cnxt, failed[name].deployment_id))})
        return progress


def require_some_server(group: Group) -> None:
    """With no max_unreachable, fail a group that has reached nobody."""
    props = group.properties
    servers = set(map(str, group.servers().values()))
    if (props[schema.ON_UNREACHABLE] != schema.DEFER or len(servers) < 2
            or props[schema.MAX_UNREACHABLE]):
        return
    runs = db_runs.deferred_in(group.context, group.resource_id,
                               [Code.UNREACHABLE])
    if runs and servers <= {run.server_id for run in runs} | (
            holds.held_servers(group.context, servers)):
        raise exception.Error(_(
            'No server of this group could be reached: %s. To allow that, set '
            'max_unreachable to "100%%".') % stack_reasons.names(
                sorted(str(run.resource_name) for run in runs)))
