# SPDX-License-Identifier: Apache-2.0

"""This engine's signs of life, and its exit if it has been taken for dead."""

from collections import abc
import os
import threading
import time

from oslo_config import cfg
from oslo_log import log as logging
import sqlalchemy

from heat.common import context
from heat.common import service_utils
from heat.db import api as db_api
from heat.db import engines
from heat.engine.recovery import downtime
from heat.engine.recovery import roster
from heat.engine import scheduler
from heat.engine.waiting import parking
from heat.engine.waiting import watches
from heat.engine.waiting import workload

cfg.CONF.import_group('recovery', 'heat.common.config')

LOG = logging.getLogger(__name__)

_running: 'Heartbeat | None' = None


def recoverable_engine() -> str | None:
    """Return this engine's ID, if others would take over its work."""
    is_on = cfg.CONF.convergence_engine and cfg.CONF.recovery.max_attempts
    return _running.engine_id if _running and is_on else None


class Heartbeat:
    def __init__(self, engine_id: str, host: str) -> None:
        self.engine_id = engine_id
        self.roster = roster.Roster()
        self._host = host
        self._stopped = threading.Event()
        self._beat_at = time.monotonic()
        self._last_trouble: object = None

    def start(self) -> None:
        global _running
        if not scheduler.ENABLE_SLEEP:  # in unit tests
            return
        engines.add(context.get_admin_context(), self.engine_id, self._host)
        sqlalchemy.event.listen(db_api.get_engine(), 'commit', self._fence)
        _running = self
        # They have a thread each, because a call waits for a missing broker.
        for job in (self._beat, self._probe, self._watch_others):
            threading.Thread(target=self._repeat, args=(job,),
                             daemon=True).start()

    def begin_leaving(self) -> None:
        if recoverable_engine():
            parking.begin_leaving()

    def stop(self) -> None:
        """Leave all unfinished work to others. The process must then exit."""
        if _running is not self:
            return
        # What is cut short is resumed too, but not as soon.
        workload.wait_for_quiet(3)
        self._stopped.set()
        engines.stop(context.get_admin_context(), self.engine_id)
        self._beat_at = float('-inf')

    def _repeat(self, job: abc.Callable[[], None]) -> None:
        while not self._stopped.is_set():
            try:
                job()
            except Exception as error:
                LOG.warning('Engine %(id)s could not report: %(error)s',
                            {'id': self.engine_id, 'error': error})
            self._stopped.wait(downtime.report_interval())

    def _beat(self) -> None:
        began = time.monotonic()
        with db_api.get_engine().begin() as connection:
            self._beat_on(connection)
        self._beat_at = began

    def _beat_on(self, connection: sqlalchemy.Connection) -> None:
        if engines.beat(connection, self.engine_id):
            return
        if self._stopped.is_set():
            threading.Event().wait()  # until the process has exited
        LOG.critical('Engine %s was silent for so long that its work has '
                     'gone to others. Exiting.', self.engine_id)
        os._exit(1)

    def _fence(self, connection: sqlalchemy.Connection) -> None:
        """Let no thread commit anything once others have its work.

        That cannot be so soon after a beat. Later, a beat in the same
        transaction either prevents it or finds it out.
        """
        if (time.monotonic() - self._beat_at
                > cfg.CONF.recovery.engine_timeout / 2):
            self._beat_on(connection)

    def _watch_others(self) -> None:
        if recoverable_engine():
            self.roster.refresh(context.get_admin_context())

    def _probe(self) -> None:
        """Note that a server's request could get through to the database."""
        cnxt = context.get_admin_context()
        if not service_utils.engine_alive(cnxt, self.engine_id):
            return
        times = engines.latest_times(cnxt)
        engines.set_reachable(cnxt, self.engine_id,
                              after_downtime=downtime.is_down(times))
        trouble = times.back_at, times.dismissed_at
        if trouble != self._last_trouble:
            self._last_trouble = trouble
            watches.notify_all()  # it may have swallowed their wake-ups
