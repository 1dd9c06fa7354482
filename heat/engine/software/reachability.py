# SPDX-License-Identifier: Apache-2.0

"""Whether a server is there, judged by when Heat last heard from it."""

from collections import abc
import dataclasses
import datetime
import enum

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.db.software import models
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.convergence import downtime
from heat.engine.software.rules import states

cfg.CONF.import_opt('server_silent_after', 'heat.common.config')


class Reachability(enum.StrEnum):
    ONLINE = 'ONLINE'
    # It is running a script, during which a stock agent does not poll.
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
          unanswered_states: abc.Collection[str],
          says_it_is_busy: bool = False) -> Verdict:
    """Judge a server, given the runs that its last poll brought it."""
    if not is_polled:
        return Verdict(Reachability.UNKNOWN)
    if not has_polled:
        return Verdict(Reachability.NEVER_POLLED, True)
    if says_it_is_busy and not is_quiet:
        return Verdict(Reachability.BUSY)
    if unanswered_states:
        return Verdict(Reachability.BUSY,
                       is_quiet and states.OPEN.isdisjoint(unanswered_states))
    return Verdict(Reachability.SILENT if is_quiet else Reachability.ONLINE,
                   is_quiet)


def judge_all(cnxt: context.RequestContext, project_id: str,
              server_ids: abc.Collection[str]) -> dict[str, Verdict]:
    """Judge any number of servers, in a few queries."""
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

    with_agent = [server.row.id for server in servers if server.row.agent_key]
    busy = {run.server_id for run in db_runs.being_run_on(
        cnxt, project_id, with_agent)} if with_agent else ()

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
            unanswered.get(server.row.id, ()), server.row.id in busy)
    return found


def absent(cnxt: context.RequestContext, project_id: str,
           server_ids: abc.Collection[str]) -> set[str]:
    return {server_id for server_id, verdict
            in judge_all(cnxt, project_id, server_ids).items()
            if verdict.is_absent}


def is_away(cnxt: context.RequestContext, project_id: str, server_id: str,
            record: db_runs.Record) -> bool:
    """Tell whether there is no point in publishing a run to a server."""
    found = judge_all(cnxt, project_id, [server_id])[server_id]
    if found.reachability is Reachability.UNKNOWN:
        return False  # it is not away, but has no route at all
    # One that has never polled may be booting.
    if found.is_absent and found.reachability is not Reachability.NEVER_POLLED:
        return True
    # One that has just missed a run is away until it polls again.
    missed = [run.started_at for run in record.runs
              if run.code == states.Code.UNREACHABLE]
    if not missed:
        return False
    server = db_servers.get(cnxt, project_id, server_id)
    polled_at = server.row.last_poll_at if server else None
    return polled_at is None or polled_at < max(missed)


def is_busy(cnxt: context.RequestContext, run: models.Run,
            now: datetime.datetime) -> bool:
    """Tell whether another script excuses a server for not fetching a run."""
    if db_runs.being_run_on(cnxt, run.project_id, [run.server_id]):
        return not absent(cnxt, run.project_id, [run.server_id])
    # A stock agent polls only some time after that script has ended.
    lately = now - datetime.timedelta(seconds=run.delivery_timeout or 0)
    return any(
        other.state in states.OPEN
        or other.ended_by == 'server' and (other.ended_at or now) > lately
        for other in db_runs.served_by_last_poll(cnxt, run.project_id,
                                                 [run.server_id]))
