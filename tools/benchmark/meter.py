# SPDX-License-Identifier: Apache-2.0

"""A sandbox whose CPU time and calls can be read."""

from collections import abc
import contextlib
import dataclasses
import pathlib
import struct
import sys
import time

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import pinned
from heat_sandbox import serve
from tools.benchmark import probe

_COUNTS = struct.Struct(f'{len(probe.COUNTERS)}Q')


class BenchmarkError(Exception):
    """A measure could not be taken."""


@dataclasses.dataclass
class Usage:
    seconds: float = 0
    cpu_ms: float = 0
    calls: tuple[int, ...] = ()  # in the order of probe.COUNTERS


class MeteredCloud(sandbox_cloud.Cloud):
    def command(self, name: str) -> list[str | pathlib.Path]:
        counts = self.folder / 'counts' / name
        if not counts.exists():
            pinned.write(counts, bytes(_COUNTS.size), 0o644)
        *_, role, folder = super().command(name)
        here = pathlib.Path(__file__).parent
        script = (here / 'floors.py' if name.startswith('floor-')
                  else serve.__file__)
        return [sys.executable, '-P', here / 'probe.py', counts, script, role,
                folder]

    @contextlib.contextmanager
    def metering(self, prefix: str = '') -> abc.Iterator[Usage]:
        """Sum what the processes use. None may start or stop meanwhile."""
        usage = Usage()
        began = time.monotonic()
        cpu_ms, calls = self._cpu_ms(prefix), self._calls(prefix)
        yield usage
        usage.seconds = time.monotonic() - began
        usage.cpu_ms = self._cpu_ms(prefix) - cpu_ms
        usage.calls = tuple(after - before for before, after
                            in zip(calls, self._calls(prefix)))

    def settle(self) -> None:
        """Wait for work that goes on after its request was answered."""
        for _ in range(600):
            with self.metering() as usage:
                time.sleep(0.1)
            if usage.cpu_ms < 25 and not any(usage.calls):
                return
        raise BenchmarkError('The cloud is still busy after a minute.')

    def _cpu_ms(self, prefix: str) -> float:
        return 1000 * float(sum(
            sum(leader.cpu_times()[:2]) for process in self.started()
            if process.name.startswith(prefix)
            and (leader := process.leader())))

    def _calls(self, prefix: str) -> list[int]:
        counts = [_COUNTS.unpack(path.read_bytes())
                  for path in self.folder.glob(f'counts/{prefix}*')]
        return [sum(column) for column in zip(*counts)]
