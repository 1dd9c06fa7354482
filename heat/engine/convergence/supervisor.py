# SPDX-License-Identifier: Apache-2.0

"""Work that no request sets off, done by one engine at a time.

A paused engine can outlive its lease, so each job is safe to do twice.
"""

from collections import abc
from concurrent import futures
import dataclasses
import functools
import threading

import futurist
from futurist import periodics
from oslo_log import log as logging
from oslo_utils import timeutils
import sqlalchemy

from heat.common import context
from heat.common import outages
from heat.db import api as db_api
from heat.db.software import leases

LOG = logging.getLogger(__name__)

Work = abc.Callable[[context.RequestContext], None]

_LEASE_SECONDS, _RENEWAL_SECONDS = 12, 3


@dataclasses.dataclass(frozen=True)
class Job:
    work: Work
    seconds: float = 1
    # A job that has this is due in each second that it holds. One statement
    # asks about them all, so an idle cloud costs next to nothing.
    only_if: sqlalchemy.ColumnElement[bool] | None = None


def _try(work: Work, what: object) -> None:
    try:
        work(context.get_admin_context())
    except Exception as error:
        LOG.warning('The work for %(what)s will be tried again: %(error)s',
                    {'what': what, 'error': error},
                    exc_info=not outages.caused(error))


def repeat(*jobs: Job) -> periodics.PeriodicWorker:
    """Do each job now and then at its interval, on a thread of its own."""
    worker = periodics.PeriodicWorker(
        [(periodics.periodic(job.seconds, run_immediately=True)(
            functools.partial(_try, job.work, job.work)), (), {})
         for job in jobs],
        executor_factory=lambda: futurist.ThreadPoolExecutor(len(jobs)))
    threading.Thread(target=worker.start, daemon=True).start()
    return worker


class Lanes:
    """Runs one job at a time in each lane, such as a project's."""

    def __init__(self, at_once: int = 8) -> None:
        self._pool = futures.ThreadPoolExecutor(at_once)
        self._jobs: dict[str, futures.Future[None]] = {}

    def busy(self) -> set[str]:
        self._jobs = {lane: job for lane, job in self._jobs.items()
                      if not job.done()}
        return set(self._jobs)

    def start(self, lane: str, work: Work) -> None:
        """Start a job, unless the lane's last one is still under way."""
        if lane not in self.busy():
            self._jobs[lane] = self._pool.submit(_try, work, lane)


class Supervisor:
    def __init__(self, engine_id: str, jobs: abc.Collection[Job]) -> None:
        self._engine_id = engine_id
        self._timed = [job for job in jobs if job.only_if is None]
        self._filtered = [job for job in jobs if job.only_if is not None]
        self._which_are_due = sqlalchemy.select(*(
            job.only_if for job in jobs if job.only_if is not None))
        self._lanes = Lanes(len(jobs))
        self._renewing: periodics.PeriodicWorker | None = None
        self._working: periodics.PeriodicWorker | None = None
        self._is_stopping = False

    def start(self) -> None:
        self._renewing = repeat(Job(self.renew, _RENEWAL_SECONDS))

    def stop(self) -> None:
        self._is_stopping = True
        if self._renewing:
            self._renewing.stop()
            self._renewing.wait(_LEASE_SECONDS)
        if self._working:
            self._stop_working()
            _try(lambda cnxt: leases.release(cnxt, leases.SUPERVISOR,
                                             self._engine_id), 'the lease')

    def renew(self, cnxt: context.RequestContext) -> None:
        has_lease = False
        try:
            has_lease = not self._is_stopping and leases.hold(
                cnxt, leases.SUPERVISOR, self._engine_id, _LEASE_SECONDS)
        finally:
            if not (has_lease or self._is_stopping):
                self._stop_working()
        if has_lease and not self._working:
            self._working = repeat(Job(self.start_due_jobs), *self._timed)

    def _stop_working(self) -> None:
        if self._working:
            self._working.stop()
            self._working = None

    def start_due_jobs(self, cnxt: context.RequestContext) -> None:
        with db_api.context_manager.reader.using(cnxt) as session:
            due = session.execute(self._which_are_due,
                                  {'now': timeutils.utcnow()}).one()
        for job, is_due in zip(self._filtered, due):
            if is_due:
                self._lanes.start(repr(job.work), job.work)
