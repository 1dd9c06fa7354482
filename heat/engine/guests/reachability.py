# SPDX-License-Identifier: Apache-2.0

"""Whether a server is there, judged by when Heat last heard from it."""

from collections import abc
import dataclasses
import datetime
import enum

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import states
from heat.engine.recovery import downtime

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


@dataclasses.dataclass(frozen=True)
class Verdict:
    reachability: Reachability
    # A new run would not be fetched soon. A BUSY server is absent too, if its
    # script has outlasted its run and it would otherwise be SILENT.
    is_absent: bool = False


def judge(is_polled: bool, has_polled: bool, is_quiet: bool,
          unanswered_states: abc.Collection[str]) -> Verdict:
    """Judge a server, given the runs that its last poll brought it."""
    if not is_polled:
        return Verdict(Reachability.UNKNOWN)
    if not has_polled:
        return Verdict(Reachability.NEVER_POLLED, True)
    if unanswered_states:
        return Verdict(Reachability.BUSY,
                       is_quiet and states.OPEN.isdisjoint(unanswered_states))
    return Verdict(Reachability.SILENT if is_quiet else Reachability.ONLINE,
                   is_quiet)


def judge_all(cnxt: context.RequestContext, project_id: str,
              server_ids: abc.Collection[str]) -> dict[str, Verdict]:
    """Judge any number of servers, in three queries."""
    servers = db_servers.get_all(cnxt, project_id, server_ids)
    unanswered: dict[str, list[str]] = {}
    heard_at: dict[str, datetime.datetime | None] = {
        server.row.id: server.row.last_poll_at for server in servers}
    for run in db_runs.served_by_last_poll(cnxt, project_id, server_ids):
        if run.ended_by == 'server':
            # After a long script, the signal comes before the next poll.
            heard_at[run.server_id] = max(
                run.ended_at, heard_at.get(run.server_id) or run.ended_at)
        elif run.code != states.Code.NO_SIGNAL:
            unanswered.setdefault(run.server_id, []).append(run.state)

    now, outages = timeutils.utcnow(), downtime.outages(cnxt)
    limit = cfg.CONF.server_silent_after
    limit += recording_interval(limit)

    def is_quiet(since: datetime.datetime | None) -> bool:
        return bool(since and (now - since).total_seconds() > limit
                    and not any(outage.excuses_silence(since, now, limit)
                                for outage in outages))

    found = dict.fromkeys(server_ids, Verdict(Reachability.UNKNOWN))
    for server in servers:
        moment = heard_at[server.row.id]
        found[server.row.id] = judge(
            server.is_polled, moment is not None, is_quiet(moment),
            unanswered.get(server.row.id, ()))
    return found


def absent(cnxt: context.RequestContext, project_id: str,
           server_ids: abc.Collection[str]) -> set[str]:
    return {server_id for server_id, verdict
            in judge_all(cnxt, project_id, server_ids).items()
            if verdict.is_absent}
