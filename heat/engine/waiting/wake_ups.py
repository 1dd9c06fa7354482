# SPDX-License-Identifier: Apache-2.0

"""Carrying news of a resource to whichever engine is waiting for it."""

from collections import abc
import dataclasses
import functools
from typing import Any

from oslo_log import log as logging

from heat.common import context
from heat.db import lock_holders
from heat.engine.waiting import watches
from heat.rpc import api as rpc_api
from heat.rpc import namespaces

LOG = logging.getLogger(__name__)

_NAMESPACE = 'wake_ups'
_local_engines: set[str] = set()


class Endpoint:
    target = namespaces.target(_NAMESPACE)

    def __init__(self, engine_id: str) -> None:
        _local_engines.add(engine_id)

    def ring(self, cnxt: Any, stack_id: str, name: str) -> None:
        watches.ring((stack_id, name))


def send(cnxt: Any, stack_id: str, name: str, followed: bool = False) -> None:
    """Wake a resource or, if it is `followed`, the others that watch it.

    Call it once the news is committed.
    """
    watches.ring((stack_id, name))
    try:
        engines = lock_holders.of(cnxt, stack_id, None if followed else name)
        for engine in engines - _local_engines:
            namespaces.client(
                _NAMESPACE, rpc_api.LISTENER_TOPIC, server=engine).cast(
                    context.RequestContext(is_admin=False, overwrite=False),
                    'ring', stack_id=stack_id, name=name)
    except Exception:
        # The news is stored, and the slow check will find it.
        LOG.warning('Could not wake a waiter in stack %s', stack_id,
                    exc_info=True)


@dataclasses.dataclass
class ParentWaker:
    """Tells the resource that owns a nested stack that its action is over."""

    resource_name: str | None
    muted: bool = False

    def wake(self, stack: Any) -> None:
        if (self.resource_name and not self.muted
                and stack.status != stack.IN_PROGRESS):
            send(stack.context, stack.owner_id, self.resource_name)


def wakes_parent_last(method: abc.Callable[..., Any]
                      ) -> abc.Callable[..., Any]:
    """For a stack's method that stores a result, and then tidies up.

    Woken sooner, the parent would start the next action over that work, or
    delete the credentials that the two stacks share.
    """
    @functools.wraps(method)
    def wrapper(stack: Any, *args: Any, **kwargs: Any) -> Any:
        waker = stack.parent_waker
        was_muted, waker.muted = waker.muted, True
        try:
            return method(stack, *args, **kwargs)
        finally:
            waker.muted = was_muted
            waker.wake(stack)
    return wrapper
