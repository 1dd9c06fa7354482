# SPDX-License-Identifier: Apache-2.0

"""When the server's request that this thread is answering arrived."""

from collections import abc
import contextlib
import contextvars
import dataclasses
import time
from typing import Any
from typing import TYPE_CHECKING
from typing import TypeAlias

if TYPE_CHECKING:
    from heat.common import context as heat_context

_Context: TypeAlias = 'heat_context.RequestContext'

_KEY = 'received_at'
# An answer that takes longer than this shows that Heat has fallen behind.
LATE_SECONDS = 0.5


@dataclasses.dataclass
class Timing:
    received_at: float
    # The first call to the engine marks the end of authentication.
    engine_called_at: float | None = None


_current: contextvars.ContextVar[Timing | None] = contextvars.ContextVar(
    'timing', default=None)


@contextlib.contextmanager
def timed() -> abc.Iterator[Timing]:
    timing = Timing(time.time())
    token = _current.set(timing)
    try:
        yield timing
    finally:
        _current.reset(token)


def send(values: dict[str, Any]) -> None:
    """Add the time to a context that is on its way to the engine."""
    if timing := _current.get():
        timing.engine_called_at = timing.engine_called_at or time.time()
        values[_KEY] = timing.received_at


def receive(context: _Context, values: dict[str, Any]) -> _Context:
    setattr(context, _KEY, values.get(_KEY))
    return context


def elapsed(context: _Context) -> float | None:
    """In the engine: the seconds since the API got the request, if known."""
    received_at = getattr(context, _KEY, None)
    return None if received_at is None else max(0, time.time() - received_at)
