# SPDX-License-Identifier: Apache-2.0

"""A sandbox whose CPU time and calls can be read."""

from collections import abc
import contextlib
import dataclasses
import pathlib
import socket
import struct
import sys
import time

import psutil

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import pinned
from heat_sandbox import processes
from heat_sandbox import serve
from heat_sandbox import settings
from tools.benchmark import figures
from tools.benchmark import probe

_COUNTS = struct.Struct(f'{len(probe.COUNTERS)}Q')
_APIS = ('heat-api', 'heat-api-cfn')
# Heat's APIs are deployed on uWSGI. The sandbox's own web server is written in
# Python, and would take more of a poll's time than Heat does.
_UWSGI = (str(pathlib.Path(sys.executable).with_name('uwsgi')),
          f'--virtualenv={sys.prefix}', '--threads=32', '--listen=1024',
          '--thunder-lock', '--need-app', '--disable-logging',
          '--buffer-size=65535', '--add-header=Connection: close')


class BenchmarkError(Exception):
    """A measure could not be taken."""


@dataclasses.dataclass
class Usage:
    seconds: float = 0
    # Of Keystone and Heat.
    cpu_ms: float = 0
    calls: tuple[int, ...] = ()  # in the order of probe.COUNTERS
    database_ms: float | None = None

    def sample(self, figure: str, size: int, among: float,
               value: float | None = None) -> figures.Sample:
        """Share it out. The value is the CPU time, unless one is given."""
        return figures.Sample(
            figure, self.cpu_ms / among if value is None else value, size,
            [calls / among for calls in self.calls],
            None if self.database_ms is None else self.database_ms / among)


def _cpu_ms(process: psutil.Process | None) -> float:
    return 1000 * float(sum(process.cpu_times()[:2])) if process else 0


class MeteredCloud(sandbox_cloud.Cloud):
    def __init__(self, folder: pathlib.Path,
                 release: pathlib.Path | None = None) -> None:
        super().__init__(folder)
        self._release = release
        with socket.create_server((settings.HOST, 0)) as unused:
            self.floor_port = unused.getsockname()[1]
        self.database_process: psutil.Process | None = None

    def start(self, name: str,
              heat: pathlib.Path | None = None) -> processes.Process:
        return super().start(name, heat or self._release)

    def command(self, name: str) -> list[str | pathlib.Path]:
        counts = self.folder / 'counts' / name
        if not counts.exists():
            pinned.write(counts, bytes(_COUNTS.size), 0o644)
        role, folder = map(str, super().command(name)[-2:])
        here = pathlib.Path(__file__).parent
        if role.endswith('api'):
            ports = ([self.floor_port] if role == 'floor-api' else
                     [self.settings.ports[api] for api in _APIS])
            return [*_UWSGI, '--wsgi-file', here / 'apis.py',
                    '--pyargv', f'{counts} {role} {folder}',
                    *(f'--http-socket={settings.HOST}:{port}'
                      for port in ports)]
        script = (here / 'floor_engine.py' if role == 'floor-engine'
                  else serve.__file__)
        return [sys.executable, '-P', here / 'probe.py', counts, script, role,
                folder]

    @contextlib.contextmanager
    def metering(self, prefix: str = '') -> abc.Iterator[Usage]:
        """Sum what the processes use. None may start or stop meanwhile."""
        usage = Usage()
        began = time.monotonic()
        cpu_ms, calls = self._cpu_ms(prefix), self._calls(prefix)
        database_ms = _cpu_ms(self.database_process)
        yield usage
        if self.database_process:
            usage.database_ms = _cpu_ms(self.database_process) - database_ms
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
        return sum(_cpu_ms(process.leader()) for process in self.started()
                   if process.name.startswith(prefix))

    def _calls(self, prefix: str) -> list[int]:
        counts = [_COUNTS.unpack(path.read_bytes())
                  for path in self.folder.glob(f'counts/{prefix}*')]
        return [sum(column) for column in zip(*counts)]
