# SPDX-License-Identifier: Apache-2.0

"""Waiting for news within one engine process.

This is only ever a short cut. Whatever is waited for is in the database, and
is looked at now and then with no news at all.
"""

from collections import abc
import math
import random
import threading
import time

from heat.engine.waiting import workload

# A stack's ID, and the name of a resource.
Subject = tuple[str, str]
# In place of a name: a message, such as a cancel, to all of a stack's workers.
MESSAGES = ''

# Where one thread steps many resources, each early wake-up checks them all.
_SHORTEST_SLEEP = 0.05


class _Sleeper(threading.local):
    def __init__(self) -> None:
        self.alarm = threading.Event()
        self.watches: set[Watch] = set()
        self.on_sleep: abc.Callable[[], None] | None = None
        self.idle_until = 0.0


_this_thread = _Sleeper()
_watches: dict[Subject, set['Watch']] = {}
_lock = threading.Lock()


class Watch:
    """While it is open, news of its subjects ends this thread's sleep."""

    def __init__(self, subjects: abc.Collection[Subject],
                 interval: float) -> None:
        self._subjects = set(subjects)
        self._interval = interval
        self._alarm = _this_thread.alarm
        self._siblings = _this_thread.watches
        self._news = False
        self._next_look = 0.0
        self._must_look = True
        self.was_notified = False
        # The look that is due has no cause but that time has passed.
        self.is_routine = False

    def __enter__(self) -> 'Watch':
        self._siblings.add(self)
        for subject in list(self._subjects):
            self.follow(subject)
        return self

    def follow(self, subject: Subject) -> None:
        self._subjects.add(subject)
        with _lock:
            _watches.setdefault(subject, set()).add(self)

    def __exit__(self, *exc_info: object) -> None:
        self._siblings.discard(self)
        with _lock:
            for subject in self._subjects:
                _watches[subject].discard(self)
                if not _watches[subject]:
                    del _watches[subject]

    def notify(self) -> None:
        self._news = self.was_notified = True
        self._alarm.set()

    def due(self) -> bool:
        """Tell whether to look now: at first, on news, and now and then."""
        now = time.monotonic()
        if not self._news and now < self._next_look:
            return False
        news, self._news = self._news, False
        self.is_routine, self._must_look = not (news or self._must_look), False
        # Members of a group start together, and must not look together.
        self._next_look = now + self._interval * random.uniform(0.75, 1.0)
        return True

    def look_again_soon(self) -> None:
        self._must_look = True
        self._next_look = time.monotonic() + random.uniform(2, 4)

    def rest(self, until: float) -> None:
        """Say that without news, no step is needed before that time."""
        _this_thread.idle_until = min(
            until, time.time() + self._next_look - time.monotonic())


def notify(subject: Subject) -> None:
    with _lock:
        watching = list(_watches.get(subject, ()))
    for watch in watching:
        watch.notify()


def notify_all() -> None:
    with _lock:
        subjects = list(_watches)
    for subject in subjects:
        notify(subject)


def dedicate_thread(on_sleep: abc.Callable[[], None]) -> None:
    """Say that this thread works on one resource, so it can rest with that.

    The callback is called whenever the thread goes to sleep on a watch.
    """
    _this_thread.on_sleep = on_sleep


def sleep(seconds: float, deadline: float | None = None) -> bool:
    """Sleep until there is news. With nothing watched, return False."""
    if not seconds:
        return False
    workload.end()
    thread = _this_thread
    if not thread.watches:
        return False
    idle_until, thread.idle_until = thread.idle_until, 0
    resting = bool(thread.on_sleep and idle_until)
    if resting:
        seconds = max(seconds,
                      min(idle_until, deadline or math.inf) - time.time())
    if thread.on_sleep:
        thread.on_sleep()
    if len(thread.watches) > 1:
        time.sleep(_SHORTEST_SLEEP)
    thread.alarm.wait(seconds)
    thread.alarm.clear()
    if resting:
        # A cancel or a timeout wakes a whole group at once.
        workload.begin_in_turn()
    return True
