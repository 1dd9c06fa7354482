# SPDX-License-Identifier: Apache-2.0

"""How much one engine worker is doing at once.

Threads share one interpreter, so more of them get no more done. With hundreds
awake, the worker answers its own RPC calls too late, and they time out.
"""

import threading

_MOST_BUSY = 6
# Busy threads may be stuck on another service, so the line keeps moving.
_LONGEST_TURN_WAIT = 0.5

_busy: set[threading.Thread] = set()
_room = threading.Condition()
_line = threading.Lock()


def begin() -> None:
    """Count this thread as busy."""
    with _room:
        _busy.add(threading.current_thread())


def begin_in_turn() -> None:
    with _line:
        wait_for_room(_LONGEST_TURN_WAIT)
        begin()


def end() -> None:
    with _room:
        _busy.discard(threading.current_thread())
        _room.notify_all()


def wait_for_quiet(seconds: float) -> None:
    with _room:
        _room.wait_for(lambda: not _busy, seconds)


def wait_for_room(seconds: float) -> None:
    with _room:
        _room.wait_for(lambda: len(_busy) < _MOST_BUSY, seconds)
