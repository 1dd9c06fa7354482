# SPDX-License-Identifier: Apache-2.0

"""The process that runs one script and stores its result.

It is apart from the agent, so that the agent can restart meanwhile.
"""

from __future__ import annotations

import codecs
import contextlib
import os
import pathlib
import select
import signal
import subprocess
import time
from typing import Any

from heat.agent import files
from heat.agent import journal
from heat.agent import outputs
from heat.agent import processes
from heat.agent import programs

REBOOT_CODE, MOST_REBOOTS = 194, 5
STOPPED = 'the script was stopped'
_TICK = 0.25
# The most that a pipe can hold.
_PIPE_BYTES = 1024 * 1024


def start(prefix: pathlib.Path, entry: journal.Entry,
          config: dict[str, Any]) -> None:
    """Fork a keeper, which inherits the caller's lock on the entry."""
    entry.reach(journal.STARTED)
    if os.fork():
        return
    try:
        os.setsid()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        _Keeper(entry).run(prefix, config)
    except Exception as error:
        # Only the text of these two is sure to hold no input.
        cause = (error if isinstance(error, (programs.Unusable, OSError))
                 else f'it is malformed ({type(error).__name__})')
        entry.end(outputs.failure(f'cannot run the config: {cause}.'))
    finally:
        os._exit(0)


class _Keeper:
    def __init__(self, entry: journal.Entry) -> None:
        self._entry = entry
        self._reboots = entry.state()['reboots']
        self._streams: dict[str, str] = {
            **dict.fromkeys(outputs.STREAMS, ''), **files.load(entry.output)}
        self._pipes: dict[int, tuple[str, codecs.IncrementalDecoder]] = {}
        self._saved, self._saved_at = dict(self._streams), time.monotonic()

    def run(self, prefix: pathlib.Path, config: dict[str, Any]) -> None:
        entry, work = self._entry, prefix / 'state/work'
        for folder in (entry.scratch, work):
            folder.mkdir(0o700, exist_ok=True)
        self._program = programs.choose(prefix, config, entry.scratch)
        # A child may hold the pipes open, so their end tells nothing.
        self._wake_up, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(writer)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        process = self._program.start(
            {**os.environ, processes.MARK: entry.run_id,
             'heat_reboots': str(self._reboots)},
            cwd=work, start_new_session=True, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE)
        for name, pipe in zip(outputs.STREAMS,
                              (process.stdout, process.stderr)):
            assert pipe
            self._pipes[pipe.fileno()] = (
                name, codecs.getincrementaldecoder('utf-8')('replace'))
        while process.poll() is None and not entry.stop_order.exists():
            self._read(_TICK)
        code = process.poll()
        if code is None:
            processes.stop(entry.run_id, process.pid, self._read_for)
        self._let_go()
        self._finish(code)

    def _read_for(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._read(left)

    def _read(self, patience: float) -> None:
        most = self._program.most_output
        for pipe in select.select([self._wake_up, *self._pipes], [], [],
                                  patience)[0]:
            data = os.read(pipe, _PIPE_BYTES)
            if pipe == self._wake_up:
                continue
            name, decoder = self._pipes[pipe]
            self._streams[name] += decoder.decode(data, final=not data)
            if len(self._streams[name]) > 2 * most:
                self._streams[name] = outputs.tail(self._streams[name], most)
            if not data:
                del self._pipes[pipe]
        if (self._program.is_live and self._streams != self._saved
                and time.monotonic() - self._saved_at > _TICK):
            self._saved, self._saved_at = dict(self._streams), time.monotonic()
            with contextlib.suppress(OSError):  # the script may free the disk
                files.save(self._entry.output, outputs.so_far(self._streams),
                           is_durable=False)

    def _let_go(self) -> None:
        """Read what is left. A child that writes more must not die of it."""
        self._read(0)
        self._read(0)
        for pipe in self._pipes:
            with contextlib.suppress(OSError):
                subprocess.Popen(['cat'], stdin=pipe, cwd='/',
                                 stdout=subprocess.DEVNULL,
                                 stderr=subprocess.DEVNULL)

    def _finish(self, code: int | None) -> None:
        entry, streams = self._entry, self._streams
        if code is None:
            entry.end(outputs.fit(streams, outputs.MOST)
                      if self._program.is_live else {}, STOPPED)
            return
        if code == REBOOT_CODE and self._program.is_live:
            if self._reboots < MOST_REBOOTS:
                files.save(entry.output, streams)
                entry.reach(journal.REBOOTING, reboots=self._reboots + 1)
                return
            streams = outputs.failure(
                f'the script asked for more than {MOST_REBOOTS} reboots.',
                code, streams)
        entry.end(outputs.fit(self._program.result(streams, code),
                              outputs.MOST))
