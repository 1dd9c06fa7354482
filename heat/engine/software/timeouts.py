# SPDX-License-Identifier: Apache-2.0

"""Ending the runs that are past a time limit, or that their agent has lost."""

from collections import abc
import datetime

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.software import models
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.convergence import downtime
from heat.engine.software import explain
from heat.engine.software import reachability
from heat.engine.software.rules import derive
from heat.engine.software.rules import limits
from heat.engine.software.rules import states
from heat.engine.software import transactions

Context = context.RequestContext
State = states.State
Code = states.Code
Limits = abc.Mapping[str, int | None]

# How often to see whether a server is still busy with another script.
_LOOK_AGAIN = datetime.timedelta(seconds=10)


def check_limits(server: db_servers.Server | None, given: Limits) -> None:
    for name in limits.NEED_POLLS:
        if given.get(name) and server and server.is_pushed:
            raise exception.Invalid(reason=_(
                '"%(name)s" needs a server that polls Heat, and %(server)s '
                'fetches from Swift or Zaqar.')
                % {'name': name, 'server': server.row.id})


@transactions.retried
def set_limits(cnxt: Context, deployment_id: str, given: Limits) -> None:
    """Change a run's limits. One that has already passed stands."""
    server = transactions.server_of(cnxt, deployment_id)
    check_limits(server, given)
    with transactions.begin(cnxt, server) as change:
        found = change.record(deployment_id)
        time_out_in(change, found)
        if run := found.latest:
            for name, value in given.items():
                setattr(run, name, value)
            change.set_deadline(run)
            if server and limits.counts_polls(run):
                db_servers.update_for_polls(cnxt, server.row,
                                            {'has_news': True})


@transactions.retried
def time_out(cnxt: Context, deployment_id: str) -> None:
    """End a run if it is past a limit."""
    server = transactions.server_of(cnxt, deployment_id)
    with transactions.begin(cnxt, server, pushes=False) as change:
        time_out_in(change, change.record(deployment_id))


def time_out_in(change: transactions.Change, found: db_runs.Record) -> None:
    run = found.latest
    if not (run and run.deadline and run.deadline <= change.now):
        return
    if found.deployment is None:
        change.move(run, State.CANCELLED, Code.DEPLOYMENT_DELETED)
        return
    if downtime.excuses(change.cnxt, run.started_at):
        return
    deadlines = limits.deadlines(run)
    if limits.would_be_deferred(run):
        if not reachability.is_busy(change.cnxt, run, change.now):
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


def _withdraw(change: transactions.Change, found: db_runs.Record,
              run: models.Run) -> None:
    # The server never saw this UPDATE, so it is as the run before left it.
    before = run.action == 'UPDATE' and db_runs.attempt_before(change.cnxt,
                                                               run)
    # But a rerun is owed although nothing has changed.
    if before and before.content and run.transitions[0]['code'] != Code.RERUN:
        before.is_last_attempt, run.is_last_attempt = True, False
    change.end(found, State.CANCELLED, Code.UNREACHABLE,
               f'Deployment withdrawn: server {run.server_id} did not fetch '
               f'it in time.')


def count_serving(change: transactions.Change, run: models.Run) -> None:
    run.times_served = (run.times_served or 0) + 1
    if limits.is_lost(run):
        found = change.record(run.deployment_id)
        # A result may be waiting in Swift or Zaqar. Its fetcher decides.
        if not _signal_is_fetched(found):
            _lose(change, found)


def _signal_is_fetched(found: db_runs.Record) -> bool:
    assert found.deployment
    return derive.input_values(found.deployment.config.config).get(
        'deploy_signal_transport') in ('TEMP_URL_SIGNAL', 'ZAQAR_SIGNAL')


@transactions.retried
def lose(cnxt: Context, deployment_id: str) -> None:
    """End a run if its agent has moved on, and it has fail_if_lost."""
    server = transactions.server_of(cnxt, deployment_id)
    with transactions.begin(cnxt, server) as change:
        _lose(change, change.record(deployment_id))


def _lose(change: transactions.Change, found: db_runs.Record) -> None:
    if found.deployment and found.latest and limits.is_lost(found.latest):
        cause = explain.Explainer(change.cnxt).diagnose(found)['message']
        change.end(found, State.LOST, Code.AGENT_MOVED_ON,
                   f'Deployment lost (fail_if_lost). {cause}')
