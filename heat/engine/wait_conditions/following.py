# SPDX-License-Identifier: Apache-2.0

"""What a condition waits for: a count of signals, or its members."""

from collections import abc
import dataclasses
import datetime
from typing import Any
from typing import cast
from typing import TYPE_CHECKING
from typing import TypeAlias

from oslo_utils import timeutils

from heat.common import exception
from heat.common import excerpts
from heat.common.i18n import _
from heat.common import storable
from heat.engine.convergence import downtime
from heat.engine.convergence import waiter
from heat.engine.convergence import wake_ups
from heat.engine import function
from heat.engine import resource
from heat.engine.wait_conditions import ledger
from heat.engine.wait_conditions import roll_call
from heat.objects import stack as stack_objects

# Nothing announces a signal on these: the condition's check fetches it.
POLLED = ('TEMP_URL_SIGNAL', 'ZAQAR_SIGNAL', 'NO_SIGNAL')

if TYPE_CHECKING:
    from heat.engine.resources.openstack.heat import wait_condition

_Condition: TypeAlias = 'wait_condition.HeatWaitCondition'

_MOST_LISTED = 5
_LONGEST_TEXT = 255


def transport_of(handle: resource.Resource) -> str | None:
    transport: str | None = handle.properties.get('signal_transport')
    return transport


class Waiting(waiter.Waiter):
    def _start_time(self) -> datetime.datetime:
        """Return when the wait began, on this engine or an earlier one."""
        now = timeutils.utcnow()
        return datetime.datetime.fromisoformat(
            self.step.keep('began', now.isoformat()))

    def _is_excused(self, started_at: datetime.datetime) -> bool:
        """Tell if servers are still owed time, because Heat was down."""
        return downtime.excuses(self.context, started_at)

    def _rest(self, handle: resource.Resource, started_at: datetime.datetime,
              timeout: float, is_overdue: bool) -> None:
        if not self.step.can_rest:
            return
        seconds = timeout - (timeutils.utcnow() - started_at).total_seconds()
        if transport_of(handle) in POLLED:
            seconds = min(seconds, wake_ups.polling_interval(started_at))
        # Past its timeout, it is only giving servers their time to report.
        self.step.rest(5 if is_overdue else max(seconds, 0))


def validate(condition: _Condition) -> None:
    if not _is_set(condition, condition.MEMBERS):
        return
    if _is_set(condition, condition.COUNT):
        raise exception.ResourcePropertyConflict(condition.COUNT,
                                                 condition.MEMBERS)
    # A nested stack is first validated with placeholders for its parameters.
    if (condition.stack.strict_validate
            and not _refers_to_resource(condition, condition.MEMBERS)):
        try:
            roll_call.parse(condition.properties[condition.MEMBERS])
        except ValueError as error:
            raise exception.StackValidationFailed(message=str(error),
                                                  resource=condition)


def _is_set(condition: _Condition, key: str) -> bool:
    """Tell if the template gives a value, even one that is not known yet."""
    return (_refers_to_resource(condition, key)
            or function.resolve(condition.properties.data.get(key))
            is not None)


def _refers_to_resource(condition: _Condition, key: str) -> bool:
    return any(True for _resource in function.dependencies(
        condition.properties.data.get(key)))


def start(condition: _Condition, handle: ledger.Handle,
          earlier: object = None) -> 'Count | Members':
    """Begin a wait. `earlier` is the members before an update in place."""
    if _is_set(condition, condition.MEMBERS):
        return Members(condition, handle, earlier)
    return Count(condition, handle)


def data(handle: ledger.Handle, value: object) -> dict[str, Any]:
    """Return what the members sent, by the ids that they sent it with."""
    members = _with_creation_times(roll_call.parse(value),
                                   ledger.StackResources(handle))
    signals = roll_call.filed(ledger.read(handle), members)
    return {signal.name or member.id: signal.data for member in members
            if (signal := roll_call.sent_by(member, signals))}


def _with_creation_times(members: list[roll_call.Member],
                         resources: ledger.StackResources
                         ) -> list[roll_call.Member]:
    return [dataclasses.replace(member, since=resources.created_at(member.id))
            for member in members]


class Count:
    def __init__(self, condition: _Condition, handle: ledger.Handle) -> None:
        self._handle = handle
        self._total = condition.properties[condition.COUNT]
        self._percent = condition.properties[condition.MIN_SUCCESS_PERCENT]
        self._successes = self._failures = 0
        ledger.set_followed(handle, False)

    def check(self) -> roll_call.Verdict:
        statuses = list(self._handle.get_status())
        self._successes = statuses.count(self._handle.STATUS_SUCCESS)
        self._failures = len(statuses) - self._successes
        return roll_call.judge(self._total, self._percent, self._successes,
                               self._failures)

    def failure(self) -> None:
        """The exception's own list of reasons says it all."""

    def progress(self) -> str:
        return _progress(self._successes, self._total, self._percent)

    def timeout(self) -> str | None:
        if self._percent == 100:
            return None
        return str(_('%(got)d of %(needed)d received, and %(failed)d failed')
                   % {'got': self._successes, 'failed': self._failures,
                      'needed': roll_call.needed(self._total, self._percent)})


