# SPDX-License-Identifier: Apache-2.0

"""Deciding what a deployment resource does about its server.

What the server is owed follows from its runs and from what the template
wants. The resource's status plays no part, since a stack check resets it.
"""

from collections import abc
import dataclasses
import datetime
import enum
from typing import Protocol

from heat.engine.software.rules import states

Code = states.Code

CREATE, UPDATE, DELETE, RESUME = 'CREATE', 'UPDATE', 'DELETE', 'RESUME'
# The actions that change what is installed, and so are made up for.
LASTING = (CREATE, UPDATE, DELETE)


class Run(Protocol):
    action: str | None
    state: str
    code: str | None
    content: str | None
    definition: str | None
    baseline: str | None
    created_at: datetime.datetime
    ended_at: datetime.datetime | None


class History(Protocol):
    """The last run published, the last with a lasting action, the one owed."""

    @property
    def latest(self) -> Run | None:
        ...

    @property
    def last_attempt(self) -> Run | None:
        ...

    @property
    def deferred(self) -> Run | None:
        ...


@dataclasses.dataclass(frozen=True)
class Wanted:
    # The actions on which the config runs.
    triggers: abc.Container[str]
    # Digests of the script with its values, and of the whole definition.
    content: str | None
    definition: str | None = None
    # This update changes the definition by more than a hold or a time limit.
    changed: bool = False
    # Why no run is to be issued now, if none is.
    obstacle: Code | None = None
    # An input with replace_on_change has changed.
    replaces: bool = False
    # A DELETE would come after the CREATE of a successor on that server.
    would_undo: bool = False
    # When the action began, if it is being resumed.
    resumed_from: datetime.datetime | None = None


class Do(enum.Enum):
    ISSUE = enum.auto()
    AWAIT = enum.auto()
    DEFER = enum.auto()
    SKIP = enum.auto()
    REPLACE = enum.auto()
    NOTHING = enum.auto()


@dataclasses.dataclass(frozen=True)
class Step:
    do: Do
    action: str | None = None
    # Why it is deferred or skipped.
    code: Code | None = None
    # It is to be skipped after all, if the server has never fetched a run.
    needs_create: bool = False


def obstacle(action: str, is_held: bool, awaits_batch: bool,
             is_away: bool) -> Code | None:
    if is_held:
        return Code.HELD
    if awaits_batch and action in (CREATE, UPDATE):
        return Code.NOT_REACHED
    return Code.UNREACHABLE if is_away else None


def next_step(action: str, history: History, wanted: Wanted) -> Step:
    """Plan a resource's action. Planning it again repeats no run."""
    if wanted.replaces and not wanted.obstacle:
        return Step(Do.REPLACE)
    run_action = _run_for(action, history, wanted)
    if wanted.obstacle and action in (CREATE, UPDATE):
        return _deferral(run_action, history, wanted)
    if run_action is None:
        return Step(Do.NOTHING)
    if wanted.obstacle or wanted.would_undo:
        return Step(Do.SKIP, run_action, wanted.obstacle or Code.WOULD_UNDO)
    return Step(Do.AWAIT if _is_out(run_action, history, wanted) else Do.ISSUE,
                run_action, needs_create=(
                    action not in (CREATE, UPDATE)
                    and CREATE in wanted.triggers and lacks_create(history)))


def _deferral(owed: str | None, history: History, wanted: Wanted) -> Step:
    if wanted.replaces and owed != CREATE:
        return Step(Do.DEFER, CREATE, Code.WOULD_REPLACE)
    if owed is None:
        return Step(Do.NOTHING)
    if history.deferred and (wanted.obstacle is Code.NOT_REACHED
                             or history.deferred.code == Code.RERUN):
        # The first cause stands.
        return Step(Do.DEFER, owed, Code(str(history.deferred.code)))
    return Step(Do.DEFER, owed, wanted.obstacle)


def _is_out(action: str, history: History, wanted: Wanted) -> bool:
    """Tell if this very run is open, or has ended since the action began."""
    run = history.latest
    if not (run and (run.action, run.content) == (action, wanted.content)):
        return False
    return run.state in states.OPEN or bool(
        run.ended_at and wanted.resumed_from and not went_astray(history)
        and run.ended_at >= wanted.resumed_from)


def went_astray(history: History) -> bool:
    """Tell if the latest run has no result only as its server was away."""
    run = history.latest
    return bool(run and (run.code == Code.UNREACHABLE
                         or run.state == states.State.LOST and history.deferred
                         and run is history.last_attempt))


def has_failed(history: History) -> bool:
    attempt, deferred = history.last_attempt, history.deferred
    if attempt is None:
        return bool(deferred and deferred.code == Code.NOT_STARTED)
    return not _succeeded(attempt) and not (attempt.action == DELETE
                                            and attempt.state in states.OPEN)


