# SPDX-License-Identifier: Apache-2.0

"""Which engines are alive: this one's signs of life, and others' silence.

Every engine keeps watch, since the one that dies may be the supervisor.
"""

from collections import abc
from concurrent import futures
import functools
import os
import signal
import threading
import time

from futurist import periodics
from oslo_config import cfg
from oslo_log import log as logging
import sqlalchemy

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import request_timing
from heat.common import service_utils
from heat.db import api as db_api
from heat.db.software import engines
from heat.db.software import leases
from heat.db.software import models
from heat.engine.convergence import claims
from heat.engine.convergence import downtime
from heat.engine.convergence import supervisor
from heat.engine import scheduler

cfg.CONF.import_group('recovery', 'heat.common.config')

LOG = logging.getLogger(__name__)

# An engine that answers but cannot reach the database gets this many timeouts.
_TIMEOUTS_IF_ANSWERING = 4

_running: 'Heartbeat | None' = None


def this_engine() -> str | None:
    return _running.engine_id if _running else None


def recoverable_engine() -> str | None:
    """Return this engine's ID, if others would take over its work."""
    is_on = cfg.CONF.convergence_engine and cfg.CONF.recovery.max_attempts
    return this_engine() if is_on else None


def is_leaving() -> bool:
    """Tell if this engine is stopping, and others will take over."""
    return bool(_running and _running.is_stopping and recoverable_engine())


def note_late(cnxt: context.RequestContext) -> None:
    """Tell every engine that answers are late, so that they start less."""
    if engine_id := this_engine():
        engines.note_late(cnxt, engine_id)


class Heartbeat:
    def __init__(self, engine_id: str, host: str) -> None:
        self.engine_id = engine_id
        self.roster = Roster()
        self.is_stopping = False
        self._host = host
        self._beat_at = time.monotonic()
        self._is_dismissed = False
        self._jobs: periodics.PeriodicWorker | None = None

    def start(self) -> None:
        global _running
        if not scheduler.ENABLE_SLEEP:  # in unit tests
            return
        engines.add(context.get_admin_context(), self.engine_id, self._host)
        sqlalchemy.event.listen(db_api.get_engine(), 'commit', self._fence)
        _running = self
        # They have a thread each, because a call waits for a missing broker.
        self._jobs = supervisor.repeat(*(
            supervisor.Job(work, downtime.report_interval())
            for work in (self._beat, self._probe, self._watch_others)))

    def stop(self) -> None:
        """Leave all unfinished work to others."""
        if self._jobs and not self._is_dismissed:
            self._jobs.stop()
            engines.stop(context.get_admin_context(), self.engine_id)
            self._beat_at = float('-inf')

    def _beat(self, cnxt: context.RequestContext) -> None:
        began = time.monotonic()
        with db_api.get_engine().begin() as connection:
            self._beat_on(connection)
        self._beat_at = began

    def _beat_on(self, connection: sqlalchemy.Connection) -> None:
        if engines.beat(connection, self.engine_id):
            return
        if not (self._is_dismissed or self.is_stopping):
            LOG.critical('Engine %s was silent for so long that its work has '
                         'gone to others. Stopping.', self.engine_id)
            os.kill(os.getpid(), signal.SIGTERM)
        self._is_dismissed = True
        # SQLAlchemy would take the transaction for ended, and reuse it.
        connection.invalidate()
        raise exception.ServiceUnavailable(
            reason=_('heat-engine is stopping.'))

    def _fence(self, connection: sqlalchemy.Connection) -> None:
        """Let no thread commit anything once others have its work.

        That cannot be so soon after a beat. Later, a beat in the same
        transaction either prevents it or finds it out.
        """
        if (time.monotonic() - self._beat_at
                > cfg.CONF.recovery.engine_timeout / 2):
            self._beat_on(connection)

    def _watch_others(self, cnxt: context.RequestContext) -> None:
        if recoverable_engine():
            self.roster.refresh(cnxt)

    def _probe(self, cnxt: context.RequestContext) -> None:
        """Note that a server's request could get through to the database."""
        began = time.monotonic()
        if not service_utils.engine_alive(cnxt, self.engine_id):
            return
        if time.monotonic() - began > request_timing.LATE_SECONDS:
            note_late(cnxt)
        engines.set_reachable(cnxt, self.engine_id, downtime.is_down(
            engines.latest_times(cnxt)))


