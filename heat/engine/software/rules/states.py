# SPDX-License-Identifier: Apache-2.0

"""The states of a run, the ways between them, and the codes that say why."""

import enum


class State(enum.StrEnum):
    QUEUED = 'QUEUED'
    DEFERRED = 'DEFERRED'
    PUBLISHED = 'PUBLISHED'
    SERVED = 'SERVED'
    SUCCEEDED = 'SUCCEEDED'
    FAILED = 'FAILED'
    TIMED_OUT = 'TIMED_OUT'
    LOST = 'LOST'
    CANCELLED = 'CANCELLED'
    SUPERSEDED = 'SUPERSEDED'
    SKIPPED = 'SKIPPED'


class Code(enum.StrEnum):
    """Programs rely on these, so they never change."""

    # Why a run is owed
    HELD = 'HELD'
    WOULD_REPLACE = 'WOULD_REPLACE'
    NOT_REACHED = 'NOT_REACHED'
    NOT_STARTED = 'NOT_STARTED'
    UNHEALTHY = 'UNHEALTHY'
    UNREACHABLE = 'UNREACHABLE'
    FAILURE_TOLERATED = 'FAILURE_TOLERATED'
    RERUN = 'RERUN'
    # Where its result came from
    SIGNAL = 'SIGNAL'
    LATE_SIGNAL = 'LATE_SIGNAL'
    NO_SIGNAL = 'NO_SIGNAL'
    SET_BY_USER = 'SET_BY_USER'
    IMPORTED = 'IMPORTED'
    # Why it has none
    TIMEOUT = 'TIMEOUT'
    DELIVERY_TIMEOUT = 'DELIVERY_TIMEOUT'
    HEARTBEAT_TIMEOUT = 'HEARTBEAT_TIMEOUT'
    AGENT_MOVED_ON = 'AGENT_MOVED_ON'
    INTERRUPTED = 'INTERRUPTED'
    STACK_TIMEOUT = 'STACK_TIMEOUT'
    STACK_STOPPED = 'STACK_STOPPED'
    NEWER_RUN = 'NEWER_RUN'
    NOT_NEEDED = 'NOT_NEEDED'
    WOULD_UNDO = 'WOULD_UNDO'
    NEVER_CREATED = 'NEVER_CREATED'
    DEPLOYMENT_DELETED = 'DEPLOYMENT_DELETED'
    SERVER_DELETED = 'SERVER_DELETED'
    SILENT = 'SILENT'
    NO_ROUTE = 'NO_ROUTE'
    REFUSED = 'REFUSED'
    ROLLOUT_CANCELLED = 'ROLLOUT_CANCELLED'
    CANARY_FAILED = 'CANARY_FAILED'
    TOO_MANY_ERRORS = 'TOO_MANY_ERRORS'
    SCRIPTS_STILL_RUNNING = 'SCRIPTS_STILL_RUNNING'


class Script(enum.StrEnum):
    """What Heat's own agent is doing about a run, which may have ended."""

    RUNNING = 'RUNNING'
    STOPPING = 'STOPPING'
    STOPPED = 'STOPPED'
    ENDED = 'ENDED'


BEING_RUN = frozenset({Script.RUNNING, Script.STOPPING})

# Published, and waiting for a signal.
OPEN = frozenset({State.PUBLISHED, State.SERVED})
RESULTS = frozenset({State.SUCCEEDED, State.FAILED})
# Heat stopped waiting. The server may have run the script, or may yet.
UNANSWERED = frozenset({State.TIMED_OUT, State.LOST, State.CANCELLED})
FINAL = RESULTS | UNANSWERED | {State.SUPERSEDED, State.SKIPPED}

# Those of a rollout.
ROLLOUT_STATUSES = ('IN_PROGRESS', 'COMPLETE', 'FAILED', 'CANCELLED')

# None stands for a run that is new.
TRANSITIONS: dict[str | None, frozenset[State]] = {
    None: frozenset({State.QUEUED, State.DEFERRED, State.PUBLISHED,
                     State.SKIPPED}),
    State.QUEUED: frozenset({State.PUBLISHED, State.SKIPPED, State.FAILED,
                             State.CANCELLED}),
    State.DEFERRED: frozenset({State.PUBLISHED, State.SUPERSEDED,
                               State.SKIPPED}),
    State.PUBLISHED: RESULTS | UNANSWERED | {State.SERVED, State.SUPERSEDED},
    State.SERVED: RESULTS | UNANSWERED | {State.SUPERSEDED},
}
# A server may still report a run that Heat gave up on. Taking that result
# spares it the same run again.
LATE_TRANSITIONS: dict[str | None, frozenset[State]] = dict.fromkeys(
    UNANSWERED, RESULTS)


def check(old: str | None, new: State, code: Code | None) -> None:
    table = LATE_TRANSITIONS if code is Code.LATE_SIGNAL else TRANSITIONS
    if new not in table.get(old, ()):
        raise ValueError(f'A run cannot go from {old} to {new} by {code}')


def stops_script(old: str | None, new: State, code: str | None) -> bool:
    """Tell a cancel or a time limit from Heat merely ceasing to wait."""
    return old in OPEN and new in (State.CANCELLED, State.TIMED_OUT) and (
        code not in (Code.HELD, Code.NOT_NEEDED, Code.UNREACHABLE,
                     Code.SERVER_DELETED))


def status_of(state: str) -> str:
    """Return the status of a deployment whose latest run is in that state."""
    if state in OPEN:
        return 'IN_PROGRESS'
    return 'COMPLETE' if state == State.SUCCEEDED else 'FAILED'


def usual_status(status: str | None) -> str:
    """A user can store any status. Only two of them end a run."""
    return status if status in ('COMPLETE', 'FAILED') else 'IN_PROGRESS'
