# SPDX-License-Identifier: Apache-2.0

"""The one pace: new work starts only as fast as Heat is answering.

A run costs far less to start than to serve and to signal. Started as fast as
they can be, runs would bring more requests than Heat could answer. So each
engine, like a sender in TCP, speeds up until it hears of late answers.

It speeds up slowly, since a run brings its requests only when its server next
polls. By then it must not have started many more than Heat can carry.
"""

from collections import abc
import threading
import time
from typing import TypeVar

from oslo_config import cfg

from heat.common import context
from heat.db.software import engines
from heat.engine.convergence import heartbeat
from heat.engine import scheduler

cfg.CONF.import_opt('resources_started_per_second', 'heat.common.config')

_T = TypeVar('_T')

# In starts a second. The slowest is stock Heat's.
SLOWEST, CAUTIOUS, FASTEST = 1.0, 5.0, 100.0
# So many can start at once, after a lull.
BURST = 200.0
_GAIN_EACH_SECOND, _KEPT_WHEN_LATE = 0.1, 0.8
# Late answers that were reported longer ago than this say nothing of now.
_MEMORY_SECONDS = 60.0


class Pace:
    """Its caller tells it the time, and the count of late answers so far."""

    def __init__(self) -> None:
        self.rate, self._allowance = CAUTIOUS, BURST
        self.is_late = False
        self.looked_at = float('-inf')
        self._late_answers = 0

    def look(self, now: float, late_answers: int) -> None:
        seconds = now - self.looked_at
        reports = late_answers - self._late_answers
        self.is_late = reports > 0 and seconds < _MEMORY_SECONDS
        self.looked_at, self._late_answers = now, late_answers
        if self.is_late:
            # One may be a hiccup. Overload is reported in every second.
            kept = _KEPT_WHEN_LATE ** min(reports, 2 * seconds)
            self.rate = max(self.rate * kept, SLOWEST)
            self._allowance *= kept
        else:
            self.rate = min(self.rate + seconds * _GAIN_EACH_SECOND, FASTEST)
        self._allowance = min(self._allowance + seconds * self.rate, BURST)
        if self._allowance == BURST:  # a rate that is not used proves nothing
            self.rate = CAUTIOUS

    def take(self, wanted: int) -> int:
        allowed = min(wanted, int(self._allowance))
        self._allowance -= allowed
        return allowed


_pace = Pace()
_lock = threading.Lock()


def is_late(cnxt: context.RequestContext) -> bool:
    if time.monotonic() - _pace.looked_at >= 0.5:
        count = engines.late_answers(cnxt)
        with _lock:
            if (now := time.monotonic()) - _pace.looked_at >= 0.5:
                _pace.look(now, count)
    return _pace.is_late


def take(cnxt: context.RequestContext, wanted: int) -> int:
    """Say how many of that many runs may start now."""
    if not scheduler.ENABLE_SLEEP:  # in unit tests
        return wanted
    is_late(cnxt)
    with _lock:
        return _pace.take(wanted)


def paced(cnxt: context.RequestContext,
          nodes: abc.Iterable[_T]) -> abc.Iterator[_T]:
    """Hand out nodes whose resources may call other services."""
    for number, node in enumerate(nodes, 1):
        if heartbeat.is_leaving():
            return  # the supervisor will send the rest
        yield node
        if scheduler.ENABLE_SLEEP and (
                number % cfg.CONF.resources_started_per_second == 0
                or is_late(cnxt)):
            time.sleep(1)
