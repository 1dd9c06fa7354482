# SPDX-License-Identifier: Apache-2.0

"""The supervisor's duty to see that no stack is left without an engine."""

from concurrent import futures
import time

from oslo_config import cfg
from oslo_log import log as logging

from heat.common import context
from heat.common import exception
from heat.common import outages
from heat.db import recoveries
from heat.engine.recovery import heartbeat
from heat.engine.recovery import rescue
from heat.engine.recovery import roster
from heat.engine.waiting import parking
from heat.engine import worker

LOG = logging.getLogger(__name__)

_STACKS_AT_ONCE = 4


class Recovery:
    """It works in threads of its own, which can wait for the broker."""

    def __init__(self, service: worker.WorkerService,
                 engines: roster.Roster) -> None:
        timeout = cfg.CONF.recovery.engine_timeout
        self._service = service
        self._interval = timeout / 6
        self._engines = engines
        self._stalls = roster.Stopwatch(max(10, timeout))
        self._rescuers = futures.ThreadPoolExecutor(_STACKS_AT_ONCE)
        self._next_look = 0.0
        self._gone: frozenset[str] = frozenset()
        # The last look at each stack, with how things stood when it began.
        self._looks: dict[str, tuple[object, futures.Future[bool]]] = {}

    def __call__(self, cnxt: context.RequestContext) -> None:
        if not heartbeat.recoverable_engine() or parking.is_leaving():
            return
        gone = self._engines.gone
        if gone != self._gone or time.monotonic() > self._next_look:
            self._gone = gone
            self._next_look = time.monotonic() + self._interval
            self._looks = {stack.id: self._look_at(stack)
                           for stack in recoveries.unfinished_stacks(cnxt)}

    def _look_at(self, stack: recoveries.Stack
                 ) -> tuple[object, futures.Future[bool]]:
        """Skip a stack that was in good hands, if nothing has changed."""
        now = stack, self._gone
        if last := self._looks.get(stack.id):
            then, look = last
            if not look.done() or look.result() and then == now:
                return last
        return now, self._rescuers.submit(self._rescue, stack)

    def _rescue(self, stack: recoveries.Stack) -> bool:
        try:
            return rescue.Rescue(stack.id, stack.current_traversal,
                                 self._engines, self._stalls,
                                 self._service).run()
        except exception.NotFound:
            pass  # the stack has just moved on
        except Exception as error:
            LOG.warning('Recovery of stack %(id)s will be tried again: '
                        '%(error)s', {'id': stack.id, 'error': error},
                        exc_info=not outages.caused(error))
        return False
