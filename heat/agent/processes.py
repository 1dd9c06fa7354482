# SPDX-License-Identifier: Apache-2.0

"""Finding and ending all that a run has started."""

from __future__ import annotations

from collections import abc
import contextlib
import os
import pathlib
import signal
import time

# In a script's environment. It marks even a child that has become a daemon.
MARK = 'heat_run_id'
_GRACE_SECONDS = 10


def of_run(run_id: str, session: int | None,
           known: abc.Set[tuple[int, bytes]]) -> set[tuple[int, bytes]]:
    """List live processes by ID and start time, since IDs are used again."""
    mark = f'{MARK}={run_id}'.encode()
    found, parents = set(), {}
    for folder in pathlib.Path('/proc').glob('[0-9]*'):
        with contextlib.suppress(OSError):
            stat = (folder / 'stat').read_bytes().rpartition(b')')[2].split()
            process = int(folder.name), stat[19]
            if stat[0] == b'Z' or process[0] == os.getpid():
                continue
            parents[process] = int(stat[1])
            if (process in known or int(stat[3]) == session
                    or mark in (folder / 'environ').read_bytes().split(b'\0')):
                found.add(process)
    level = found
    while level:
        ids = {pid for pid, _began in level}
        level = {each for each in parents if parents[each] in ids} - found
        found = found | level
    return found


def stop(run_id: str, session: int | None = None,
         pause: abc.Callable[[float], object] = time.sleep) -> None:
    """Ask them to end and then make them. Return when none is left."""
    force_at = time.monotonic() + _GRACE_SECONDS
    left = of_run(run_id, session, set())
    _send(left, signal.SIGTERM)
    while left:
        pause(0.1)
        left = of_run(run_id, session, left)
        if time.monotonic() > force_at:
            _send(left, signal.SIGKILL)


def _send(processes: abc.Iterable[tuple[int, bytes]], number: int) -> None:
    for pid, _began in processes:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