def has_other_values(history: History, triggers: abc.Container[str],
                     stored_content: str) -> bool:
    """Tell if a server may not have the values that its resource stored."""
    if history.deferred or has_failed(history):
        return True
    # An update that ends before its run succeeds stores nothing. But with no
    # UPDATE to run, the stored values are rightly the newer.
    attempt = history.last_attempt
    return bool(attempt and attempt.content not in (None, stored_content)
                and (UPDATE in triggers or attempt.code == Code.LATE_SIGNAL))


def has_work(history: History, wanted: Wanted) -> bool:
    """Tell whether to update a deployment that has not changed.

    It has no content if its config has gone.
    """
    if not (deferred := history.deferred):
        return wanted.content is not None and _run_for(
            UPDATE, history, wanted) is not None
    if deferred.code == Code.NOT_REACHED and deferred.content is None:
        return False  # its batch will bring it a new definition
    # A later batch brings a member's new config. The old may be gone.
    if wanted.content is None and deferred.code != Code.HELD:
        return False
    return wanted.obstacle is None or wanted.obstacle is Code.UNREACHABLE and (
        deferred.code not in (Code.UNREACHABLE, Code.WOULD_REPLACE))


def behind(history: History, triggers: abc.Container[str]) -> str | None:
    """Name the action that a server has missed, unless it is being run."""
    deferred, attempt = history.deferred, history.last_attempt
    if (latest := history.latest) and (latest.state not in states.OPEN
                                       and _owes_resume(history, triggers)):
        return RESUME
    if deferred and deferred.code == Code.WOULD_REPLACE:
        return CREATE
    if deferred and deferred.content is None:
        action = CREATE if lacks_create(history) else deferred.action
        return action if action in triggers else None
    if deferred:
        return _owed(history, Wanted(triggers, deferred.content))
    if attempt and attempt.state not in states.OPEN and not _succeeded(
            attempt):
        return (DELETE if attempt.action == DELETE
                else _owed(history, Wanted(triggers, attempt.content)))
    return None


def is_of_an_older_template(history: History, content: str) -> bool:
    """Tell if a deferred run needs this content, for behind() to be right."""
    deferred, attempt = history.deferred, history.last_attempt
    if not (deferred and deferred.code in (Code.HELD, Code.UNREACHABLE,
                                           Code.NOT_REACHED)):
        return False
    if deferred.content:
        return deferred.content != content
    # One with no content stands for any change, so it is wrong only for none.
    return bool(deferred.action == UPDATE and attempt
                and attempt.content == content)


def action_to_rerun(history: History,
                    triggers: abc.Container[str]) -> str | None:
    """A config with no UPDATE can only be run again as a CREATE."""
    if CREATE in triggers and (lacks_create(history)
                               or UPDATE not in triggers):
        return CREATE
    return UPDATE if UPDATE in triggers else None


def cause(history: History) -> str | None:
    """Say why a run is owed: how the last one ended, unless it was put off."""
    if history.deferred:
        return history.deferred.code
    return next((run.state for run in (history.last_attempt, history.latest)
                 if run and not _succeeded(run)), None)


def _run_for(action: str, history: History, wanted: Wanted) -> str | None:
    attempt = history.last_attempt
    if action == UPDATE:
        if _owes_resume(history, wanted.triggers) and not wanted.obstacle:
            return RESUME
        return _owed(history, wanted)
    is_done = attempt and attempt.action == action and _succeeded(attempt)
    return action if action in wanted.triggers and not is_done else None


def _owed(history: History, wanted: Wanted) -> str | None:
    if lacks_create(history) and CREATE in wanted.triggers:
        return CREATE
    if _is_outdated(history, wanted) and UPDATE in wanted.triggers:
        return UPDATE
    return None


def _owes_resume(history: History, triggers: abc.Container[str]) -> bool:
    latest = history.latest
    return bool(latest and latest.action == RESUME and not _succeeded(latest)
                and RESUME in triggers)


def lacks_create(history: History) -> bool:
    attempt, deferred = history.last_attempt, history.deferred
    if attempt and (attempt.action == DELETE
                    or attempt.action == CREATE and not _succeeded(attempt)):
        return True
    if not (deferred and deferred.action == CREATE
            and deferred.code != Code.WOULD_REPLACE):
        return False
    # The server may have reported an earlier CREATE since this was deferred.
    return not (attempt and attempt.action == CREATE and attempt.ended_at
                and attempt.ended_at > deferred.created_at)


def _is_outdated(history: History, wanted: Wanted) -> bool:
    attempt, deferred = history.last_attempt, history.deferred
    if attempt and (attempt.action == DELETE or not _succeeded(attempt)):
        return True
    if deferred and deferred.code == Code.RERUN:
        return True
    applied = (attempt and attempt.content) or (deferred and deferred.baseline)
    if not applied:
        return wanted.changed
    if applied != wanted.content:
        return True
    # Any change runs the same script again, unless a hold is involved or the
    # last run was for this very change.
    return bool(wanted.changed and not (wanted.obstacle or deferred)
                and attempt
                and attempt.definition not in (None, wanted.definition))


def _succeeded(run: Run) -> bool:
    return run.state == states.State.SUCCEEDED
