# SPDX-License-Identifier: Apache-2.0

"""What the supervisor does for runs: limits, pushes, notices, pruning."""

import datetime
import functools
import time

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.common import outages
from heat.db.software import models
from heat.db.software import run_parts
from heat.db.software import runs as db_runs
from heat.db.software import server_changes as db_changes
from heat.db.software import servers as db_servers
from heat.engine.convergence import downtime
from heat.engine.convergence import supervisor
from heat.engine.software import notifications
from heat.engine.software import publishing
from heat.engine.software import reachability
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import timeouts
from heat.engine import stack as parser
from heat.objects import resource as resource_objects

cfg.CONF.import_opt('run_history_days', 'heat.common.config')

_BATCH = 100
_TRY_AGAIN = datetime.timedelta(seconds=10)


def jobs() -> list[supervisor.Job]:
    return [supervisor.Job(Deadlines(), only_if=db_runs.ANY_OVERDUE),
            supervisor.Job(db_changes.close_batch,
                           only_if=db_changes.ANY_UNNUMBERED),
            supervisor.Job(PushRetrier(), only_if=db_servers.ANY_TO_PUSH),
            supervisor.Job(notice_silences,
                           min(15, cfg.CONF.server_silent_after / 3)),
            supervisor.Job(prune, 3600)]


class Deadlines:
    """Ends the runs that are past a limit, each project's apart."""

    def __init__(self) -> None:
        self._projects = supervisor.Lanes()

    def __call__(self, cnxt: context.RequestContext) -> None:
        overdue: dict[str, list[models.Run]] = {}
        for run in db_runs.overdue(cnxt, timeutils.utcnow(), _BATCH,
                                   downtime.excused_before(cnxt),
                                   self._projects.busy()):
            overdue.setdefault(run.project_id, []).append(run)
        for project_id, late in overdue.items():
            self._projects.start(project_id,
                                 functools.partial(_time_out, late))


def _time_out(late: list[models.Run], cnxt: context.RequestContext) -> None:
    for run in late:
        with outages.passed_over('the time limit of run %s', run.id):
            timeouts.time_out(cnxt, run.deployment_id)
            continue
        # Left first in line, such runs would fill every batch.
        db_runs.postpone(cnxt, run, timeutils.utcnow() + _TRY_AGAIN)


class PushRetrier:
    """Pushes to each server apart, since Swift or Zaqar may hang."""

    def __init__(self) -> None:
        self._servers = supervisor.Lanes()

    def __call__(self, cnxt: context.RequestContext) -> None:
        now = timeutils.utcnow()
        for server in db_servers.to_push(cnxt, now, _BATCH):
            db_servers.update(cnxt, server,
                              {'push_at': now + publishing.PUSH_RETRY})
            self._servers.start(server.id, functools.partial(_push, server))


def _push(server: models.Server, cnxt: context.RequestContext) -> None:
    found = db_servers.get(cnxt, server.project_id, server.id)
    if found and db_servers.ZAQAR_QUEUE in found.data_keys:
        # Zaqar is found in a catalog, which takes a user's credentials.
        row = resource_objects.Resource.get_obj(cnxt, server.resource_id)
        cnxt = parser.Stack.load(cnxt, row.stack_id, load_template=False,
                                 use_stored_context=True).context
    if publishing.push(cnxt, server):
        return
    sizes = {run.deployment_id: len(str(config.config)) for config, run
             in db_runs.configs_for(cnxt, server.project_id, server.id)
             if run and run.state in states.OPEN}
    if sizes:
        largest = max(sizes, key=sizes.__getitem__)
        runs.cancel(cnxt, largest, states.Code.REFUSED, (
            f'{runs.CANCELLED} Zaqar refused the metadata of server '
            f'{server.id}. It takes at most its max_messages_post_size, which '
            f'is 256 KiB by default.'), pushes=False)


def notice_silences(cnxt: context.RequestContext) -> None:
    """Tell of each server that has fallen silent, or has polled again."""
    lately = timeutils.utcnow() - datetime.timedelta(
        seconds=cfg.CONF.server_silent_after)
    after = ''
    while servers := db_servers.silent_or_back(cnxt, lately, after,
                                               10 * _BATCH):
        after = servers[-1].id
        for project_id in {server.project_id for server in servers}:
            _notice(cnxt, project_id, [server for server in servers
                                       if server.project_id == project_id])


def _notice(cnxt: context.RequestContext, project_id: str,
            servers: list[models.Server]) -> None:
    verdicts = reachability.judge_all(cnxt, project_id,
                                      [server.id for server in servers])
    for server in servers:
        is_silent = (verdicts[server.id].reachability
                     is reachability.Reachability.SILENT)
        if is_silent != bool(server.silent_since) and db_servers.update(
                cnxt, server,
                {'silent_since': server.last_poll_at if is_silent else None},
                silent_since=server.silent_since):
            notifications.server_changed(server, is_silent)


def prune(cnxt: context.RequestContext) -> None:
    age = datetime.timedelta(days=cfg.CONF.run_history_days)
    while db_runs.prune(cnxt, timeutils.utcnow() - age, 10 * _BATCH):
        time.sleep(1)  # there may be very many
    while run_parts.prune(cnxt, timeutils.utcnow(), 10 * _BATCH):
        time.sleep(1)
    remove_orphans(cnxt)


def remove_orphans(cnxt: context.RequestContext) -> None:
    """Let go of what was deleted without us, as by a purge or older Heat."""
    for deployment_id in db_runs.orphans(cnxt):
        with outages.passed_over('deployment %s', deployment_id):
            runs.delete(cnxt, deployment_id, with_resource=True)
    for server in db_servers.orphans(cnxt):
        with outages.passed_over('server %r', server.id):
            runs.delete_server(cnxt, server)
