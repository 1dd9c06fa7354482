# SPDX-License-Identifier: Apache-2.0

"""The trace of the signals that a wait handle has refused.

curl exits with 0 whatever the answer, so the sender seldom knows.
"""

import dataclasses
import json

from oslo_utils import timeutils

from heat.common import exception
from heat.common.i18n import _
from heat.db import resource_metadata
from heat.engine import resource
from heat.engine.wait_conditions import ledger
from heat.objects import resource_data

_SECONDS_BETWEEN_EVENTS = 60
_LONGEST_CAUSE = 200

# Resource data of a handle: a _Tally.
_TALLY = 'refusals'
# Resource data of a condition: its handle's count when it last completed.
_PAST = 'past_refusals'


@dataclasses.dataclass
class _Tally:
    count: int = 0
    last_cause: str = ''
    last_event_at: float = 0


def record(handle: resource.Resource, cause: str) -> str | None:
    """Count a refusal. Return the text of an event, if one is due."""
    def add() -> str | None:
        tally, now = _tally(handle), ledger.seconds(timeutils.utcnow())
        tally.count += 1
        tally.last_cause = cause[:_LONGEST_CAUSE]
        if due := now - tally.last_event_at >= _SECONDS_BETWEEN_EVENTS:
            tally.last_event_at = now
        handle.data_set(_TALLY, json.dumps(dataclasses.asdict(tally)))
        return _describe(1, tally.last_cause) if due else None
    event: str | None = resource_metadata.exclusively(handle.context,
                                                      handle.id, add)
    return event


def dismiss(condition: resource.Resource, handle: resource.Resource) -> None:
    """Keep the refusals so far out of this condition's later timeouts."""
    if count := _tally(handle).count:
        condition.data_set(_PAST, str(count))


def with_refusals(message: str, condition: resource.Resource,
                  handle: resource.Resource) -> str:
    tally = _tally(handle)
    count = tally.count - int(condition.data().get(_PAST, 0))
    if count <= 0:
        return message
    return f'{message}. {_describe(count, tally.last_cause)}'


def _describe(count: int, cause: str) -> str:
    if count == 1:
        return str(_('1 signal was refused: %s') % cause)
    return str(_('%(count)d signals were refused, the last: %(cause)s')
               % {'count': count, 'cause': cause})


def _tally(handle: resource.Resource) -> _Tally:
    # Not handle.data(), which a waiting condition has long since cached.
    try:
        stored = resource_data.ResourceData.get_val(handle, _TALLY)
    except exception.NotFound:
        return _Tally()
    return _Tally(**json.loads(stored))
