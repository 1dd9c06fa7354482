# SPDX-License-Identifier: Apache-2.0

"""Telling when a deployment with on_unreachable: defer stops waiting."""

import datetime

from heat.common import context
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import states
from heat.engine.guests import reachability

Reachability = reachability.Reachability


def is_away(cnxt: context.RequestContext, project_id: str, server_id: str,
            record: db_runs.Record) -> bool:
    """Tell whether there is no point in publishing a run to a server."""
    found = reachability.judge_all(cnxt, project_id, [server_id])[server_id]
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
    # It polls only some time after that script has ended.
    lately = now - datetime.timedelta(seconds=run.delivery_timeout or 0)
    return any(
        other.state in states.OPEN
        or other.ended_by == 'server' and (other.ended_at or now) > lately
        for other in db_runs.served_by_last_poll(cnxt, run.project_id,
                                                 [run.server_id]))
