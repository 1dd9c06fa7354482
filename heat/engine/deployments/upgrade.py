# SPDX-License-Identifier: Apache-2.0

"""Reading what an older Heat stored. No other module knows of it.

Stock Heat has only a deployment's row. Release signals.1 also kept notes, as
JSON: a run's limits in its config ("runs"), what a resource owes and a
server's polls in their resource data, and how a run ended in the words of its
reason.
"""

import datetime
import json
from typing import Any
import uuid

from heat.common import context
from heat.common import timeutils
from heat.db.deployments import models
from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import derive
from heat.engine.deployments import plan
from heat.engine.deployments import states

State = states.State
Code = states.Code

DEBT = 'owed_run'
_POLLS = 'polls'
_CANCELLED, _TIMED_OUT = 'Deployment cancelled.', 'Deployment timed out'


def asks_to_cancel(status: str | None, reason: object) -> bool:
    """Recognise the request that cancels a run, unless it has a result."""
    return status == 'FAILED' and str(reason).startswith(_CANCELLED)


def usual_status(status: str | None) -> str:
    """A user can store any status. Only two of them end a run."""
    return status if status in ('COMPLETE', 'FAILED') else 'IN_PROGRESS'


def agrees(record: db_runs.Record) -> bool:
    """Tell whether a deployment's row is as our own last write left it."""
    row, run = record.deployment, record.latest
    return row is None or bool(
        run and run.config_id == row.config_id
        and states.status_of(run.state) == usual_status(row.status))


def run_of(cnxt: context.RequestContext,
           row: db_runs.Deployment) -> models.Run:
    """Make the run that a deployment's row describes."""
    body = row.config.config
    inputs = derive.input_values(body)
    notes = body.get('runs', {}).get(row.id, {})
    state, code = _ending(row, inputs)
    started_at = max(row.created_at, row.config.created_at)
    ended_at = None if code is None else row.updated_at or started_at
    run = models.Run(
        # Engines that start together make the same ID, so only one stores it.
        id=str(uuid.uuid5(uuid.NAMESPACE_OID, repr(
            (row.id, row.config_id, row.status, row.updated_at)))),
        project_id=row.tenant, deployment_id=row.id, config_id=row.config_id,
        server_id=row.server_id, action=row.action, state=state, code=code,
        reason=code and row.status_reason, refusal=notes.get('refusal'),
        is_standalone=derive.owner(body) == row.id, is_last_attempt=False,
        timeout=notes.get('timeout'),
        delivery_timeout=notes.get('delivery_timeout'),
        created_at=started_at, started_at=started_at, ended_at=ended_at,
        ended_by='server' if code is Code.SIGNAL else None)
    stack_id = str(inputs.get('deploy_stack_id')).rpartition('/')[2]
    if resource := db_resources.of_deployment(cnxt, stack_id[:36], row.id):
        _add_resource(run, resource, _data(cnxt, resource.id, DEBT))
    if server := db_servers.find(cnxt, run.project_id, run.server_id):
        run.server_name = server.row.name
        served = _data(cnxt, server.row.resource_id, _POLLS).get('served', {})
        run.served_at = _time(served.get(row.config_id[:13]))
        db_servers.update_for_polls(cnxt, server.row, {'has_news': True})
    if run.served_at and state is State.PUBLISHED:
        run.state = State.SERVED
    run.transitions = [{'state': run.state, 'code': Code.IMPORTED, 'by': None,
                        'at': timeutils.isotime(ended_at or started_at)}]
    return run


def _ending(row: db_runs.Deployment,
            inputs: dict[str, Any]) -> tuple[State, Code | None]:
    reason = str(row.status_reason)
    outputs = row.output_values if isinstance(row.output_values, dict) else {}
    if row.status == 'COMPLETE':
        if inputs.get('deploy_signal_transport') == 'NO_SIGNAL':
            return State.SUCCEEDED, Code.NO_SIGNAL
        return State.SUCCEEDED, (Code.SIGNAL if reason == 'Outputs received'
                                 else Code.IMPORTED)
    if row.status != 'FAILED':
        return State.PUBLISHED, None
    if reason.startswith(f'{_TIMED_OUT} (delivery_timeout'):
        return State.TIMED_OUT, Code.DELIVERY_TIMEOUT
    if reason.startswith(_TIMED_OUT):
        return State.TIMED_OUT, Code.TIMEOUT
    if reason.startswith(_CANCELLED) or not outputs:
        return State.CANCELLED, Code.IMPORTED
    if reason.startswith(tuple(f'{name} : ' for name in ('status', *outputs))):
        return State.FAILED, Code.SIGNAL
    return State.FAILED, Code.IMPORTED


def _add_resource(run: models.Run, resource: db_resources.Row,
                  owed: dict[str, Any]) -> None:
    run.project_id, run.root_stack_id = (resource.project_id,
                                         resource.root_stack_id)
    run.stack_id, run.resource_name = resource.stack_id, resource.name
    if owed.get('config_id') == run.config_id:
        run.content = owed['issued']
    # A resource that has completed owes nothing, whatever its row says now.
    is_settled = (resource.status == 'COMPLETE' and not run.content
                  and resource.action != 'CHECK')
    run.is_last_attempt = run.action in plan.LASTING and (
        run.state == State.SUCCEEDED or not is_settled)


def deferral(owed_text: str) -> dict[str, Any] | None:
    """Return what an owed run adds to its deployment's row, if anything."""
    owed = json.loads(owed_text)
    if not owed.get('deferred'):
        return None
    if owed.get('replacing'):
        return {'action': plan.CREATE, 'code': Code.WOULD_REPLACE,
                'baseline': owed.get('settled')}
    return owed.get('action') and {
        'action': owed['action'], 'code': Code.HELD,
        'baseline': owed.get('settled') or 'unknown',
        'content': None if owed.get('afterwards') else owed.get('issued')}


def last_poll_at(cnxt: context.RequestContext,
                 resource_id: int) -> datetime.datetime | None:
    return _time(_data(cnxt, resource_id, _POLLS).get('last_at'))


def _data(cnxt: context.RequestContext, resource_id: int | None,
          key: str) -> dict[str, Any]:
    found = resource_id and db_resources.with_data(cnxt, key, resource_id)
    return dict(json.loads(found[0].value)) if found else {}


def _time(seconds: float | None) -> datetime.datetime | None:
    return None if seconds is None else datetime.datetime.fromtimestamp(
        seconds, datetime.UTC).replace(tzinfo=None)
