# SPDX-License-Identifier: Apache-2.0

"""Rolling a deployment group out in order, and within its budgets."""

from collections import abc
import dataclasses
import itertools
import typing


from heat.common import exception
from heat.common.i18n import _
from heat.common import timeutils as heat_timeutils
from heat.db.deployments import models
from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.engine.deployments import explain
from heat.engine.deployments import left_behind
from heat.engine.deployments import rollout_policy
from heat.engine.deployments import schema
from heat.engine.deployments import service
from heat.engine.deployments import states
from heat.engine.deployments import turns
from heat.engine.guests import holds
from heat.engine import properties
from heat.engine import rsrc_defn
from heat.engine.waiting import waiter

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine.resources.openstack.heat import software_deployment

Group: typing.TypeAlias = 'software_deployment.SoftwareDeploymentGroup'
Amount = rollout_policy.Amount
Code = states.Code
Definitions = dict[str, rsrc_defn.ResourceDefinition]


@dataclasses.dataclass(frozen=True)
class Policy:
    first: list[str]
    batch_sizes: list[Amount]
    max_failures: Amount
    max_unreachable: Amount | None

    @classmethod
    def read(cls, props: properties.Properties,
             update_policy: properties.Properties) -> 'Policy':
        rolling = update_policy['rolling_update'] or {}
        first = [str(name) for name in rolling.get(schema.FIRST) or ()]
        unreachable = props[schema.MAX_UNREACHABLE]
        # The servers are not known at validation if they come from a group.
        servers = props['servers'] or first
        try:
            if unknown := [name for name in first if name not in servers]:
                raise ValueError(_('first names %s, which is not in servers')
                                 % left_behind.names(unknown))
            return cls(
                first, [Amount.parse(size, schema.BATCH_SIZES, least=1)
                        for size in rolling.get(schema.BATCH_SIZES) or ()],
                Amount.parse(props[schema.MAX_FAILURES] or 0,
                             schema.MAX_FAILURES),
                Amount.parse(unreachable, schema.MAX_UNREACHABLE)
                if unreachable else None)
        except ValueError as error:
            raise exception.StackValidationFailed(message=str(error)) from None

    @property
    def is_default(self) -> bool:
        """Tell whether the group can update as any ResourceGroup does."""
        return not (self.first or self.batch_sizes or self.max_failures.number
                    or self.max_unreachable)