class Members:
    def __init__(self, condition: _Condition, handle: ledger.Handle,
                 earlier: object) -> None:
        self._handle = handle
        self._stack = condition.stack
        self._traversal = self._stack.current_traversal
        self._percent = condition.properties[condition.MIN_SUCCESS_PERCENT]
        self._resources = ledger.StackResources(handle)
        members = roll_call.parse(condition.properties[condition.MEMBERS])
        self._members = self._with_new_names_open(
            _with_creation_times(members, self._resources), earlier)
        self._others = _other_conditions(condition, handle)
        # A count means every signal that the handle has ever had.
        self._may_forget = all(_is_set(other, other.MEMBERS)
                               for other in self._others)
        ledger.set_followed(handle, self._may_forget)
        self._step = condition.step
        self._has_forgotten = bool(self._step.recall('has_forgotten'))
        self._signals: roll_call.Signals = {}

    def _with_new_names_open(self, members: list[roll_call.Member],
                             earlier: object) -> list[roll_call.Member]:
        """Let a member with a new name use any signal since this action began.

        No earlier member had that name, so the signal must be its own, even
        if the engines' clocks make it look older than the member.
        """
        if earlier is None and self._stack.action != self._stack.CREATE:
            return members
        held = {member.name for member in roll_call.parse(earlier or [])}
        updated = self._stack.updated_time
        began = ledger.seconds(updated) if updated else 0
        return [member if member.name in held else
                dataclasses.replace(member, since=min(member.since, began))
                for member in members]

    def check(self) -> roll_call.Verdict:
        transport = transport_of(self._handle)
        if transport == 'NO_SIGNAL':
            return roll_call.Verdict.MET
        if transport in POLLED:
            self._handle.get_status()  # fetches them
        stored = ledger.read(self._handle)
        self._signals = self._revised(stored)
        if self._signals == stored:
            self._has_forgotten = True
        else:
            self._has_forgotten |= self._store()
        self._step.remember('has_forgotten', self._has_forgotten)
        tally = roll_call.tally(self._signals, self._members)
        return roll_call.judge(len(self._members), self._percent,
                               len(tally.succeeded), len(tally.failed))

    def _revised(self, signals: roll_call.Signals) -> roll_call.Signals:
        exists = self._resources.exists
        if self._may_forget and not self._has_forgotten:
            signals = roll_call.without_deleted(signals, exists)
            if not self._others:
                signals = roll_call.without_absent(
                    signals, self._members, exists,
                    self._stack.action == self._stack.ROLLBACK)
        return roll_call.with_resources_noted(
            roll_call.filed(signals, self._members), exists)

    def _store(self) -> bool:
        stored = False

        def change(signals: roll_call.Signals) -> roll_call.Signals:
            nonlocal stored
            # A newer update may have given a name to someone else. Asking
            # after the signals were read, none can be from such a member.
            stored = self._is_latest()
            return self._revised(signals) if stored else signals
        ledger.revise(self._handle, change)
        return stored

    def _is_latest(self) -> bool:
        return not self._stack.convergence or bool(
            self._traversal == stack_objects.Stack.get_by_id(
                self._stack.context, self._stack.id,
                eager_load=False).current_traversal)

    def failure(self) -> str:
        tally = roll_call.tally(self._signals, self._members)
        return _('%(failed)d of %(total)d members failed: %(reasons)s') % {
            'failed': len(tally.failed), 'total': len(self._members),
            'reasons': self._reasons(tally.failed)}

    def progress(self) -> str:
        tally = roll_call.tally(self._signals, self._members)
        return '. '.join([
            _progress(len(tally.succeeded), len(self._members), self._percent),
            *self._problems(tally)])

    def timeout(self) -> str:
        tally = roll_call.tally(self._signals, self._members)
        received = _('%(got)d of %(needed)d received') % {
            'got': len(tally.succeeded),
            'needed': roll_call.needed(len(self._members), self._percent)}
        return '. '.join([str(received), *self._problems(tally)])

    def _problems(self, tally: roll_call.Tally) -> list[str]:
        sentences = [
            _('No signal from %s') % _listed(list(map(_named, tally.missing)))]
        if tally.failed:
            sentences.append(_('Failed: %s') % self._reasons(tally.failed))
        if unknown_ids := self._unknown_ids():
            sentences.append(_('Ignored, as not from a member: %s')
                             % _listed(unknown_ids))
        return list(map(str, sentences))

    def _reasons(self, failed: list[roll_call.Member]) -> str:
        return _listed([
            f'{_named(member)}: {_short(self._signals[member.id].reason)}'
            for member in failed], '; ')

    def _unknown_ids(self) -> list[str]:
        """List ids that may be a mistake, such as a host name."""
        if self._others:
            return []
        known = {text for member in self._members
                 for text in (member.name, member.id)}
        return [_('a signal with no id') if signal.anonymous else _short(key)
                for key, signal in self._signals.items()
                if signal.anonymous or not (key in known or signal.name
                                            or signal.of_resource)]


def _progress(successes: int, total: int, percent: float) -> str:
    return str(_('has %(got)d of %(needed)d signals') % {
        'got': successes, 'needed': roll_call.needed(total, percent)})


def _other_conditions(condition: _Condition,
                      handle: ledger.Handle) -> list[_Condition]:
    return [cast(_Condition, other) for other in condition.stack.values()
            if isinstance(other, Waiting)
            and other.name != condition.name
            and handle.name in other.t.required_resource_names()]


def _named(member: roll_call.Member) -> str:
    if member.name == member.id:
        return _short(member.id)
    return f'{_short(member.name)} ({_short(member.id)})'


def _short(text: object) -> str:
    return storable.text(str(text)[:_LONGEST_TEXT])


def _listed(items: abc.Sequence[str], separator: str = ', ') -> str:
    return excerpts.first_few(items, _MOST_LISTED, separator)
