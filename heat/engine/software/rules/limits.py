# SPDX-License-Identifier: Apache-2.0

"""When Heat stops waiting for a run."""

import datetime
from typing import Protocol

from heat.engine.software.rules import states

# The most servers that one request may choose.
MOST_SERVERS = 10000
NAMES = ('timeout', 'delivery_timeout', 'heartbeat_timeout', 'fail_if_lost')
# Only a resource can owe a run, so only a resource has this one.
ON_UNREACHABLE = 'on_unreachable'
# These depend on seeing the server's polls.
NEED_POLLS = (ON_UNREACHABLE, 'delivery_timeout', 'fail_if_lost')

# The agent does not poll while it has a script to run. But the answer to a
# poll can go astray, so it takes this many to show that it has moved on.
_SERVINGS_UNTIL_LOST = 4


class Run(Protocol):
    state: str
    timeout: int | None
    delivery_timeout: int | None
    heartbeat_timeout: int | None
    fail_if_lost: bool | None
    on_unreachable: str | None
    times_served: int | None
    started_at: datetime.datetime
    served_at: datetime.datetime | None
    progress_at: datetime.datetime | None


def deadlines(run: Run) -> dict[states.Code, datetime.datetime]:
    """Map each time limit that still applies to when it passes."""
    if run.state not in states.OPEN:
        return {}
    clocks = {states.Code.TIMEOUT: (run.started_at, run.timeout)}
    if run.served_at:
        clocks[states.Code.HEARTBEAT_TIMEOUT] = (
            max(run.served_at, run.progress_at or run.served_at),
            run.heartbeat_timeout)
    else:
        clocks[states.Code.DELIVERY_TIMEOUT] = (run.started_at,
                                                run.delivery_timeout)
    return {code: since + datetime.timedelta(seconds=seconds)
            for code, (since, seconds) in clocks.items() if seconds}


def would_be_deferred(run: Run) -> bool:
    """Tell whether a limit that passed now would not fail the run."""
    return bool(run.on_unreachable and run.state == states.State.PUBLISHED)


def counts_polls(run: Run) -> bool:
    return bool(run.fail_if_lost and run.state == states.State.SERVED)


def is_lost(run: Run) -> bool:
    return counts_polls(run) and (
        (run.times_served or 0) >= _SERVINGS_UNTIL_LOST)
