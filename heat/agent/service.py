# SPDX-License-Identifier: Apache-2.0

"""The agent's loop: poll, and take one run at a time through its steps."""

from __future__ import annotations

import contextlib
import os
import pathlib
import random
import signal
import subprocess
import sys
import time

from heat.agent import api
from heat.agent import files
from heat.agent import journal
from heat.agent import keeper
from heat.agent import outputs
from heat.agent import processes
from heat.agent import settings
from heat.agent import stock

# How often to look at a run, whose keeper may not be this process's child.
_TICK = 0.25
_LONGEST_BACK_OFF = 30
_REBOOT_SECONDS = 600


def log(text: str) -> None:
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)


class Service:
    def __init__(self, prefix: pathlib.Path, chosen: settings.Settings,
                 version: str) -> None:
        self._prefix = prefix
        self._settings = chosen
        self._heat = api.Heat(prefix, chosen, version)
        # No other machine has disputed that this one is the server.
        self._is_serving = False
        self._serves_from: float | None = None
        self._poll_at = self._output_at = 0.0
        self._listed: list[api.Json] = []
        # An answer to a poll can be a little out of date.
        self._settled: set[str] = set()
        self._sent: object = None
        self._reboot_by: float | None = None

    def run(self) -> None:
        """Work until the machine is enrolled again, or uninstalled."""
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
        enrolment, problem, back_off = self._enrolment(), None, 1
        while self._enrolment() == enrolment:
            try:
                pause = self._turn()
                if problem:
                    log('Working again.')
                problem, back_off = None, 1
            except (api.Error, OSError) as error:
                if problem != (problem := str(error)):
                    log(problem)
                if getattr(error, 'status', None) in (404, 409):
                    self._serves_from = None
                pause = back_off * random.uniform(0.5, 1)
                back_off = min(back_off * 2, _LONGEST_BACK_OFF)
            if signal.sigtimedwait({signal.SIGCHLD}, max(pause, 0)):
                with contextlib.suppress(ChildProcessError):
                    while os.waitpid(-1, os.WNOHANG)[0]:
                        pass

    def _enrolment(self) -> int | None:
        with contextlib.suppress(FileNotFoundError):
            return (self._prefix / settings.FILE).stat().st_mtime_ns
        return None

    def _turn(self) -> float:
        """Do what is due, and return how long nothing more will be."""
        if self._serves_from is None:
            self._greet()
        if time.monotonic() >= self._poll_at:
            self._poll()
        while self._is_serving and (entry := self._next_entry()):
            if not self._advance(entry):
                return _TICK
        return self._poll_at - time.monotonic()

    def _greet(self) -> None:
        try:
            wait = self._heat.greet(self._is_serving)
        except api.Error as error:
            self._is_serving &= error.status != 409
            raise
        self._serves_from, self._poll_at = time.monotonic() + wait, 0

    def _poll(self) -> None:
        assert self._serves_from is not None
        is_undisputed = time.monotonic() >= self._serves_from
        self._listed, pause = self._heat.poll()
        self._poll_at = time.monotonic() + pause
        self._settled &= {run['id'] for run in self._listed}
        self._is_serving |= is_undisputed

    def _next_entry(self) -> journal.Entry | None:
        if entry := journal.current(self._prefix):
            return entry
        if stock.are_busy(self._prefix):
            return None
        for run in self._listed:
            if run['id'] not in self._settled:
                return journal.add(self._prefix, run['id'], run['config_id'])
        if stock.were_here(self._prefix):
            stock.remove_records(self._prefix)
        return None

    def _advance(self, entry: journal.Entry) -> bool:
        """Take a run one step on. Tell whether the next can follow at once."""
        must_stop = any(run['id'] == entry.run_id and run['stop']
                        for run in self._listed)
        if not (lock := entry.lock()):
            if must_stop:
                entry.stop_order.touch()
            self._send_output(entry)
            return False
        with lock:
            state = entry.state()
            has_rebooted = state.get('boot') != settings.boot()
            if result := files.load(entry.result):
                self._send_result(entry, result)
            elif not state:
                # Heat lists it again, and knows whether it was ever claimed.
                files.remove(entry.folder)
            elif state['step'] == journal.STARTED:
                self._give_up(entry, 'the machine restarted during the script'
                              if has_rebooted else
                              'the process that watched the script was killed')
            elif state['step'] == journal.CLAIMING or has_rebooted:
                self._start(entry, state)
            elif must_stop and self._reboot_by is None:
                self._give_up(entry, keeper.STOPPED)
            else:
                return self._reboot(entry)
        return True

    def _start(self, entry: journal.Entry, state: api.Json) -> None:
        prefix, config_id = self._prefix, state['config_id']
        if stock.have_started(prefix, config_id):
            result = stock.result(prefix, config_id)
            entry.end(outputs.fit(result, outputs.MOST), None if result else
                      'the stock agents started the script, and left no '
                      'result')
            return
        answer, _pause = self._heat.tell(entry.run_id, 'claim', {
            'claim': state['claim'], 'takes_over': stock.were_here(prefix)})
        if answer['config']:
            log(f'Run {entry.run_id} starts.')
            self._sent = self._reboot_by = None
            keeper.start(prefix, entry, answer['config'])
        elif answer['is_awaited']:
            self._give_up(entry, 'it was started, and the agent has no record '
                                 'of how it ended')
        else:
            self._forget(entry)

    def _give_up(self, entry: journal.Entry, why: str) -> None:
        processes.stop(entry.run_id)
        entry.end(outputs.fit(files.load(entry.output), outputs.MOST), why)

    def _reboot(self, entry: journal.Entry) -> bool:
        problem = None
        if self._reboot_by is None:
            with contextlib.suppress(api.Error):
                self._output_at = 0
                self._send_output(entry)
            log(f'Run {entry.run_id} asks for a reboot.')
            self._reboot_by = time.monotonic() + _REBOOT_SECONDS
            # The shutdown itself may end the command by a signal.
            if 0 < (code := subprocess.call(self._settings.reboot_command,
                                            shell=True)) < 128:
                problem = f'the command for that exited with {code}'
        elif time.monotonic() > self._reboot_by:
            problem = f'none came in {_REBOOT_SECONDS} s'
        if problem:
            entry.end(outputs.fit(outputs.failure(
                f'the script asked for a reboot, but {problem}.',
                keeper.REBOOT_CODE, files.load(entry.output)), outputs.MOST))
        return bool(problem)

    def _send_output(self, entry: journal.Entry) -> None:
        if time.monotonic() < self._output_at:
            return
        so_far = outputs.so_far(files.load(entry.output))
        if not any(so_far.values()) or so_far == self._sent:
            return
        self._output_at = time.monotonic() + _LONGEST_BACK_OFF  # if it fails
        answer, pause = self._heat.tell(entry.run_id, 'output',
                                        {'outputs': so_far})
        self._output_at = time.monotonic() + pause
        if answer['is_taken']:
            self._sent = so_far

    def _send_result(self, entry: journal.Entry, result: api.Json) -> None:
        try:
            self._heat.tell(entry.run_id, 'result', result)
        except api.Error as error:
            given = result['outputs']
            if error.status not in (400, 413):
                raise
            # Sent again as it is, it would hold up every later run.
            smaller = outputs.fit(given, len(api.encode(given)) // 2)
            if error.status == 413 and smaller != given:
                entry.end(smaller, result['interruption'])
            elif given:
                entry.end({}, f'Heat refused its result: {error}'[:255])
            else:
                raise
        else:
            log(f'Run {entry.run_id} is reported.')
            self._forget(entry)

    def _forget(self, entry: journal.Entry) -> None:
        self._settled.add(entry.run_id)
        # In one step, or a crash could leave a started run with no result.
        ended = self._prefix / 'state/ended'
        files.remove(ended)
        files.remove(entry.folder.rename(ended))