class Rollout:
    def __init__(self, group: Group,
                 resting: abc.Container[str] = ()) -> None:
        self._group = group
        # Members that will start no run in this operation, though not held.
        self._resting = resting
        self._policy = Policy.read(group.properties, group.update_policy)
        self._wanted = group.wanted_members()
        # An engine that resumes the operation must go by the first one's plan.
        self._earlier_failures = set(group.step.keep(
            'earlier_failures', [run.id for run in self._runs()
                                 if run.code == Code.FAILURE_TOLERATED]))
        self._canaries = set(self._policy.first)

    def run(self) -> waiter.Task:
        group, members = self._group, self._group.present_members()
        batches = list(group.step.keep('batches', self._plan(members)))
        for number in itertools.count():
            batch = set(batches.pop(0))
            if not group.is_replaying():
                if number:
                    yield from self._pause()
                self._announce(batch)
            members = {name: (self._wanted if name in batch else members)[name]
                       for name in self._wanted
                       if name in batch or name in members}
            yield from group.apply_members(members)
            self._judge({name for each in batches for name in each})
            if canaries := batch & self._canaries:
                batches = self._with_stand_ins(batches, group.step.keep(
                    f'absent_{number}', self._count_deferred(canaries)))
            if not batches:
                break
        group.data_delete(turns.KEY)

    # Order

    def _plan(self, members: Definitions) -> list[list[str]]:
        """Divide up the members that have something to do."""
        unsettled, running = self._unsettled()
        due = [name for name, wanted in self._wanted.items()
               if name in unsettled or members.get(name) != wanted]
        # Neither of these would start a run, so neither takes up a place.
        held = [name for name in due
                if self._is_held(name) or name in self._resting]
        under_way = [name for name in due if name in running
                     and members.get(name) == self._wanted[name]]
        free = {*held, *under_way}
        due = [name for name in due if name not in free]
        if not (self._policy.first or self._policy.batch_sizes):
            # As in a ResourceGroup: new members, then the rest, last first.
            due = ([name for name in due if name not in members]
                   + [name for name in reversed(due) if name in members])
        batches = rollout_policy.Pace(
            self._policy.first, batch_sizes=self._sizes()).batches(due) or [[]]
        # A canary that is held needs a stand-in before any other may start.
        if under_way or (self._canaries.intersection(held)
                         and self._canaries.isdisjoint(batches[0])):
            return [held + under_way, *filter(None, batches)]
        return [held + batches[0], *batches[1:]]

    def _with_stand_ins(self, batches: list[list[str]],
                        count: int) -> list[list[str]]:
        """Have the next members go alone, for canaries that did not run."""
        rest = [name for batch in batches for name in batch]
        if not (stand_ins := rest[:count]):
            return batches
        self._canaries.update(stand_ins)
        return rollout_policy.Pace(stand_ins,
                                   batch_sizes=self._sizes()).batches(rest)

    def _is_held(self, name: str) -> bool:
        return holds.PROPERTY in self._wanted[name].render_hot()['properties']

    def _batching(self) -> abc.Mapping[str, typing.Any]:
        is_create = self._group.action == self._group.CREATE
        own = 'batch_create' if is_create else 'rolling_update'
        if self._policy.batch_sizes:
            own = 'rolling_update'
        return self._group.update_policy[own] or {}

    def _pause(self) -> waiter.Task:
        pause = heat_timeutils.Duration(self._batching().get('pause_time', 0))
        while not pause.expired():
            self._group.make_way_if_superseded()
            yield None

    def _sizes(self) -> list[Amount]:
        """Percentages are of the whole group, however few are left to go."""
        if sizes := self._policy.batch_sizes:
            return [Amount(size.as_size(len(self._wanted)) or 1)
                    for size in sizes]
        size = self._batching().get('max_batch_size')
        return [Amount(size)] if size else []

    def _announce(self, batch: set[str]) -> None:
        self._group.data_set(turns.KEY, turns.Turn(
            waiting=sorted(self._unsettled()[0] - batch),
            tolerates_failure=bool(self._policy.max_failures.number
                                   and batch.isdisjoint(self._canaries))
        ).dumps())

    # What the members have done

    def _runs(self) -> list[models.Run]:
        nested_id = self._group.resource_id
        return db_runs.in_use_in(self._group.context,
                                 nested_id) if nested_id else []

    def _count_deferred(self, names: abc.Container[str]) -> int:
        return sum(run.state == states.State.DEFERRED
                   and run.resource_name in names for run in self._runs())

    def _unsettled(self) -> tuple[set[str], set[str]]:
        """Name the members that any update would set going, and those busy."""
        nested_id = self._group.resource_id
        rows = db_resources.unsettled(self._group.context,
                                      nested_id) if nested_id else []
        owed = {str(run.resource_name) for run in self._runs()
                if run.state != states.State.SUCCEEDED
                # The mark of a member never reached sets nothing going.
                and (run.content or run.code != Code.NOT_REACHED)
                and (run.is_last_attempt or not run.is_latest)}
        return (owed | {row.name for row in rows},
                {row.name for row in rows if row.status == 'IN_PROGRESS'})

    def _judge(self, to_come: abc.Container[str]) -> None:
        runs = self._runs()
        failed = {str(run.resource_name): run for run in runs
                  if run.code == Code.FAILURE_TOLERATED
                  and run.id not in self._earlier_failures}
        unreachable = [
            str(run.resource_name) for run in runs
            if run.state == states.State.DEFERRED
            and run.code == Code.UNREACHABLE
            and run.resource_name not in to_come]
        if self._is_over(self._policy.max_failures, failed):
            name = min(failed)
            cause = explain.failure(self._group.context, service.record(
                self._group.context, failed[name].deployment_id))
            raise exception.Error(_(
                'More members failed than max_failures allows: %(names)s. '
                '%(name)s: Deployment to server failed: %(cause)s') % {
                    'names': left_behind.names(sorted(failed)), 'name': name,
                    'cause': cause})
        if self._is_over(self._policy.max_unreachable, unreachable):
            raise exception.Error(_(
                'More servers are unreachable than max_unreachable allows. '
                '%(count)d were left behind: %(names)s') % {
                    'count': len(unreachable),
                    'names': left_behind.names(sorted(unreachable))})

    def _is_over(self, budget: Amount | None, members: abc.Sized) -> bool:
        return rollout_policy.verdict(
            budget, len(self._wanted), len(members)
        ) is not rollout_policy.Verdict.GO_ON


def require_some_server(group: Group) -> None:
    """With no max_unreachable, fail a group that has reached nobody."""
    props = group.properties
    servers = set(map(str, (props['servers'] or {}).values()))
    if (props[schema.ON_UNREACHABLE] != schema.DEFER or len(servers) < 2
            or props[schema.MAX_UNREACHABLE]):
        return
    runs = db_runs.deferred_in(group.context, group.resource_id,
                               [Code.UNREACHABLE])
    if runs and servers <= {run.server_id for run in runs} | (
            holds.held_servers(group.context, servers)):
        raise exception.Error(_(
            'No server of this group could be reached: %s. To allow that, set '
            'max_unreachable to "100%%".') % left_behind.names(
                sorted(str(run.resource_name) for run in runs)))
