# SPDX-License-Identifier: Apache-2.0

"""Starting a stack's resources no faster than the engines take them."""

from collections import abc
import time
from typing import TypeVar

from oslo_config import cfg
import oslo_messaging

from heat.common import context
from heat.engine import scheduler
from heat.engine.waiting import parking
from heat.engine.waiting import workload
from heat.rpc import namespaces
from heat.rpc import worker_api

cfg.CONF.import_opt('resources_started_per_second', 'heat.common.config')

_NAMESPACE = 'start_pace'
_T = TypeVar('_T')


class Endpoint:
    target = namespaces.target(_NAMESPACE)

    def __init__(self, engine_id: str) -> None:
        self._engine_id = engine_id

    def wait_for_room(self, cnxt: context.RequestContext,
                      seconds: float) -> str | None:
        workload.wait_for_room(seconds)
        # An engine that is stopping would not read work addressed to it.
        return None if parking.is_leaving() else self._engine_id


def paced(nodes: abc.Iterable[_T]) -> abc.Iterator[_T]:
    """Pause after each batch for a second, and up to a second for each one."""
    batch = cfg.CONF.resources_started_per_second
    began = time.monotonic()
    for number, node in enumerate(nodes):
        if number and number % batch == 0 and scheduler.ENABLE_SLEEP:
            _sleep_until(began + 1)
            if not (batch == 1 or parking.is_leaving()
                    or worker_with_room(batch - 1)):
                _sleep_until(began + batch)
            began = time.monotonic()
        if parking.is_leaving():
            return  # the supervisor will send the rest
        yield node


def worker_with_room(seconds: float) -> str | None:
    """Ask any worker for room, and return its engine's ID if it answers."""
    worker = namespaces.client(_NAMESPACE, worker_api.TOPIC, timeout=seconds)
    try:
        engine_id: str | None = worker.call(
            context.RequestContext(is_admin=False, overwrite=False),
            'wait_for_room', seconds=seconds * 0.9)
    except oslo_messaging.MessagingException:
        return None  # its pool is full, or it is too old to be asked
    return engine_id


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))
