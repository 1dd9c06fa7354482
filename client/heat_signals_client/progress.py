# SPDX-License-Identifier: Apache-2.0

"""A progress bar on one line of a terminal, and nowhere else."""

from collections import abc
import contextlib
import shutil
from typing import TextIO

from heat_signals_client import escaping
from heat_signals_client import results

_WIDTH = 24


class Bar:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._shown = ''

    def show(self, total: int, count: abc.Callable[[str], int]) -> None:
        """Draw the bar, given a way to count the servers with a status."""
        running = count(results.IN_PROGRESS)
        done = total - count(results.WAITING) - running
        filled = '#' * (_WIDTH * done // total)
        self._draw(f'[{filled:.<{_WIDTH}}] {done}/{total} done, '
                   f'{running} in progress, {count(results.FAILED)} failed')

    def say(self, line: str) -> None:
        """Write a line above the bar, whether on a terminal or not."""
        shown = self._shown
        self.clear()
        with contextlib.suppress(OSError):
            print(escaping.printable(line).replace('\n', r'\n'),
                  file=self._stream, flush=True)
        self._draw(shown)

    def clear(self) -> None:
        self._draw('')

    def _draw(self, line: str) -> None:
        # A line that wrapped could not be drawn over.
        line = line[:shutil.get_terminal_size().columns - 1]
        if self._stream.isatty() and line != self._shown:
            # A terminal that has hung up must not stop the clean-up.
            with contextlib.suppress(OSError):
                self._stream.write(f'\r{line.ljust(len(self._shown))}\r')
                self._stream.flush()
            self._shown = line
