# SPDX-License-Identifier: Apache-2.0

"""Sending a node again, when what it waits for has happened.

News is stored in the transaction that makes it, so it cannot be lost. Whatever
its maker does not pass on afterwards, the supervisor does.
"""

from collections import abc
import dataclasses
import datetime
import functools
import typing

from oslo_config import cfg
from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import context
from heat.db.software import waits as db_waits
from heat.engine.convergence import pace
from heat.engine.convergence import supervisor
from heat.rpc import software as rpc
from heat.rpc import worker_api

if typing.TYPE_CHECKING:
    from heat.engine import stack as parser

cfg.CONF.import_opt('wait_check_interval', 'heat.common.config')

LOG = logging.getLogger(__name__)

Context = context.RequestContext
_T = typing.TypeVar('_T')

# Why a wait is to end without its result.
CANCELLED, SUPERSEDED = 'cancelled', 'superseded'
# The most nodes that a worker takes together.
BATCH = 25
_MOST_SENT, _MOST_SENT_WHEN_LATE = 4 * BATCH, 5
# With this many still to be heard of, a stack gains nothing from haste.
_CROWD = 10
# A message can be lost with the engine that had received it.
_SEND_AGAIN = datetime.timedelta(seconds=10)


def note(cnxt: Context, subjects: abc.Collection[tuple[str, str]]) -> None:
    """Store news of resources, by stack ID and name. Then call send()."""
    if subjects:
        db_waits.add_wake_ups(cnxt, subjects)


def send(cnxt: Context, stack_id: str) -> None:
    """Pass a stack's news on, unless it is better left to make a batch."""
    try:
        news, waits = db_waits.backlog(cnxt, stack_id)
        if news >= BATCH or waits - news < _CROWD:
            _send(cnxt, _MOST_SENT, stack_id=stack_id)
    except Exception as error:
        LOG.warning('The supervisor will wake those who wait in stack %(id)s: '
                    '%(error)s', {'id': stack_id, 'error': error})


def wake(cnxt: Context, stack_id: str, name: str) -> None:
    note(cnxt, [(stack_id, name)])
    send(cnxt, stack_id)


def cancel(cnxt: Context, stack_id: str) -> None:
    db_waits.abort(cnxt, CANCELLED, db_waits.Wait.stack_id == stack_id)
    send(cnxt, stack_id)


def supersede(cnxt: Context, stack_id: str, resource_id: int,
              intent: str) -> None:
    """End a resource's wait, unless it is for just what is wanted now."""
    db_waits.abort(cnxt, SUPERSEDED, db_waits.Wait.resource_id == resource_id,
                   db_waits.Wait.intent != intent)
    send(cnxt, stack_id)


def polling_interval(began: datetime.datetime) -> float:
    """Say when to look again for what nothing announces. It backs off."""
    waited: float = (timeutils.utcnow() - began).total_seconds()
    return min(waited / 10, 10)


def _send(cnxt: Context, limit: int, **equal: str) -> None:
    db_waits.deliver(cnxt, 10 * _MOST_SENT, **equal)
    now = timeutils.utcnow()
    batches: dict[object, list[str]] = {}
    for wait in db_waits.pick(cnxt, now, now + _SEND_AGAIN, limit, **equal):
        batches.setdefault((wait.stack_id, wait.traversal, wait.is_update)
                           if wait.is_bulk else wait.id, []).append(wait.id)
    for wait_ids in batches.values():
        for first in range(0, len(wait_ids), BATCH):
            rpc.client(worker_api.TOPIC).cast(
                Context(is_admin=False, overwrite=False), 'resume',
                wait_ids=wait_ids[first:first + BATCH])


def send_all(cnxt: Context) -> None:
    _send(cnxt, _MOST_SENT_WHEN_LATE if pace.is_late(cnxt) else _MOST_SENT)


def jobs() -> list[supervisor.Job]:
    return [supervisor.Job(send_all, only_if=db_waits.ANY_TO_SEND),
            # A stack's end is not stored together with the news of it.
            supervisor.Job(db_waits.wake_parents_of_ended_stacks,
                           cfg.CONF.wait_check_interval),
            supervisor.Job(db_waits.prune, 3600)]


@dataclasses.dataclass
class ParentWaker:
    """Tells the resource that owns a nested stack that its action is over."""

    resource_name: str | None
    muted: bool = False

    def wake(self, stack: 'parser.Stack') -> None:
        if (self.resource_name and stack.convergence and not self.muted
                and stack.status != stack.IN_PROGRESS):
            wake(stack.context, stack.owner_id, self.resource_name)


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
