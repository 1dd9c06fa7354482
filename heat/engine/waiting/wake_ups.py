# SPDX-License-Identifier: Apache-2.0

"""Carrying news of a resource to whichever engine is waiting for it."""

from collections import abc
import dataclasses
import functools
import typing

from oslo_log import log as logging

from heat.common import context
from heat.db import lock_holders
from heat.engine.waiting import watches
from heat.rpc import api as rpc_api
from heat.rpc import namespaces

if typing.TYPE_CHECKING:
    from heat.engine import stack as parser

LOG = logging.getLogger(__name__)

Context = context.RequestContext
_T = typing.TypeVar('_T')

_NAMESPACE = 'wake_ups'
_local_engines: set[str] = set()


class Endpoint:
    target = namespaces.target(_NAMESPACE)

    def __init__(self, engine_id: str) -> None:
        _local_engines.add(engine_id)

    def notify(self, cnxt: Context, stack_id: str, name: str) -> None:
        watches.notify((stack_id, name))


def send(cnxt: Context, stack_id: str, name: str,
         followed: bool = False) -> None:
    """Wake a resource or, if it is `followed`, the others that watch it.

    Call it once the news is committed.
    """
    watches.notify((stack_id, name))
    try:
        engines = lock_holders.find(cnxt, stack_id,
                                    None if followed else name)
        for engine in engines - _local_engines:
            namespaces.client(
                _NAMESPACE, rpc_api.LISTENER_TOPIC, server=engine).cast(
                    Context(is_admin=False, overwrite=False),
                    'notify', stack_id=stack_id, name=name)
    except Exception:
        # The news is stored, and the slow check will find it.
        LOG.warning('Could not wake a waiter in stack %s', stack_id,
                    exc_info=True)


@dataclasses.dataclass
class ParentWaker:
    """Tells the resource that owns a nested stack that its action is over."""

    resource_name: str | None
    muted: bool = False

    def wake(self, stack: 'parser.Stack') -> None:
        if (self.resource_name and not self.muted
                and stack.status != stack.IN_PROGRESS):
            send(stack.context, stack.owner_id, self.resource_name)


def wakes_parent_last(method: abc.Callable[..., _T]) -> abc.Callable[..., _T]:
    """For a stack's method that stores a result, and then tidies up.

    Woken sooner, the parent would start the next action over that work, or
    delete the credentials that the two stacks share.
    """
    @functools.wraps(method)
    def wrapper(stack: 'parser.Stack', *args: object, **kwargs: object) -> _T:
        waker = stack.parent_waker
        was_muted, waker.muted = waker.muted, True
        try:
            return method(stack, *args, **kwargs)
        finally:
            waker.muted = was_muted
            waker.wake(stack)
    return wrapper
