# SPDX-License-Identifier: Apache-2.0

"""Work that gives its RPC thread back when it settles down to wait."""

from collections import abc
from concurrent import futures
import functools
import threading

from osprofiler import profiler

from heat.common import context
from heat.engine import scheduler
from heat.engine.waiting import watches
from heat.engine.waiting import workload

_leaving = threading.Event()


class _Thread(threading.Thread):
    def __init__(self, work: abc.Callable[[], None]) -> None:
        super().__init__(target=work, daemon=True)
        self.can_be_resumed = False
        # Set once the engine can exit without waiting for this thread.
        self.dispensable = threading.Event()


def parkable(handler: abc.Callable[..., None]) -> abc.Callable[..., None]:
    """Run a cast's handler in a thread of its own.

    The RPC thread waits until the work ends or first sleeps on a watch. So the
    pool still limits how much is being done, but not how much is waiting.
    """
    @functools.wraps(handler)
    def hand_over(service: object, cnxt: context.RequestContext,
                  *args: object, **kwargs: object) -> None:
        if not scheduler.ENABLE_SLEEP:
            return handler(service, cnxt, *args, **kwargs)
        outcome: futures.Future[None] = futures.Future()
        trace = profiler.get()

        def release() -> None:
            if not outcome.done():
                outcome.set_result(None)

        def park() -> None:
            release()
            if thread.can_be_resumed:
                thread.dispensable.set()

        def work() -> None:
            cnxt.update_store()
            if trace:
                profiler.init(trace.hmac_key, trace.get_base_id(),
                              trace.get_id())
            watches.dedicate_thread(on_sleep=park)
            workload.begin()
            try:
                handler(service, cnxt, *args, **kwargs)
            except BaseException as error:
                # Once parked, the handler's own log is the only report.
                if not outcome.done():
                    outcome.set_exception(error)
            workload.end()
            release()
            thread.dispensable.set()

        thread = _Thread(work)
        thread.start()
        return outcome.result()
    return hand_over


def allow_leaving() -> None:
    """Say that another engine could resume this thread's work, once parked."""
    if isinstance(thread := threading.current_thread(), _Thread):
        thread.can_be_resumed = True


def begin_leaving() -> None:
    """Say that this engine is stopping, and that others will take over."""
    _leaving.set()


def is_leaving() -> bool:
    return _leaving.is_set()


def wait_for_all() -> None:
    """Wait for the work that no other engine could resume."""
    for thread in threading.enumerate():
        if isinstance(thread, _Thread):
            thread.dispensable.wait()
