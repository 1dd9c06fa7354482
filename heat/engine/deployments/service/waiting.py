# SPDX-License-Identifier: Apache-2.0

"""A run that is out: it is served, limited, or given up on."""

from collections import abc
import datetime
from typing import Any

from heat.common import context
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import change as changes
from heat.engine.deployments import derive
from heat.engine.deployments import explain
from heat.engine.deployments import limits as run_limits
from heat.engine.deployments import publish
from heat.engine.deployments import run_urls
from heat.engine.deployments.service import records
from heat.engine.deployments.service import starting
from heat.engine.deployments import states
from heat.engine.deployments import unreachable
from heat.engine.recovery import downtime

State = states.State
Code = states.Code
Context = context.RequestContext
CANCELLED = 'Deployment cancelled.'
# How often to see whether a server is still busy with another script.
_LOOK_AGAIN = datetime.timedelta(seconds=10)


@changes.retried
def serve(cnxt: Context, server: db_servers.Server,
          poll: abc.Mapping[str, object],
          is_prompt: bool = True) -> dict[str, Any]:
    """Record a poll that brings news. Return the metadata to answer it.

    Unless it `is_prompt`, the agent may have given up on the answer.
    """
    row = server.row
    with changes.begin(cnxt, server) as change:
        has_served = False
        runs = db_runs.latest_on(cnxt, row.project_id, row.id)
        for run in runs:
            if (run.deadline and run.deadline <= change.now
                    and not run_limits.would_be_deferred(run)):
                _time_out(change, change.record(run.deployment_id))
            if run.served_at or publish.is_withdrawn(run):
                continue
            run.served_at, has_served = change.now, True
            if run.state == State.PUBLISHED:
                change.move(run, State.SERVED, by=changes.SERVER)
        if is_prompt:
            for run in filter(run_limits.counts_polls, runs):
                _count_serving(change, run)
        db_servers.update(cnxt, row, {
            **poll, 'last_poll_at': change.now, 'last_poll_served': has_served,
            # A poll that has to be counted comes here as if it had news.
            'has_news': any(map(run_limits.counts_polls, runs))})
        return dict(db_servers.metadata(cnxt, row))


def _count_serving(change: changes.Change, run: models.Run) -> None:
    run.times_served = (run.times_served or 0) + 1
    if run_limits.is_lost(run):
        found = change.record(run.deployment_id)
        # A result may be waiting in Swift or Zaqar. Its fetcher decides.
        if not _signal_is_fetched(found):
            _lose(change, found)


def _signal_is_fetched(found: db_runs.Record) -> bool:
    assert found.deployment
    return derive.input_values(found.deployment.config.config).get(
        'deploy_signal_transport') in ('TEMP_URL_SIGNAL', 'ZAQAR_SIGNAL')


@changes.retried
def lose(cnxt: Context, deployment_id: str) -> None:
    """End a run if its agent has moved on, and it has fail_if_lost."""
    with changes.begin(cnxt, records.server_of(cnxt, deployment_id)) as change:
        _lose(change, change.record(deployment_id))


def _lose(change: changes.Change, found: db_runs.Record) -> None:
    if found.deployment and found.latest and run_limits.is_lost(found.latest):
        cause = explain.Explainer(change.cnxt).diagnose(found)['message']
        change.end(found, State.LOST, Code.AGENT_MOVED_ON,
                   f'Deployment lost (fail_if_lost). {cause}')


@changes.retried
def republish(cnxt: Context, server: models.Server) -> None:
    found = db_servers.get(cnxt, server.project_id, server.id)
    with changes.begin(cnxt, found, pushes=False) as change:
        change.publish()


@changes.retried
def replace_signal_urls(cnxt: Context, server: models.Server,
                        base_url: str) -> None:
    """Give a server's unanswered runs new URLs, whatever their transports.

    Each keeps its config's ID, so the agent does not run it again.
    """
    with changes.begin(cnxt, db_servers.of_row(cnxt, server)) as change:
        for found in change.records([
                run.deployment_id for run
                in db_runs.latest_on(cnxt, server.project_id, server.id)
                if run.state in states.OPEN | states.UNANSWERED]):
            row, run = found.deployment, found.latest
            # A user's own config may be on other servers too.
            if row and run and (run.stack_id or run.is_standalone):
                row.config.config = run_urls.with_new_url(
                    row.config.config, base_url, row.id)
        change.publish()


@changes.retried
def cancel(cnxt: Context, deployment_id: str, code: Code, reason: str,
           by: str = changes.HEAT, state: State = State.CANCELLED,
           pushes: bool = True) -> None:
    """Stop waiting for a run. One that has just ended keeps its result."""
    with changes.begin(cnxt, records.server_of(cnxt, deployment_id),
                       pushes=pushes) as change:
        found = change.record(deployment_id)
        if found.deployment and found.latest and (
                found.latest.state in states.OPEN):
            change.end(found, state, code, reason, by)


@changes.retried
def time_out(cnxt: Context, deployment_id: str) -> None:
    """End a run if it is past a limit."""
    with changes.begin(cnxt, records.server_of(cnxt, deployment_id),
                       pushes=False) as change:
        _time_out(change, change.record(deployment_id))


def _time_out(change: changes.Change, found: db_runs.Record) -> None:
    run = found.latest
    if not (run and run.deadline and run.deadline <= change.now):
        return
    if found.deployment is None:
        change.move(run, State.CANCELLED, Code.DEPLOYMENT_DELETED)
        return
    if downtime.excuses(change.cnxt, run.started_at):
        return
    deadlines = run_limits.deadlines(run)
    if run_limits.would_be_deferred(run):
        if not unreachable.is_busy(change.cnxt, run, change.now):
            return _withdraw(change, found, run)
        deadlines.pop(Code.DELIVERY_TIMEOUT, None)
        if min(deadlines.values(), default=datetime.datetime.max) > change.now:
            run.deadline = min([change.now + _LOOK_AGAIN, *deadlines.values()])
            return
    code = min(deadlines, key=deadlines.__getitem__)
    limit = code.lower()
    cause = explain.Explainer(change.cnxt).diagnose(found)['message']
    change.end(
        found, State.TIMED_OUT, code,
        f'Deployment timed out ({limit}: {getattr(run, limit)} s). {cause}')


def _withdraw(change: changes.Change, found: db_runs.Record,
              run: models.Run) -> None:
    # The server never saw this UPDATE, so it is as the run before left it.
    before = run.action == 'UPDATE' and db_runs.attempt_before(change.cnxt,
                                                               run)
    if before and before.content:
        before.is_last_attempt, run.is_last_attempt = True, False
    change.end(found, State.CANCELLED, Code.UNREACHABLE,
               f'Deployment withdrawn: server {run.server_id} did not fetch '
               f'it in time.')


@changes.retried
def set_limits(cnxt: Context, deployment_id: str,
               limits: starting.Limits) -> None:
    """Change a run's limits. One that has already passed stands."""
    server = records.server_of(cnxt, deployment_id)
    starting.check_limits(server, limits)
    with changes.begin(cnxt, server) as change:
        found = change.record(deployment_id)
        _time_out(change, found)
        if run := found.latest:
            for name, value in limits.items():
                setattr(run, name, value)
            change.set_deadline(run)
            if server and run_limits.counts_polls(run):
                db_servers.update_for_polls(cnxt, server.row,
                                            {'has_news': True})
