# SPDX-License-Identifier: Apache-2.0

"""One node's work on its resource, which any engine can carry on.

An engine claims a node before working on it. So a node that is sent twice is
worked on once, and the supervisor can tell what a dead engine had in hand.

A node that has only to wait *rests*: its worker stores a wait, lets go of the
claim and the resource, and returns.
"""

from collections import abc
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
from heat.db import api as db_api
from heat.db.software import recoveries
from heat.db.software import waits as db_waits
from heat.engine.convergence import claims
from heat.engine.convergence import heartbeat

if typing.TYPE_CHECKING:
    from heat.engine import resource
    from heat.engine import stack as parser

_T = typing.TypeVar('_T')
Entry = claims.Entry


class Rest(BaseException):
    """Unwinds the handlers of a resource that has only to wait."""


class Shared(typing.Protocol):
    """What the resources of a batch do once for them all."""

    def flush(self) -> None:
        ...


_Shared = typing.TypeVar('_Shared', bound=Shared)


class Batch:
    """Resources of one stack that a worker steps one after the other."""

    def __init__(self, resources: 'list[resource.Resource]') -> None:
        self._resources = resources
        self._shared: dict[object, Shared] = {}

    def shared(self, kind: abc.Callable[[typing.Any], _Shared]) -> _Shared:
        if kind not in self._shared:
            self._shared[kind] = kind(self._resources)
        return typing.cast(_Shared, self._shared[kind])

    def flush(self) -> None:
        for each in self._shared.values():
            each.flush()


class Step:
    """Unclaimed, as on the legacy engine, it records nothing and polls."""

    def __init__(self) -> None:
        self.place: tuple[context.RequestContext, claims.Key] | None = None
        self.claim = claims.Claim()
        # Another thread had it before, so what was loaded may be out of date.
        self.had_history = False
        self.has_lock = False
        # Whom the resource's lock is to be taken from.
        self.lock_holder: str | None = None
        self.batch: Batch | None = None
        self.can_rest = False
        self.has_rested = False
        # These are those of its wait. It has one once it has a subject.
        self.subject: str | None = None
        self.intent: str | None = None
        # Once it is resting: the most seconds until it is sent again.
        self.rests_for: float | None = None

    @property
    def resumed(self) -> bool:
        """Tell if the resource's action had begun before this worker came."""
        return self.claim.entry == Entry.RESUME

    @property
    def acted(self) -> bool:
        """Tell if the resource's action had ended before this worker came."""
        return self.claim.entry == Entry.PASS_ON

    @property
    def resumed_from(self) -> datetime.datetime | None:
        """Return when an action that is being resumed began."""
        return (datetime.datetime.fromisoformat(self.claim.since)
                if self.resumed and self.claim.since else None)

    def take(self, rsrc: 'resource.Resource', is_update: bool) -> bool:
        """Return False if this thread must leave the resource alone."""
        if not (heartbeat.this_engine() and cfg.CONF.convergence_engine):
            return True
        take = _taking(rsrc)
        # A replacement has no node in the traversal that made it.
        for node_id in filter(None, (rsrc.id, rsrc.replaces)):
            key = claims.Key(node_id, rsrc.stack.current_traversal, is_update)
            if edited := claims.edit(rsrc.context, key, take):
                if edited[1].token != take(claims.Claim()).token:
                    break
                self.hold(rsrc, key, edited[1])
                self.had_history = edited[0] != claims.Claim()
                self.lock_holder = claims.NOBODY if self.resumed else None
                return True
        return False

    def hold(self, rsrc: 'resource.Resource', key: claims.Key,
             claim: claims.Claim) -> None:
        self.place, self.claim = (rsrc.context, key), claim
        self.can_rest = rsrc.stack.action not in (rsrc.ADOPT, rsrc.SNAPSHOT)
        rsrc.context.resumable = bool(rsrc.resumable
                                      and heartbeat.recoverable_engine())

    def release(self, replacement_id: int | None = None) -> bool:
        """Let the node be sent again. Return True if it already has been."""
        edited = self._edit(lambda claim: claims.Claim(
            resource=replacement_id or claim.resource,
            attempts=claim.attempts))
        return bool(edited and edited[0].sent_again)

    # What the next worker needs to know

    def recall(self, name: str) -> typing.Any:
        return self.claim.notes.get(name)

    def remember(self, name: str, value: object) -> None:
        """Have a JSON value stored if this step comes to rest."""
        if self.place:
            self.claim.notes[name] = value

    def note(self, name: str, value: object) -> None:
        """Store a JSON value now, in case this engine dies."""
        self.remember(name, value)
        self._edit(lambda claim: dataclasses.replace(claim,
                                                     notes=self.claim.notes))

    def keep(self, name: str, value: _T) -> _T:
        """Return this value or, on resuming, what it was the first time."""
        if name in self.claim.notes:
            return typing.cast(_T, self.recall(name))
        self.note(name, value)
        return value

    # Waiting

    def listen(self, rsrc: 'resource.Resource', subject: str) -> None:
        """Miss no news of that resource from now on. Call it, then look."""
        if not self.can_rest or subject == self.subject:
            return
        if self.subject is None:
            db_waits.add(rsrc.context, [self._wait_row(rsrc, subject)])
        else:
            db_waits.set_subject(rsrc.context, self.claim.token, subject)
        self.subject = subject

    def _wait_row(self, rsrc: 'resource.Resource',
                  subject: str) -> dict[str, object]:
        assert self.place
        return {'id': self.claim.token, 'engine_id': self.claim.engine,
                'stack_id': rsrc.stack.id, 'resource_id': rsrc.id,
                'traversal': self.place[1].traversal, 'subject': subject,
                'is_update': self.place[1].is_update,
                'is_bulk': self.batch is not None}

    def rest(self, seconds: float = float('inf'),
             entry: Entry = Entry.RESUME) -> None:
        """Stop here until there is news, or for at most that long.

        This returns only if the step cannot rest, and so has to poll.
        """
        if self.subject is not None:
            self.prepare_to_rest(seconds, entry)
            raise Rest()

    def prepare_to_rest(self, seconds: float,
                        entry: Entry = Entry.RESUME) -> None:
        self.claim = dataclasses.replace(self.claim, entry=entry)
        self.rests_for = seconds

    # Errors

    def survives(self, error: BaseException) -> bool:
        """Tell if an error is to be left for recovery, and fail nothing."""
        return bool(self.place and heartbeat.recoverable_engine()
                    and outages.caused(error))

    def drop(self) -> None:
        if self.place:
            _drop(*self.place, self.claim, self.has_lock)
        self.place = self.subject = self.rests_for = None

    def _edit(self, change: claims.Change
              ) -> tuple[claims.Claim, claims.Claim] | None:
        return self.place and claims.edit(*self.place, lambda claim: (
            change(claim) if claim.token == self.claim.token else claim))


