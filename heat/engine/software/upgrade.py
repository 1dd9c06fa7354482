# SPDX-License-Identifier: Apache-2.0

"""Reading what an older Heat stored. No other module knows of it.

Stock Heat has only a deployment's row. Release signals.1 also kept notes, as
JSON: a run's limits in its config ("runs"), what a resource owes and a
server's polls in their resource data, and how a run ended in the words of its
reason. Release signals.2 kept some values in plain text, and marked a catch-up
in the ID of its traversal.
"""

from collections import abc
from concurrent import futures
import contextlib
import datetime
import functools
import json
import time
from typing import Any
import uuid

from oslo_log import log as logging
from oslo_utils import timeutils as oslo_timeutils

from heat.common import context
from heat.common import exception
from heat.common import outages
from heat.common import service_utils
from heat.common import storable
from heat.common import timeutils
from heat.db import api as db_api
from heat.db.software import catch_ups as db_catch_ups
from heat.db.software import encryption
from heat.db.software import engines
from heat.db.software import leases
from heat.db.software import models
from heat.db.software import rekeying
from heat.db.software import resources as db_resources
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.software.rules import derive
from heat.engine.software.rules import plan
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import transactions
from heat.objects import resource as resource_objects

LOG = logging.getLogger(__name__)

State = states.State
Code = states.Code

DEBT = 'owed_run'
_POLLS = 'polls'
_CATCH_UP, _FAILED_CATCH_UP = 'catch-up', 'catch-up-failed'
_LONG_AGO = datetime.datetime(2000, 1, 1)
_CANCELLED, _TIMED_OUT = 'Deployment cancelled.', 'Deployment timed out'


def migrate(cnxt: context.RequestContext, most: int | None = None,
            beside_older: bool = False) -> tuple[int, bool]:
    """Take in that many items. Say how many, and whether that was all.

    Each is a transaction, and can be repeated. One that fails is logged.
    """
    done, is_all = 0, True
    for what, take_in in _items(cnxt, beside_older):
        if done == most:
            return done, False
        with outages.passed_over('%s', what):
            take_in()
            done += 1
            continue
        is_all = False
    return done, is_all


def _items(cnxt: context.RequestContext, beside_older: bool
           ) -> abc.Iterator[tuple[str, abc.Callable[[], None]]]:
    partial = functools.partial
    for row in db_servers.unregistered(cnxt):
        if len(row.physical_resource_id) <= 36 and not db_servers.get(
                cnxt, row.project_id, row.physical_resource_id):
            yield (f'server {row.physical_resource_id!a}',
                   partial(_register, cnxt, row))
    for deployment_id in db_runs.mismatched(cnxt):
        if not agrees(db_runs.record(cnxt, deployment_id)):
            yield (f'deployment {deployment_id}',
                   partial(_take_in, cnxt, deployment_id))
    if beside_older:  # the rest changes what an older engine reads
        return
    for row in db_resources.with_data(cnxt, DEBT):
        yield (f'the run owed by resource {row.uuid}',
               partial(_defer, cnxt, row))
    for stack_id, traversal in db_catch_ups.unrecorded(cnxt, _CATCH_UP):
        yield (f'the catch-up of stack {stack_id}',
               partial(db_catch_ups.add, cnxt, stack_id, traversal,
                       traversal == _FAILED_CATCH_UP))
    yield from rekeying.rewrites(cnxt, encryption.encrypt, encrypted=False)


def older_engines(cnxt: context.RequestContext) -> list[engines.Service]:
    """List those that have run since their data was last taken in."""
    mark = leases.get(cnxt, leases.MIGRATED)
    # Their times are in whole seconds.
    since = mark.taken_at - datetime.timedelta(seconds=2) if mark else (
        _LONG_AGO)
    return list(engines.of_older_releases(cnxt, since))


def note_migrated(cnxt: context.RequestContext) -> None:
    now = oslo_timeutils.utcnow()
    db_resources.merge(cnxt, models.Lease(
        name=leases.MIGRATED, engine_id='', taken_at=now, expires_at=now))


def before_serving() -> None:
    """Hold an engine back until no older one runs, and its data is in."""
    cnxt = context.get_admin_context()
    is_needed = not leases.get(cnxt, leases.MIGRATED) or older_engines(cnxt)
    if _older_engine_answers(cnxt):
        LOG.warning('Waiting until the engines of an older release have '
                    'stopped.')
        # Once they have, no engine serves until what is left has been done.
        migrate(cnxt, beside_older=True)
        while _older_engine_answers(cnxt):
            time.sleep(1)
    # What fails does not keep this engine back, and the next tries it again.
    if not is_needed or migrate(cnxt)[1]:
        note_migrated(cnxt)


def _older_engine_answers(cnxt: context.RequestContext) -> bool:
    ids = [each.engine_id for each in older_engines(cnxt)
           if each.deleted_at is None]
    with futures.ThreadPoolExecutor(32) as pool:
        return any(pool.map(
            functools.partial(service_utils.engine_alive, cnxt), ids))


def agrees(record: db_runs.Record) -> bool:
    """Tell whether a deployment's row is as our own last write left it."""
    row, run = record.deployment, record.latest
    return row is None or bool(
        run and run.config_id == row.config_id
        and states.status_of(run.state) == states.usual_status(row.status))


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


@transactions.retried
def _take_in(cnxt: context.RequestContext, deployment_id: str) -> None:
    """Make a deployment's runs say what its row does."""
    with transactions.begin(cnxt) as change:
        record = change.record(deployment_id)
        row = record.deployment
        if row is None or agrees(record):
            return
        imported = run_of(cnxt, row)
        for run in record.runs:
            run.is_latest = run.is_last_attempt = False
            if run.config_id == imported.config_id:
                imported.content = imported.content or run.content
                if run.state in states.OPEN and imported.ended_at:
                    imported = _conclude(change, run, imported)
            if run is not imported and run.state not in states.FINAL:
                change.move(run, State.SUPERSEDED, Code.IMPORTED)
        imported.is_latest = True
        change.set_deadline(imported)
        if imported.state in states.RESULTS and isinstance(row.output_values,
                                                           dict):
            change.keep_output(imported, change.masked(imported, row,
                                                       row.output_values))
        change.session.add(imported)


def _conclude(change: transactions.Change, run: models.Run,
              imported: models.Run) -> models.Run:
    """End a run of ours in the way that an older Heat saw it end."""
    change.move(run, State(imported.state), Code(str(imported.code)),
                imported.reason, imported.ended_by)
    run.ended_at = imported.ended_at
    run.is_last_attempt = imported.is_last_attempt
    return run


def _register(cnxt: context.RequestContext, row: db_resources.Row) -> None:
    name = _properties(cnxt, row).get('name') or row.name
    db_servers.register(cnxt, row.project_id, row.physical_resource_id, row.id,
                        name=storable.text(name)[:255],
                        last_poll_at=last_poll_at(cnxt, row.id))


def _defer(cnxt: context.RequestContext, row: db_resources.Row) -> None:
    if owed := deferral(row.value):
        runs.defer(cnxt, runs.Target(
            row.project_id, row.physical_resource_id or row.uuid,
            str(_properties(cnxt, row).get('server') or ''), row.stack_id,
            row.root_stack_id, row.name), **owed)
    with contextlib.suppress(exception.NotFound):
        db_api.resource_data_delete(cnxt, row.id, DEBT)


def _properties(cnxt: context.RequestContext,
                row: db_resources.Row) -> dict[str, object]:
    return dict(resource_objects.Resource.get_obj(
        cnxt, row.id).properties_data or {})
