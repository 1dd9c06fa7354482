# SPDX-License-Identifier: Apache-2.0

"""When each of Heat's own agents is to come back to this API process.

Each is given the next free turn. So a small fleet comes back at once, and a
large one no more often than there are turns.
"""

import threading
import time
from wsgiref import types

import cachetools
from oslo_config import cfg

from heat.rpc import software as rpc

cfg.CONF.import_opt('server_silent_after', 'heat.common.config')

HEADER = 'X-Heat-Pause'
SHORTEST = 1.0
_MOST_AGENTS = 200000


class Turns:
    def __init__(self, a_second: float) -> None:
        self._gap = 1 / a_second
        self._last = float('-inf')
        # One that comes back early keeps its turn, and so delays no other.
        self._given = cachetools.LRUCache[rpc.PollUrl, float](_MOST_AGENTS)
        self._lock = threading.Lock()

    def pause(self, now: float) -> float:
        """Return the pause before the next free turn."""
        return max(self._last + self._gap - now, SHORTEST)

    def take(self, url: rpc.PollUrl, now: float, longest: float) -> float:
        with self._lock:
            if (left := self._given.get(url, now) - now) > SHORTEST:
                return min(left, longest)
            if (pause := self.pause(now)) > longest:
                return longest
            self._last = self._given[url] = now + pause
            return pause


POLLS = Turns(100)


def after_poll(url: rpc.PollUrl,
               environ: types.WSGIEnvironment) -> list[tuple[str, str]]:
    """Return the headers for an answer. A stock agent keeps its own time."""
    asked = environ.get('HTTP_X_HEAT_LONGEST_PAUSE', '')[:9]
    if not asked.isdecimal():
        return []
    longest = min(int(asked), cfg.CONF.server_silent_after / 2)
    return [(HEADER, f'{POLLS.take(url, time.monotonic(), longest):.2f}')]