def _taking(rsrc: 'resource.Resource') -> claims.Change:
    token, now = uuidutils.generate_uuid(), timeutils.utcnow().isoformat()

    def take(claim: claims.Claim) -> claims.Claim:
        if claim.token == token or claim.resource not in (None, rsrc.id):
            return claim
        if claim.token:  # a worker has it, or it rests
            return dataclasses.replace(claim, sent_again=True)
        return dataclasses.replace(
            claim, engine=heartbeat.this_engine(), token=token,
            resource=rsrc.id, resent=False, since=claim.since or now,
            untouched_key=(rsrc.atomic_key if claim.untouched_key is None
                           else claim.untouched_key))

    return take


def take_together(cnxt: context.RequestContext,
                  resources: 'list[resource.Resource]',
                  is_update: bool) -> 'list[resource.Resource]':
    """Claim those that no other worker has had, and have them listen."""
    keys = {claims.Key(rsrc.id or 0, rsrc.stack.current_traversal,
                       is_update): rsrc for rsrc in resources}
    # Made once, so that a commit whose answer was lost can be repeated.
    wanted = {key: _taking(rsrc)(claims.Claim()) for key, rsrc in keys.items()}

    def if_untouched(ours: claims.Claim) -> claims.Change:
        return lambda claim: ours if claim == claims.Claim() else claim

    @db_api.retry_on_db_error
    @db_api.context_manager.writer
    def take(cnxt: context.RequestContext) -> 'list[resource.Resource]':
        taken: list[resource.Resource] = []
        batch, rows = Batch(taken), []
        for key, (before, claim) in claims.edit_all(cnxt, {
                key: if_untouched(wanted[key]) for key in keys}).items():
            if claim.token == wanted[key].token:
                taken.append(rsrc := keys[key])
                rsrc.step.hold(rsrc, key, claim)
                rsrc.step.batch, rsrc.step.subject = batch, rsrc.name
                if claim != before:
                    rows.append(rsrc.step._wait_row(rsrc, rsrc.name))
        if rows:
            db_waits.add(cnxt, rows)
        return taken

    return list(take(cnxt))


def _drop(cnxt: context.RequestContext, key: claims.Key, ours: claims.Claim,
          has_lock: bool = False) -> None:
    """Hand work to the supervisor, as soon as the database can be told."""
    @tenacity.retry(retry=tenacity.retry_if_exception(outages.caused),
                    wait=tenacity.wait_random(1, 3))
    def tell() -> None:
        if ours.token:
            db_waits.delete(cnxt, [ours.token])
        if has_lock:
            recoveries.pass_lock(cnxt, ours.resource, ours.engine,
                                 claims.NOBODY)
        claims.edit(cnxt, key, lambda claim: (
            dataclasses.replace(claim, engine=claims.NOBODY)
            if claim.token == ours.token
            and (ours.token or claim.engine == ours.engine) else claim))

    # One engine that is cut off must not use up every attempt in a moment.
    share = min(1, (2 ** ours.attempts - 1) / 8)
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
            if engine := heartbeat.recoverable_engine():
                _drop(stack.context, _start_key(stack), claims.Claim(engine))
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
        if heartbeat.recoverable_engine() and not heartbeat.is_leaving():
            claims.edit(stack.context, key, lambda claim:
                        dataclasses.replace(claim, engine=None))
    return wrapper
