# SPDX-License-Identifier: Apache-2.0

"""The same trials for Heat's agent, the stock ones and Salt.

Salt's Python imports this too, so it needs only psutil.
"""

from collections import abc
import contextlib
import statistics
import time
from typing import Protocol

import psutil

SCRIPT = '#!/bin/sh\necho done\n'
_TRIES = 11


class System(Protocol):
    def grow(self, count: int) -> None:
        """Have so many servers, each of which has run a script."""

    def run(self, numbers: abc.Iterable[int]) -> None:
        """Run the script on these servers, and wait for the results."""

    def server(self) -> psutil.Process:
        """Return the agent of server 0."""

    def masters(self) -> list[psutil.Process]:
        """List what runs on the other side."""


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def _cpu_ms(*leaders: psutil.Process) -> float:
    total = 0.0
    for process in (each for leader in leaders for each in _family(leader)):
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return 1000 * total


def _seconds(system: System, numbers: abc.Iterable[int]) -> float:
    began = time.monotonic()
    system.run(numbers)
    return time.monotonic() - began


def take(system: System, idle: int, busy: int,
         runs: int) -> abc.Iterator[tuple[str, float, int]]:
    """Give each figure's name, value and size."""
    system.grow(busy)
    for _run in range(runs):
        before = _cpu_ms(*system.masters())
        yield 'all', _seconds(system, range(busy)), busy
        yield 'all-cpu', (_cpu_ms(*system.masters()) - before) / busy, busy
    system.grow(max(idle, busy))
    for _run in range(runs):
        times, before = [], _cpu_ms(system.server())
        for number in range(_TRIES):
            # Or each request would come at the same point between two polls.
            time.sleep(number / _TRIES)
            times.append(_seconds(system, [0]))
        time.sleep(1)
        yield 'one', statistics.median(times), max(idle, busy)
        yield 'cpu', (_cpu_ms(system.server()) - before) / _TRIES, 1
        yield 'memory', sum(each.memory_info().rss
                            for each in _family(system.server())) / 2**20, 1