class Stopwatch:
    """Measures how long things have been seen, by this process's own clock.

    After a gap in the sightings, as in an outage, it starts again.
    """

    def __init__(self, longest_gap: float) -> None:
        self._longest_gap = longest_gap
        self._seen: dict[abc.Hashable, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def seen_for(self, thing: abc.Hashable) -> float:
        now = time.monotonic()
        with self._lock:
            first, last = self._seen.pop(thing, (now, now))
            if now - last > self._longest_gap:
                first = now
            self._seen[thing] = first, now
            # The oldest sightings are in front.
            while now - self._seen[
                    oldest := next(iter(self._seen))][1] > self._longest_gap:
                del self._seen[oldest]
        return now - first


class Roster:
    def __init__(self) -> None:
        self._timeout = cfg.CONF.recovery.engine_timeout
        self._silence = Stopwatch(max(5, self._timeout / 3))
        self._engines: dict[str, models.Engine] = {}
        # Engines of an older Heat have no row of ours.
        self._strangers: set[str] = set()
        self._gone_strangers: set[str] = set()

    @property
    def gone(self) -> frozenset[str]:
        return frozenset({claims.NOBODY, *self._gone_strangers, *(
            engine.id for engine in self._engines.values()
            if engine.state != engines.RUNNING)})

    def watch(self, engine_ids: abc.Iterable[str | None]) -> None:
        """Look out for these engines, which hold locks."""
        self._strangers.update(set(filter(None, engine_ids))
                               - set(self._engines) - self.gone)

    def stopped_gracefully(self, engine_id: str) -> bool:
        engine = self._engines.get(engine_id)
        return engine is not None and engine.state == engines.STOPPED

    def what_happened_to(self, engine_id: str) -> str:
        if engine_id == claims.NOBODY:
            return str(_('an engine was interrupted'))
        name = engine_id
        if engine := self._engines.get(engine_id):
            name = _('%(id)s on %(host)s') % {'id': name, 'host': engine.host}
        return str((_('engine %s stopped') if self.stopped_gracefully(
            engine_id) else _('engine %s went down')) % name)

    def refresh(self, cnxt: context.RequestContext) -> None:
        self._engines = {row.id: row for row in engines.get_all(cnxt)}
        self._strangers.difference_update(self._engines)
        if self._strangers:
            self._look_for_strangers(cnxt)
        silent = {engine: seconds for engine in self._engines.values()
                  if engine.state == engines.RUNNING
                  and (seconds := self._silence.seen_for(
                      (engine.id, engine.beats))) > self._timeout}
        with futures.ThreadPoolExecutor(len(silent) or 1) as pool:
            answers = pool.map(
                functools.partial(service_utils.engine_alive, cnxt),
                [engine.id for engine in silent])
        for (engine, seconds), answered in zip(silent.items(), answers):
            if (not answered
                    or seconds > self._timeout * _TIMEOUTS_IF_ANSWERING):
                self._dismiss(cnxt, engine)

    def _look_for_strangers(self, cnxt: context.RequestContext) -> None:
        # One that is stopping answers no call, but it still works and reports.
        for engine_id in self._strangers - {
                service.engine_id for service in db_api.service_get_all(cnxt)
                if service_utils.format_service(service)['status'] == 'up'}:
            self._strangers.discard(engine_id)
            if not service_utils.engine_alive(cnxt, engine_id):
                self._gone_strangers.add(engine_id)

    def _dismiss(self, cnxt: context.RequestContext,
                 engine: models.Engine) -> None:
        if engines.dismiss(cnxt, engine):
            engine.state = engines.DISMISSED
            leases.release(cnxt, leases.SUPERVISOR, engine.id)
            LOG.warning('Engine %(id)s on %(host)s is silent, and is taken '
                        'for dead', {'id': engine.id, 'host': engine.host})
