# SPDX-License-Identifier: Apache-2.0

"""An engine's side of recovery: it claims work before doing it.

So a node that is sent twice is worked on once, and the supervisor can tell
what a dead engine had in hand.
"""

from collections import abc
import contextlib
import dataclasses
import datetime
import functools
import threading
import typing

from oslo_config import cfg
from oslo_utils import timeutils
from oslo_utils import uuidutils
import tenacity

from heat.common import context
from heat.common import outages
from heat.db import recoveries
from heat.engine.recovery import claims
from heat.engine.recovery import heartbeat
from heat.engine.waiting import parking

if typing.TYPE_CHECKING:
    from heat.engine import resource
    from heat.engine import stack as parser

_T = typing.TypeVar('_T')


class Step:
    """One traversal's work on one resource. Unclaimed, it records nothing."""

    def __init__(self) -> None:
        self._place: tuple[context.RequestContext, claims.Key] | None = None
        self._claim = claims.Claim()
        # Another thread had it before, so what was loaded may be out of date.
        self.had_history = False
        self.has_lock = False
        # Whom the resource's lock is to be taken from.
        self.lock_holder: str | None = None

    @property
    def claimed(self) -> bool:
        return self._place is not None

    @property
    def resumed(self) -> bool:
        """Tell if the resource's action had begun on another engine."""
        return self._claim.entry == claims.Entry.RESUME

    @property
    def acted(self) -> bool:
        """Tell if the resource's action had ended on another engine."""
        return self._claim.entry == claims.Entry.PASS_ON

    def was_under_way_at(self, moment: datetime.datetime) -> bool:
        """Tell if an action that is being resumed had begun by then."""
        return bool(self.resumed and self._claim.since and
                    datetime.datetime.fromisoformat(self._claim.since)
                    <= moment)

    def claim(self, rsrc: 'resource.Resource', is_update: bool,
              is_leaf: bool = False) -> bool:
        """Return False if this thread must leave the resource alone."""
        engine, stack = heartbeat.recoverable_engine(), rsrc.stack
        if engine is None:
            return True
        token, now = uuidutils.generate_uuid(), timeutils.utcnow().isoformat()

        def take(claim: claims.Claim) -> claims.Claim:
            if claim.token == token or claim.resource not in (None, rsrc.id):
                return claim
            if claim.engine:
                return dataclasses.replace(claim, sent_again=True)
            return dataclasses.replace(
                claim, engine=engine, token=token, resource=rsrc.id,
                resent=False, since=claim.since or now,
                untouched_key=(rsrc.atomic_key if claim.untouched_key is None
                               else claim.untouched_key))

        first = take(claims.Claim())
        # A replacement has no node in the traversal that made it.
        for node_id in filter(None, (rsrc.id, rsrc.replaces)):
            key = claims.Key(node_id, stack.current_traversal, is_update)
            won = is_leaf and claims.make_first(rsrc.context, key, first)
            edited = ((claims.Claim(), first) if won
                      else claims.edit(rsrc.context, key, take))
            if edited:
                break
        if not edited or edited[1].token != token:
            return False
        before, self._claim = edited
        self._place = rsrc.context, key
        rsrc.context.resumable = rsrc.resumable
        self.had_history = before != claims.Claim()
        self.lock_holder = claims.NOBODY if self.resumed else None
        if stack.action not in (stack.ADOPT, stack.SNAPSHOT):
            parking.allow_leaving()
        return True

    def release(self, replacement_id: int | None = None) -> bool:
        """Let the node be sent again. Return True if it already has been."""
        edited = self._edit(lambda claim: claims.Claim(
            resource=replacement_id or claim.resource,
            attempts=claim.attempts))
        return bool(edited and edited[0].sent_again)

    def recall(self, name: str) -> typing.Any:
        return self._claim.notes.get(name)

    def note(self, name: str, value: object) -> None:
        """Store a JSON value for whoever may have to resume this step."""
        self._edit(lambda claim: dataclasses.replace(
            claim, notes={**claim.notes, name: value}))

    def keep(self, name: str, value: _T) -> _T:
        """Return this value or, on resuming, what it was the first time."""
        if name in self._claim.notes:
            return typing.cast(_T, self.recall(name))
        self.note(name, value)
        return value

    def survives(self, error: BaseException) -> bool:
        """Tell if an error is to be left for recovery, and fail nothing."""
        return self.claimed and outages.caused(error)

    @contextlib.contextmanager
    def dropped_on_error(self) -> abc.Iterator[None]:
        try:
            yield
        except Exception:
            if self._place:
                _drop(*self._place, self._claim.token,
                      self._claim.resource if self.has_lock else None,
                      self._claim.attempts)
            raise

    def _edit(self, change: abc.Callable[[claims.Claim], claims.Claim]
              ) -> tuple[claims.Claim, claims.Claim] | None:
        return self._place and claims.edit(*self._place, lambda claim: (
            change(claim) if claim.token == self._claim.token else claim))


def _drop(cnxt: context.RequestContext, key: claims.Key, token: str | None,
          locked_id: int | None = None, attempts: int = 0) -> None:
    """Hand work to the supervisor, as soon as the database can be told."""
    engine = heartbeat.recoverable_engine()

    @tenacity.retry(retry=tenacity.retry_if_exception(outages.caused),
                    wait=tenacity.wait_random(1, 3))
    def tell() -> None:
        if engine and locked_id:
            recoveries.pass_lock(cnxt, locked_id, engine, claims.NOBODY)
        claims.edit(cnxt, key, lambda claim: (
            dataclasses.replace(claim, engine=claims.NOBODY)
            if (claim.engine, claim.token) == (engine, token) else claim))
    # One engine that is cut off must not use up every attempt in a moment.
    share = min(1, (2 ** attempts - 1) / 8)
    timer = threading.Timer(share * cfg.CONF.recovery.engine_timeout, tell)
    timer.daemon = True
    timer.start()


def _start_key(stack: 'parser.Stack') -> claims.Key:
    return claims.start_key(stack.id, stack.current_traversal)


def claim_start(stack: 'parser.Stack', abandon: bool) -> None:
    """Claim the start of a traversal, before the stack is stored with it."""
    if stack.id and (engine := heartbeat.recoverable_engine()):
        stack.context.resumable = True
        claims.create(stack.context, stack.id, _start_key(stack), claims.Claim(
            engine, notes={'abandon': abandon, 'converge': stack.converge}))


def start_survives(stack: 'parser.Stack', error: BaseException) -> bool:
    """Tell if an error is to be left for recovery, and fail nothing."""
    return bool(stack.convergence and heartbeat.recoverable_engine()
                and outages.caused(error))


def drops_start_on_error(method: abc.Callable[..., _T]
                         ) -> abc.Callable[..., _T]:
    @functools.wraps(method)
    def wrapper(stack: 'parser.Stack', *args: object, **kwargs: object) -> _T:
        try:
            return method(stack, *args, **kwargs)
        except Exception:
            if heartbeat.recoverable_engine():
                _drop(stack.context, _start_key(stack), None)
            raise
    return wrapper


def ends_start(method: abc.Callable[..., None]) -> abc.Callable[..., None]:
    """For the method that builds a traversal's graph and sends its leaves."""
    @functools.wraps(method)
    def wrapper(stack: 'parser.Stack', *args: object,
                **kwargs: object) -> None:
        key = _start_key(stack)
        method(stack, *args, **kwargs)
        # An engine that is leaving may not have sent every leaf.
        if heartbeat.recoverable_engine() and not parking.is_leaving():
            claims.edit(stack.context, key, lambda claim:
                        dataclasses.replace(claim, engine=None))
    return wrapper
