# SPDX-License-Identifier: Apache-2.0

"""A fleet polls through a rollout, during which an engine is killed."""

import collections
from collections import abc
import contextlib
import threading
import time

import requests

from tools.benchmark import figures
from tools.benchmark import guest
from tools.benchmark import rig as rigs
from tools.benchmark import templates


class _Fleet:
    """Servers that poll at a steady pace, and what happened to them."""

    def __init__(self, rig: rigs.Rig, servers: list[guest.Guest]) -> None:
        self._rig, self._servers = rig, servers
        self._interval = rig.sizes.interval
        self._stopping = threading.Event()
        self.poll_seconds: list[float] = []
        self.failed_polls: list[str] = []
        # Each holds a server's id for every run to which that happened.
        self.runs: list[str] = []
        self.accepted: list[str] = []
        self.lost: list[str] = []
        self.needless: list[str] = []

    @contextlib.contextmanager
    def polling(self) -> abc.Iterator[None]:
        threads = [
            threading.Thread(target=self._play, daemon=True, args=(
                server, self._interval * number / len(self._servers)))
            for number, server in enumerate(self._servers)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
        for thread in threads:
            thread.join()

    def _play(self, server: guest.Guest, pause: float) -> None:
        completed = False
        while not self._stopping.wait(pause):
            pause = self._interval
            began = time.monotonic()
            try:
                configs = server.take_new()
            except requests.RequestException as error:
                configs = []
                self.failed_polls.append(type(error).__name__)
            self.poll_seconds.append(time.monotonic() - began)
            for config in configs:
                self.runs.append(server.server_id)
                if completed:
                    self.needless.append(server.server_id)
                if guest.signal(config):
                    self.accepted.append(server.server_id)
                    if self._stored(config['id']):
                        completed = True
                    else:
                        self.lost.append(server.server_id)

    def _stored(self, config_id: str) -> bool:
        """Look at once, since an update may replace the run."""
        for _ in range(100):  # stock Heat stores a signal after answering it
            if self._rig.rows(
                    'SELECT 1 FROM software_deployment WHERE config_id = :id '
                    "AND status = 'COMPLETE'", id=config_id):
                return True
            time.sleep(0.1)
        return False


def _outcome(rig: rigs.Rig, stack: str, action: str, fleet: _Fleet) -> str:
    """Wait until the stack ends, or nothing has moved for three polls."""
    progress, moved = None, time.monotonic()

    def ended() -> bool:
        nonlocal progress, moved
        now = (len(fleet.accepted), rig.rows('SELECT MAX(id) FROM event'))
        if now != progress:
            progress, moved = now, time.monotonic()
        current, status, _ = rig.state(stack)
        return (current == action and status != 'IN_PROGRESS'
                or time.monotonic() - moved > max(3 * rig.sizes.interval, 20))

    rig.until('the rollout', ended, pause=0.5)
    return '{}_{}: {}'.format(*rig.state(stack))


def soak(rig: rigs.Rig) -> figures.Figures:
    size = rig.sizes.fleet
    servers = rig.fleet(size)
    resources = templates.group((server.server_id for server in servers),
                                rig.transports.signal)
    fleet = _Fleet(rig, servers)
    victim = rigs.ENGINES[-1]
    with rig.profiling('soak'), fleet.polling():
        stack = rig.begin(resources)
        rig.until('a third of the signals', lambda: rig.complete(stack)
                  or len(fleet.accepted) >= size / 3, pause=0.02)
        rig.stop(victim)
        rig.start(victim)
        first = _outcome(rig, stack, 'CREATE', fleet)
        before_update = len(fleet.accepted)
        began = time.monotonic()
        rig.begin_update(stack, resources)
        second = _outcome(rig, stack, 'UPDATE', fleet)
        seconds = time.monotonic() - began
    runs = set(fleet.runs)
    finished = second.startswith('UPDATE_COMPLETE') and len(runs) == size
    return {
        'soak-slowest': figures.Figure(
            max(fleet.poll_seconds), size,
            note=f'{len(fleet.poll_seconds)} polls; failures: '
                 f'{dict(collections.Counter(fleet.failed_polls)) or 0}'),
        'soak-lost': figures.Figure(
            len(fleet.lost), size,
            note=f'{len(fleet.accepted)} of {len(fleet.runs)} were answered '
                 f'2xx; after the kill, the stack was {first}'),
        'soak-unfinished': figures.Figure(
            int(not finished), size,
            note=f'{len(runs)} servers ran; after {seconds:.0f} s, {second}'),
        'soak-rerun': figures.Figure(
            len(fleet.needless), size,
            note=f'{before_update} had signalled before the update'),
    }
