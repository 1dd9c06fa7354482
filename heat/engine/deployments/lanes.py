# SPDX-License-Identifier: Apache-2.0

"""Background work in which one slow job holds up only its own kind."""

from collections import abc
from concurrent import futures

from oslo_log import log as logging

from heat.common import context
from heat.common import outages

LOG = logging.getLogger(__name__)

Job = abc.Callable[[context.RequestContext], None]


class Lanes:
    """Runs one job at a time in each lane, such as a project's."""

    def __init__(self, at_once: int = 8) -> None:
        self._pool = futures.ThreadPoolExecutor(at_once)
        self._jobs: dict[str, futures.Future[None]] = {}

    def busy(self) -> set[str]:
        self._jobs = {lane: job for lane, job in self._jobs.items()
                      if not job.done()}
        return set(self._jobs)

    def start(self, lane: str, job: Job) -> None:
        """Start a job, unless the lane's last one is still under way."""
        if lane not in self.busy():
            self._jobs[lane] = self._pool.submit(_do, lane, job)


def _do(lane: str, job: Job) -> None:
    try:
        job(context.get_admin_context())
    except Exception as error:
        LOG.warning('The work for %(lane)s will be tried again: %(error)s',
                    {'lane': lane, 'error': error},
                    exc_info=not outages.caused(error))
