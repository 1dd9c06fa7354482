# SPDX-License-Identifier: Apache-2.0

"""Matching a handle's signals to a group's members, and counting them.

Names are reused and ids are not. So a signal sent under a member's name is
filed under that member's id, and the name's next holder starts with nothing.
"""

from collections import abc
import dataclasses
import enum
import fractions
import math

from heat.common.i18n import _


@dataclasses.dataclass(frozen=True)
class Member:
    name: str
    id: str
    # A signal from before this time was sent by an earlier holder of the name.
    since: float = 0


@dataclasses.dataclass(frozen=True)
class Signal:
    succeeded: bool
    reason: object = None
    data: object = None
    # When it arrived, if that was recorded.
    at: float | None = None
    # Its key is a number that Heat chose, and is nobody's name.
    anonymous: bool = False
    # The name that it was sent under, once it has been filed under an id.
    name: str | None = None
    # Its key has been seen to be the id of a resource.
    of_resource: bool = False
    # Its sender was not a member when a condition last started.
    absent: bool = False


Signals = dict[str, Signal]


@dataclasses.dataclass(frozen=True)
class Tally:
    succeeded: list[Member]
    failed: list[Member]
    missing: list[Member]


def parse(value: object) -> list[Member]:
    """Read a map of names to ids, or a list of ids."""
    if isinstance(value, abc.Mapping):
        return [Member(_text(name), _text(id_)) for name, id_ in value.items()]
    if isinstance(value, list | tuple):
        return [Member(id_, id_) for id_ in dict.fromkeys(map(_text, value))]
    raise ValueError(_('Members must be a map of names to IDs, or a list of '
                       'IDs.'))


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError(_("A member's name or ID must be a string or an "
                           "integer, not %.80r.") % (value,))
    return str(value)


def filed(signals: Signals, members: abc.Sequence[Member]) -> Signals:
    """Move what members sent under their names to their ids."""
    signals = dict(signals)
    ids = {member.id for member in members}
    for member in members:
        signal = signals.get(member.name)
        if (signal is None or signal.anonymous or member.name in ids
                or signal.at is not None and signal.at < member.since):
            continue
        del signals[member.name]
        known = sent_by(member, signals)
        if known is None or (known.at or 0) <= (signal.at or 0):
            signals[member.id] = dataclasses.replace(signal, name=member.name)
    return signals


def sent_by(member: Member, signals: Signals) -> Signal | None:
    """Return a member's latest signal, from among filed signals."""
    signal = signals.get(member.id)
    return None if signal is None or signal.anonymous else signal


def tally(signals: Signals, members: abc.Sequence[Member]) -> Tally:
    result = Tally([], [], [])
    for member in members:
        signal = sent_by(member, signals)
        (result.missing if signal is None else
         result.succeeded if signal.succeeded else result.failed
         ).append(member)
    return result


def with_resources_noted(signals: Signals,
                         exists: abc.Callable[[str], bool]) -> Signals:
    return {key: (dataclasses.replace(signal, of_resource=True)
                  if exists(key) else signal)
            for key, signal in signals.items()}


def without_deleted(signals: Signals,
                    exists: abc.Callable[[str], bool]) -> Signals:
    """Forget the senders that were resources, and no longer are."""
    return {key: signal
            for key, signal in with_resources_noted(signals, exists).items()
            if exists(key) or not signal.of_resource}


def without_absent(signals: Signals, members: abc.Sequence[Member],
                   exists: abc.Callable[[str], bool],
                   rolling_back: bool) -> Signals:
    """Forget non-members, as the handle's only condition starts to wait.

    A rollback may bring one back. So a resource is remembered while it exists,
    and any other sender until the next update.
    """
    kept = filed({key: signal for key, signal in signals.items()
                  if rolling_back or not signal.absent}, members)
    ids = {member.id for member in members}
    return {key: dataclasses.replace(
        signal, absent=key not in ids and not exists(key))
        for key, signal in kept.items()}


class Verdict(enum.Enum):
    WAITING = enum.auto()
    MET = enum.auto()
    FAILED = enum.auto()


def needed(total: int, percent: float) -> int:
    # In floats, 28 per cent of 25 comes to a little over 7.
    return math.ceil(fractions.Fraction(str(percent)) * total / 100)


def judge(total: int, percent: float, successes: int,
          failures: int) -> Verdict:
    wanted = needed(total, percent)
    met = successes >= wanted
    # A count can get more signals than it asked for. At 100 per cent, a
    # failure among them has always outweighed the rest.
    if met and (percent < 100 or not total):
        return Verdict.MET
    if failures > total - wanted:
        return Verdict.FAILED
    return Verdict.MET if met else Verdict.WAITING
