# SPDX-License-Identifier: Apache-2.0

"""Ctrl-C as a request to stop, and not an exception in mid-request."""

from collections import abc
import contextlib
import signal

_SIGNALS = [getattr(signal, name) for name in ('SIGINT', 'SIGTERM', 'SIGHUP')
            if hasattr(signal, name)]


@contextlib.contextmanager
def noted() -> abc.Iterator[list[int]]:
    """Collect the signals that arrive. A second Ctrl-C does interrupt."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    # What nohup has set to be ignored stays so.
    before = {number: signal.signal(number, note) for number in _SIGNALS
              if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
