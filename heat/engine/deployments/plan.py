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

from heat.engine.deployments import states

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


@dataclasses.dataclass(frozen=True)
class History:
    # The last run that was published, and the last with a lasting action.
    latest: Run | None = None
    last_attempt: Run | None = None
    deferred: Run | None = None


@dataclasses.dataclass(frozen=True)
class Wanted:
    # The actions on which the config runs.
    triggers: abc.Container[str]
    # Digests of the script with its values, and of the whole definition.
    content: str | None
    definition: str | None = None
    # This update changes the definition by more than a hold or a time limit.
    changed: bool = False
    held: bool = False


class Do(enum.Enum):
    ISSUE = enum.auto()
    AWAIT = enum.auto()
    DEFER = enum.auto()
    SKIP = enum.auto()
    NOTHING = enum.auto()


@dataclasses.dataclass(frozen=True)
class Step:
    do: Do
    action: str | None = None


def next_step(action: str, history: History, wanted: Wanted) -> Step:
    """Plan a resource's action. Planning it again repeats no run."""
    run_action = _run_for(action, history, wanted)
    if run_action is None:
        return Step(Do.NOTHING)
    if wanted.held:
        return Step(Do.DEFER if run_action in (CREATE, UPDATE) else Do.SKIP,
                    run_action)
    latest = history.latest
    if (latest and latest.state in states.OPEN
            and (latest.action, latest.content) == (run_action,
                                                    wanted.content)):
        return Step(Do.AWAIT, run_action)
    return Step(Do.ISSUE, run_action)


def behind(history: History, triggers: abc.Container[str]) -> str | None:
    """Name the action that a server has missed, unless it is being run."""
    deferred, attempt = history.deferred, history.last_attempt
    if (latest := history.latest) and (latest.state not in states.OPEN
                                       and _owes_resume(history, triggers)):
        return RESUME
    if deferred and deferred.code == states.Code.WOULD_REPLACE:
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


def cause(history: History) -> str | None:
    """Say why a run is owed: how the last one ended, unless it was put off."""
    if history.deferred:
        return history.deferred.code
    return next((run.state for run in (history.last_attempt, history.latest)
                 if run and not _succeeded(run)), None)


def _run_for(action: str, history: History, wanted: Wanted) -> str | None:
    attempt = history.last_attempt
    if action == UPDATE:
        if _owes_resume(history, wanted.triggers) and not wanted.held:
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
            and deferred.code != states.Code.WOULD_REPLACE):
        return False
    # The server may have reported an earlier CREATE since this was deferred.
    return not (attempt and attempt.action == CREATE and attempt.ended_at
                and attempt.ended_at > deferred.created_at)


def _is_outdated(history: History, wanted: Wanted) -> bool:
    attempt, deferred = history.last_attempt, history.deferred
    if attempt and (attempt.action == DELETE or not _succeeded(attempt)):
        return True
    applied = (attempt and attempt.content) or (deferred and deferred.baseline)
    if not applied:
        return wanted.changed
    if applied != wanted.content:
        return True
    # Any change runs the same script again, unless a hold is involved or the
    # last run was for this very change.
    return bool(wanted.changed and not (wanted.held or deferred) and attempt
                and attempt.definition not in (None, wanted.definition))


def _succeeded(run: Run) -> bool:
    return run.state == states.State.SUCCEEDED
