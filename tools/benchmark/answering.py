# SPDX-License-Identifier: Apache-2.0

"""Servers that poll only when they have work, and answer it at once."""

from collections import abc
from concurrent import futures
import math
import threading
import time

from tools.benchmark import guest
from tools.benchmark import meter
from tools.benchmark import rig as rigs


class Agents:
    """Looking for work takes CPU time, so they look every `pause` seconds.

    A run may be stored before it is served. They then poll again after four
    pauses, so that few such polls are counted in its cost.
    """

    def __init__(self, rig: rigs.Rig, servers: abc.Iterable[guest.Guest],
                 pause: float = 0.25) -> None:
        self._rig, self._pause = rig, pause
        self._servers = {server.server_id: server for server in servers}
        self._pool = futures.ThreadPoolExecutor(9)
        self._stopping = threading.Event()
        # When to poll next for each config.
        self._due: dict[str, float] = {}
        self._answered: set[str] = set()

    def __enter__(self) -> 'Agents':
        self._watcher = self._pool.submit(self._watch)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._pool.shutdown(cancel_futures=True)

    def until(self, what: str, condition: abc.Callable[[], object],
              pause: float | None = None) -> None:
        """Wait, but not for servers that have failed."""
        def check() -> object:
            if self._watcher.done():
                self._watcher.result()
            return condition()
        self._rig.until(what, check, self._pause if pause is None else pause)

    def expect(self, runs: int) -> None:
        if len(self._answered) != runs:
            raise meter.BenchmarkError(
                f'The servers had {len(self._answered)} runs, not {runs}.')

    def _watch(self) -> None:
        polls: set[futures.Future[None]] = set()
        while not self._stopping.wait(self._pause):
            for config_id, server_id in self._rig.runs('IN_PROGRESS').items():
                if (server_id in self._servers
                        and self._due.get(config_id, 0) <= time.monotonic()):
                    self._due[config_id] = math.inf
                    polls.add(self._pool.submit(
                        self._answer, self._servers[server_id], config_id))
            done, polls = futures.wait(polls, timeout=0)
            for poll in done:
                poll.result()

    def _answer(self, server: guest.Guest, config_id: str) -> None:
        for config in server.poll():
            if config['id'] == config_id:
                self._answered.add(config_id)
                if not guest.signal(config):
                    raise meter.BenchmarkError('A signal was refused.')
                return
        self._due[config_id] = time.monotonic() + 4 * self._pause
