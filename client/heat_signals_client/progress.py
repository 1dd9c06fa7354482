# SPDX-License-Identifier: Apache-2.0

"""A progress bar on one line of a terminal, and nowhere else."""

from collections import abc
import contextlib
from typing import NoReturn
from typing import TextIO

import tqdm

from heat_signals_client import escaping
from heat_signals_client import results


class Bar:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._bar: tqdm.tqdm[NoReturn] | None = None

    def show(self, total: int, count: abc.Callable[[str], int]) -> None:
        """Draw the bar, given a way to count the servers with a status."""
        if self._bar is None:
            self._bar = tqdm.tqdm(
                total=total, file=self._stream, leave=False, ascii='.#',
                # A terminal that gives no size would get no bar.
                ncols=79, nrows=24,
                disable=None, bar_format='[{bar:24}] {n}/{total} done{desc}')
        running = count(results.IN_PROGRESS)
        self._bar.n = total - count(results.WAITING) - running
        self._bar.set_description_str(
            f', {running} in progress, {count(results.FAILED)} failed')

    def say(self, line: str) -> None:
        """Write a line above the bar, whether on a terminal or not."""
        # A terminal that has hung up must not stop the clean-up.
        with contextlib.suppress(OSError):
            tqdm.tqdm.write(escaping.printable(line).replace('\n', r'\n'),
                            self._stream)
            self._stream.flush()

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
