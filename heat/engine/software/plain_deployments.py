# SPDX-License-Identifier: Apache-2.0

"""Deployments whose fields their users set, as in stock Heat."""

from collections import abc
from typing import Any

from heat.common import context
from heat.db import api as db_api
from heat.db.software import models
from heat.db.software import run_parts
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.software import audit
from heat.engine.software import explain
from heat.engine.software import holds
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import transactions

State = states.State
Code = states.Code
Context = context.RequestContext


def asks_to_cancel(status: str | None, reason: object) -> bool:
    """Recognise the request that cancels a run, unless it has a result."""
    return status == 'FAILED' and str(reason).startswith(runs.CANCELLED)


@transactions.retried
def create_plain(cnxt: Context, values: dict[str, Any]) -> None:
    """Store a deployment just as it is given, and publish its config."""
    target = runs.Target(values['tenant'], values['id'],
                         values['server_id'])
    server = db_servers.find(cnxt, target.project_id, target.server_id)
    with transactions.begin(cnxt, server) as change:
        holds.refuse_if_held(cnxt, target.project_id, target.server_id)
        if db_runs.record(cnxt, target.deployment_id).deployment:
            return  # the answer to the first commit was lost
        found = db_runs.Record(db_api.software_deployment_create(cnxt, values))
        run = runs.new_run(target, values['action'], server)
        runs.make_latest(change, found, run, values['config_id'],
                         is_attempt=False)
        _audit(change, run, values.get('input_values'))
        _follow_status(change, found, values)
        change.publish(may_grow=False)


@transactions.retried
def update_plain(cnxt: Context, deployment_id: str,
                 values: dict[str, Any]) -> None:
    """Set a deployment's fields, and record the run that this amounts to."""
    server = transactions.server_of(cnxt, deployment_id)
    with transactions.begin(cnxt, server) as change:
        found = change.record(deployment_id)
        last, row = found.latest, found.deployment
        if not (last and row):
            raise explain.not_found(deployment_id)
        values = {'status': row.status, **values}
        config_id = values.get('config_id', row.config_id)
        is_switched = config_id != row.config_id
        status = states.usual_status(values['status'])
        if is_switched or (last.state in states.FINAL
                           and status != states.status_of(last.state)):
            if is_switched or status == 'IN_PROGRESS':
                holds.refuse_if_held(cnxt, last.project_id, row.server_id)
            run = runs.new_run(runs.Target.of_run(last),
                               values.get('action', row.action), server)
            run.is_standalone = last.is_standalone
            # Passing a run that had failed leaves its resource nothing owed.
            amends = (last.is_last_attempt and not is_switched
                      and last.state != State.SUCCEEDED)
            if amends:
                run.content, run.definition = last.content, last.definition
            runs.make_latest(change, found, run, config_id, amends)
            _audit(change, run, values.get('input_values', row.input_values))
        _follow_status(change, found, values)
        change.session.flush()
        db_api.software_deployment_update(cnxt, deployment_id, values)
        if 'config_id' in values or found.latest is not last:
            change.publish(may_grow=not is_switched)


def _audit(change: transactions.Change, run: models.Run,
           given: object) -> None:
    if config := change.session.get(db_runs.Config, run.config_id):
        run_parts.store(change.cnxt, audit.parts(run, config.config, given),
                        change.now)


def _follow_status(change: transactions.Change, found: db_runs.Record,
                   values: abc.Mapping[str, Any]) -> None:
    """End an open run if its deployment is being given a final status."""
    outputs = values.get('output_values')
    state = {'COMPLETE': State.SUCCEEDED,
             'FAILED': State.FAILED if outputs else State.CANCELLED}.get(
                 values['status'])
    if state and found.latest and found.latest.state in states.OPEN:
        updated_at = found.deployment and found.deployment.updated_at
        change.end(found, state, Code.SET_BY_USER, values.get('status_reason'),
                   explain.caller(change.cnxt), outputs)
        assert found.deployment
        found.deployment.updated_at = updated_at
