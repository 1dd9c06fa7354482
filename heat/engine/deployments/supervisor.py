# SPDX-License-Identifier: Apache-2.0

"""Work that no request sets off, done by one engine at a time.

A paused engine can outlive its lease, so each duty is safe to do twice.
"""

from collections import abc
import datetime
import functools
import threading
import time

from oslo_config import cfg
from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import context
from heat.common import outages
from heat.db.deployments import leases
from heat.db.deployments import models
from heat.db.deployments import news
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import lanes
from heat.engine.deployments import publish
from heat.engine.deployments import service
from heat.engine.recovery import downtime
from heat.engine import stack as parser
from heat.objects import resource as resource_objects

cfg.CONF.import_opt('run_history_days', 'heat.common.config')

LOG = logging.getLogger(__name__)


LEASE = leases.SUPERVISOR
_LEASE_SECONDS, _RENEWAL_SECONDS = 12, 3
_PRUNING_SECONDS = 3600
_BATCH = 100
_TRY_AGAIN = datetime.timedelta(seconds=10)


class Supervisor:
    def __init__(self, engine_id: str,
                 duties: abc.Iterable[lanes.Job]) -> None:
        self._engine_id = engine_id
        self._duties = list(duties)
        self._lanes = lanes.Lanes(len(self._duties))
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=LEASE,
                                        daemon=True)
        self._has_lease = False
        self._renew_at = 0.0

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(_LEASE_SECONDS)

    def _run(self) -> None:
        while not self._stopping.wait(1):
            self.do_duties()
        if self._has_lease:
            leases.release(context.get_admin_context(), LEASE, self._engine_id)

    def do_duties(self) -> None:
        try:
            if self._holds_lease(context.get_admin_context()):
                for duty in self._duties:
                    self._lanes.start(repr(duty), duty)
        except Exception:
            LOG.exception('The supervisor will try again')

    def _holds_lease(self, cnxt: context.RequestContext) -> bool:
        if (now := time.monotonic()) >= self._renew_at:
            self._has_lease, self._renew_at = False, now + _RENEWAL_SECONDS
            self._has_lease = leases.hold(cnxt, LEASE, self._engine_id,
                                          _LEASE_SECONDS)
        return self._has_lease


def run_duties() -> list[lanes.Job]:
    return [Deadlines(), news.close_batch, PushRetrier(), Pruner()]


class Deadlines:
    """Ends the runs that are past a limit, each project's apart."""

    def __init__(self) -> None:
        self._projects = lanes.Lanes()

    def __call__(self, cnxt: context.RequestContext) -> None:
        overdue: dict[str, list[models.Run]] = {}
        for run in db_runs.overdue(cnxt, timeutils.utcnow(), _BATCH,
                                   downtime.excused_before(cnxt),
                                   self._projects.busy()):
            overdue.setdefault(run.project_id, []).append(run)
        for project_id, runs in overdue.items():
            self._projects.start(project_id,
                                 functools.partial(_time_out, runs))


def _time_out(runs: list[models.Run], cnxt: context.RequestContext) -> None:
    for run in runs:
        with outages.passed_over('the time limit of run %s', run.id):
            service.time_out(cnxt, run.deployment_id)
            continue
        # Left first in line, such runs would fill every batch.
        db_runs.postpone(cnxt, run, timeutils.utcnow() + _TRY_AGAIN)


class PushRetrier:
    """Pushes to each server apart, since Swift or Zaqar may hang."""

    def __init__(self) -> None:
        self._servers = lanes.Lanes()

    def __call__(self, cnxt: context.RequestContext) -> None:
        now = timeutils.utcnow()
        for server in db_servers.to_push(cnxt, now, _BATCH):
            db_servers.update(cnxt, server,
                              {'push_at': now + publish.PUSH_RETRY})
            self._servers.start(server.id, functools.partial(_push, server))


def _push(server: models.Server, cnxt: context.RequestContext) -> None:
    found = db_servers.get(cnxt, server.project_id, server.id)
    if found and db_servers.ZAQAR_QUEUE in found.data_keys:
        # Zaqar is found in a catalog, which takes a user's credentials.
        row = resource_objects.Resource.get_obj(cnxt, server.resource_id)
        cnxt = parser.Stack.load(cnxt, row.stack_id, load_template=False,
                                 use_stored_context=True).context
    publish.push(cnxt, server)


class Pruner:
    def __init__(self) -> None:
        self._next_at = 0.0

    def __call__(self, cnxt: context.RequestContext) -> None:
        if time.monotonic() < self._next_at:
            return
        age = datetime.timedelta(days=cfg.CONF.run_history_days)
        if db_runs.prune(cnxt, timeutils.utcnow() - age, 10 * _BATCH):
            return  # there may be more
        self._next_at = time.monotonic() + _PRUNING_SECONDS
        remove_orphans(cnxt)


def remove_orphans(cnxt: context.RequestContext) -> None:
    """Let go of what was deleted without us, as by a purge or older Heat."""
    for deployment_id in db_runs.orphans(cnxt):
        with outages.passed_over('deployment %s', deployment_id):
            service.delete(cnxt, deployment_id, with_resource=True)
    for server in db_servers.orphans(cnxt):
        with outages.passed_over('server %r', server.id):
            service.delete_server(cnxt, server)
