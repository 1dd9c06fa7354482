# SPDX-License-Identifier: Apache-2.0

"""How fast rollouts start their runs.

A run costs far less to start than to serve and to signal. Started as fast as
they can be, runs would bring more requests than the engines could answer.
"""

import math
import threading
import time

from oslo_config import cfg

cfg.CONF.import_opt('rollout_runs_per_second', 'heat.common.config')

# This many seconds' worth may start at once. Their polls arrive spread out.
_BURST_SECONDS = 10


class Throttle:
    def __init__(self) -> None:
        # The starts so far have used up the allowance until this time.
        self._used_until = -math.inf
        self._lock = threading.Lock()

    def room(self) -> int:
        unused = min(time.monotonic() - self._used_until, _BURST_SECONDS)
        return max(int(unused * cfg.CONF.rollout_runs_per_second), 0)

    def spend(self, runs: int) -> None:
        with self._lock:
            since = max(self._used_until, time.monotonic() - _BURST_SECONDS)
            self._used_until = since + runs / cfg.CONF.rollout_runs_per_second
