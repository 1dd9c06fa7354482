# SPDX-License-Identifier: Apache-2.0

"""Work that gives its RPC thread back when it settles down to wait."""

from collections import abc
from concurrent import futures
import functools
import threading
from typing import Any

from osprofiler import profiler

from heat.engine import scheduler
from heat.engine.waiting import watches
from heat.engine.waiting import workload

_NAME = 'parkable'


def parkable(handler: abc.Callable[..., None]) -> abc.Callable[..., None]:
    """Run a cast's handler in a thread of its own.

    The RPC thread waits until the work ends or first sleeps on a watch. So the
    pool still limits how much is being done, but not how much is waiting.
    """
    @functools.wraps(handler)
    def hand_over(service: Any, cnxt: Any, *args: Any, **kwargs: Any) -> None:
        if not scheduler.ENABLE_SLEEP:
            return handler(service, cnxt, *args, **kwargs)
        outcome: futures.Future[None] = futures.Future()
        trace = profiler.get()

        def release() -> None:
            if not outcome.done():
                outcome.set_result(None)

        def work() -> None:
            cnxt.update_store()
            if trace:
                profiler.init(trace.hmac_key, trace.get_base_id(),
                              trace.get_id())
            watches.dedicate_thread(on_sleep=release)
            workload.begin()
            try:
                handler(service, cnxt, *args, **kwargs)
            except BaseException as error:
                # Once parked, the handler's own log is the only report.
                if not outcome.done():
                    outcome.set_exception(error)
            workload.end()
            release()

        threading.Thread(target=work, name=_NAME).start()
        return outcome.result()
    return hand_over


def wait_for_all() -> None:
    for thread in threading.enumerate():
        if thread.name == _NAME:
            thread.join()
