# SPDX-License-Identifier: Apache-2.0

"""Which engines have gone.

Every engine keeps watch, since the one that dies may be the supervisor.
"""

from collections import abc
from concurrent import futures
import functools
import threading
import time

from oslo_config import cfg
from oslo_log import log as logging

from heat.common import context
from heat.common.i18n import _
from heat.common import service_utils
from heat.db.deployments import leases
from heat.db.deployments import models
from heat.db import engines
from heat.engine.recovery import claims

LOG = logging.getLogger(__name__)

# An engine that answers but cannot reach the database gets this many timeouts.
_TIMEOUTS_IF_ANSWERING = 4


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
        # Engines of an older Heat have no row, and can only be asked.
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
        beats = {**dict.fromkeys(list(self._strangers), 0), **{
            engine.id: engine.beats for engine in self._engines.values()
            if engine.state == engines.RUNNING}}
        silent = {sign[0]: seconds for sign in beats.items() if
                  (seconds := self._silence.seen_for(sign)) > self._timeout}
        with futures.ThreadPoolExecutor(len(silent) or 1) as pool:
            answers = pool.map(
                functools.partial(service_utils.engine_alive, cnxt), silent)
        for (engine_id, seconds), answered in zip(silent.items(), answers):
            if engine_id in self._strangers:
                self._strangers.discard(engine_id)
                if not answered:
                    self._gone_strangers.add(engine_id)
            elif (not answered
                  or seconds > self._timeout * _TIMEOUTS_IF_ANSWERING):
                self._dismiss(cnxt, self._engines[engine_id])

    def _dismiss(self, cnxt: context.RequestContext,
                 engine: models.Engine) -> None:
        if engines.dismiss(cnxt, engine):
            engine.state = engines.DISMISSED
            leases.release(cnxt, leases.SUPERVISOR, engine.id)
            LOG.warning('Engine %(id)s on %(host)s is silent, and is taken '
                        'for dead', {'id': engine.id, 'host': engine.host})
