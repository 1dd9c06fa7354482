# SPDX-License-Identifier: Apache-2.0

"""Whether a server is there, judged by when Heat last heard from it."""

from collections import abc
import datetime
import enum

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import states

cfg.CONF.import_opt('server_silent_after', 'heat.common.config')


class Reachability(enum.StrEnum):
    ONLINE = 'ONLINE'
    # The agent does not poll while a script runs.
    BUSY = 'BUSY'
    SILENT = 'SILENT'
    NEVER_POLLED = 'NEVER_POLLED'
    # Heat would not see its polls, or does not know the server.
    UNKNOWN = 'UNKNOWN'


def recording_interval(silent_after: float) -> float:
    """Return how often a poll that brings no news is written down."""
    return min(60, silent_after / 3)


def judge(is_polled: bool, seconds_unheard: float | None, is_running: bool,
          silent_after: float) -> Reachability:
    if not is_polled:
        return Reachability.UNKNOWN
    if seconds_unheard is None:
        return Reachability.NEVER_POLLED
    if is_running:
        return Reachability.BUSY
    if seconds_unheard > silent_after + recording_interval(silent_after):
        return Reachability.SILENT
    return Reachability.ONLINE


def judge_all(cnxt: context.RequestContext, project_id: str,
              server_ids: abc.Collection[str]) -> dict[str, Reachability]:
    """Judge any number of servers, in two queries."""
    servers = db_servers.get_all(cnxt, project_id, server_ids)
    running: set[str] = set()
    heard_at: dict[str, datetime.datetime | None] = {
        server.row.id: server.row.last_poll_at for server in servers}
    for run in db_runs.served_by_last_poll(cnxt, project_id, server_ids):
        if run.state in states.OPEN:
            running.add(run.server_id)
        elif run.ended_by == 'server':
            # After a long script, the signal comes before the next poll.
            heard_at[run.server_id] = max(
                run.ended_at, heard_at.get(run.server_id) or run.ended_at)
    found = dict.fromkeys(server_ids, Reachability.UNKNOWN)
    now = timeutils.utcnow()
    for server in servers:
        moment = heard_at[server.row.id]
        found[server.row.id] = judge(
            server.is_polled,
            (now - moment).total_seconds() if moment else None,
            server.row.id in running, cfg.CONF.server_silent_after)
    return found
