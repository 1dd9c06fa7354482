# SPDX-License-Identifier: Apache-2.0

"""Background processes that outlive the command that started them."""

from collections import abc
import contextlib
import os
import pathlib
import signal
import subprocess
import sys
import time

import psutil

from heat_sandbox import settings

# What a service prints once it answers.
READY = 'The sandbox service is ready.'


def environment(**extra: object) -> dict[str, str]:
    """Make an environment without the user's credentials or proxies."""
    kept = {name: value for name, value in os.environ.items()
            if name in ('HOME', 'LANG', 'LD_LIBRARY_PATH', 'TMPDIR')
            or name.startswith(('COVERAGE_', 'PYTHON'))}
    folders = [os.path.dirname(sys.executable), os.defpath]
    return {**kept, 'PATH': os.pathsep.join(folders),
            **{name: str(value) for name, value in extra.items()}}


class Process:
    """A process group, known by a file that holds its leader's id."""

    def __init__(self, folder: pathlib.Path, name: str) -> None:
        self.name = name
        # The stock agents log inputs and tokens, and logs/ gets passed around.
        kind, _, server_id = name.partition('-')
        self.log = (folder / 'agents' / server_id / 'log' if kind == 'agent'
                    else folder / 'logs' / f'{name}.log')
        self._pid_file = folder / 'pids' / name
        self._log_start = 0

    @classmethod
    def all(cls, folder: pathlib.Path) -> list['Process']:
        return [cls(folder, path.name)
                for path in sorted(folder.glob('pids/*'))]

    def start(self, command: abc.Sequence[str | pathlib.Path],
              env: dict[str, str]) -> None:
        self.stop()
        for path in (self.log, self._pid_file):
            path.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open('ab') as log, _uninterrupted():
            self._log_start = log.tell()
            child = subprocess.Popen(
                command, env=env, cwd=self.log.parent, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            self._pid_file.write_text(
                f'{child.pid} {_age_mark(psutil.Process(child.pid))}')
            child.returncode = 0  # stop() reaps it, in whichever process

    def wait_until_ready(self, timeout: float = 180,
                         sign: str = READY) -> None:
        deadline = time.monotonic() + timeout
        while sign.encode() not in self.log.read_bytes()[self._log_start:]:
            if not self.running() or time.monotonic() > deadline:
                raise settings.SandboxError(
                    f'{self.name} did not start. See {self.log}')
            time.sleep(0.1)

    def leader(self) -> psutil.Process | None:
        """Return the process, unless its id has passed to another."""
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            pid, mark = self._pid_file.read_text().split()
            process = psutil.Process(int(pid))
            if abs(_age_mark(process) - float(mark)) < 0.5:
                return process
        return None

    def running(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            if leader := self.leader():
                return bool(leader.status() != psutil.STATUS_ZOMBIE)
        return False

    def stop(self) -> None:
        """Kill it outright, as a power cut would. Its state is on disk."""
        with _uninterrupted():
            if leader := self.leader():
                with contextlib.suppress(ProcessLookupError, psutil.Error):
                    # Heat's agent runs each script in a session of its own.
                    children = leader.children(recursive=True)
                    os.killpg(leader.pid, signal.SIGKILL)
                    for child in children:
                        with contextlib.suppress(psutil.Error):
                            child.kill()
                deadline = time.monotonic() + 10
                while self.running() and time.monotonic() < deadline:
                    time.sleep(0.02)
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(leader.pid, 0)
            self._pid_file.unlink(missing_ok=True)


def _age_mark(process: psutil.Process) -> float:
    # Counted from boot, so that setting the clock does not change it.
    return float(process.create_time() - psutil.boot_time())


@contextlib.contextmanager
def _uninterrupted() -> abc.Iterator[None]:
    """Put off Ctrl-C, which here would leave a process unrecorded."""
    caught: list[int] = []
    previous = {}
    with contextlib.suppress(ValueError):  # only the main thread gets signals
        for number in (signal.SIGINT, signal.SIGTERM):
            previous[number] = signal.signal(
                number, lambda number, frame: caught.append(number))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        for received in caught:
            signal.raise_signal(received)
