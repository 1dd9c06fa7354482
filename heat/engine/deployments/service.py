# SPDX-License-Identifier: Apache-2.0

"""The operations on runs. Each is one transaction.

Callers decide who may do what; nothing here checks a project.
"""

from collections import abc
import contextlib
import dataclasses
import datetime
from typing import Any

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.common import storable
from heat.db import api as db_api
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import change as changes
from heat.engine.deployments import derive
from heat.engine.deployments import explain
from heat.engine.deployments import limits as run_limits
from heat.engine.deployments import outcome
from heat.engine.deployments import plan
from heat.engine.deployments import publish
from heat.engine.deployments import states
from heat.engine.deployments import unreachable
from heat.engine.deployments import upgrade
from heat.engine.guests import holds
from heat.engine.recovery import downtime

State = states.State
Code = states.Code
Context = context.RequestContext
Limits = abc.Mapping[str, int | None]

LIMITS = run_limits.NAMES
CANCELLED = 'Deployment cancelled.'
# How often to see whether a server is still busy with another script.
_LOOK_AGAIN = datetime.timedelta(seconds=10)


@dataclasses.dataclass(frozen=True)
class Target:
    """What a run belongs to."""

    project_id: str
    deployment_id: str
    server_id: str
    stack_id: str | None = None
    root_stack_id: str | None = None
    resource_name: str | None = None

    @classmethod
    def of_run(cls, run: models.Run) -> 'Target':
        return cls(*(getattr(run, field.name)
                     for field in dataclasses.fields(cls)))


@dataclasses.dataclass(frozen=True)
class Request:
    """A run to start, with a config that has been derived for it."""

    action: str
    config: derive.Config
    input_values: dict[str, Any] | None
    waits: bool
    limits: Limits
    stack_user_project_id: str | None = None
    content: str | None = None
    definition: str | None = None
    # The run that waits for this in a rollout's queue.
    queued_id: str | None = None


def record(cnxt: Context, deployment_id: str) -> db_runs.Record:
    found: db_runs.Record = db_runs.record(cnxt, deployment_id)
    return found if upgrade.agrees(found) else _import(cnxt, deployment_id)


@changes.retried
def _import(cnxt: Context, deployment_id: str) -> db_runs.Record:
    with changes.begin(cnxt) as change:
        return change.record(deployment_id)


def describe(cnxt: Context, deployment_id: str) -> dict[str, Any]:
    found = record(cnxt, deployment_id)
    if found.deployment is None:
        raise _not_found(deployment_id)
    return explain.Explainer(cnxt).format_deployment(found)


def describe_all(cnxt: Context, filters: abc.Mapping[str, str],
                 limit: int | None = None,
                 marker: str | None = None) -> list[dict[str, Any]]:
    explainer = explain.Explainer(cnxt)
    page = (found if upgrade.agrees(found)
            else _import(cnxt, found.deployment.id)
            for found in db_runs.records(cnxt, filters, limit, marker))
    return [explainer.format_deployment(found) for found in page
            if found.deployment]


def is_withdrawn(cnxt: Context, deployment_id: str) -> bool:
    run = record(cnxt, deployment_id).latest
    return run is None or publish.is_withdrawn(run)


def _not_found(deployment_id: str) -> exception.NotFound:
    return exception.NotFound(_('Deployment with id %s not found')
                              % deployment_id)


def _server_of(cnxt: Context, deployment_id: str) -> db_servers.Server | None:
    run = record(cnxt, deployment_id).latest
    return db_servers.get(cnxt, run.project_id, run.server_id) if run else None


def _new_run(change: changes.Change, target: Target,
             action: str | None) -> models.Run:
    return models.Run(**dataclasses.asdict(target), action=action,
                      server_name=change.server and change.server.row.name)


# Starting a run

@changes.retried
def start(cnxt: Context, target: Target, request: Request) -> models.Run:
    """Store a run with its config, and publish it."""
    server = db_servers.find(cnxt, target.project_id, target.server_id)
    _check_limits(server, request.limits)
    config = request.config
    with changes.begin(cnxt, server, pushes=not request.queued_id) as change:
        holds.refuse_if_held(cnxt, target.project_id, target.server_id)
        if request.queued_id:
            run = change.session.get_one(models.Run, request.queued_id)
            if run.state != State.QUEUED:
                return run  # it was cancelled, or another engine started it
            found = db_runs.Record()
        else:
            found = change.record(target.deployment_id)
            if found.latest and found.latest.config_id == config.id:
                return found.latest  # the answer to the first commit was lost
            run = _replace_deferred(change, found, target, request.action)
        run.content, run.definition = request.content, request.definition
        for name in (*LIMITS, run_limits.ON_UNREACHABLE):
            setattr(run, name, request.limits.get(name))
        run.is_standalone = target.stack_id is None
        _make_latest(change, found, run, config.id, bool(
            target.stack_id and request.action in plan.LASTING))
        if not request.waits:
            change.move(run, State.SUCCEEDED, Code.NO_SIGNAL,
                        _('Not waiting for outputs signal'))

        db_api.software_config_create(cnxt, {
            'id': config.id, 'name': config.name, 'group': config.group,
            'config': config.body,
            # An admin may start a run in another project's deployment.
            'tenant': (target.project_id if run.is_standalone
                       else cnxt.project_id)})
        values = {
            'config_id': config.id, 'action': request.action,
            'input_values': request.input_values,
            'status': states.status_of(run.state),
            'status_reason': explain.first_reason(run, server)}
        if row := found.deployment:
            previous = row.config
            row.update({**values, 'updated_at': change.now})
            if run.is_standalone:
                row.output_values = None
            change.session.flush()
            change.session.expire(row, ['config'])
            _discard_config(change, previous, run)
        else:
            change.session.add(db_runs.Deployment(
                **values, id=target.deployment_id, server_id=target.server_id,
                tenant=cnxt.project_id,
                stack_user_project_id=request.stack_user_project_id))
        change.publish(may_grow=request.action == plan.DELETE)
    return run


def _check_limits(server: db_servers.Server | None, limits: Limits) -> None:
    for name in run_limits.NEED_POLLS:
        if limits.get(name) and server and server.is_pushed:
            raise exception.Invalid(reason=_(
                '"%(name)s" needs a server that polls Heat, and %(server)s '
                'fetches from Swift or Zaqar.')
                % {'name': name, 'server': server.row.id})


def _replace_deferred(change: changes.Change, found: db_runs.Record,
                      target: Target, action: str) -> models.Run:
    """Return the deferred run if it is for this action, or else a new one."""
    if (deferred := found.deferred) and action in plan.LASTING:
        if deferred.action == action and deferred.code != Code.NOT_STARTED:
            return deferred
        change.move(deferred, State.SUPERSEDED, Code.NEWER_RUN)
    return _new_run(change, target, action)


def _make_latest(change: changes.Change, found: db_runs.Record,
                 run: models.Run, config_id: str, is_attempt: bool) -> None:
    if previous := found.latest:
        if previous.state in states.OPEN:
            change.move(previous, State.SUPERSEDED, Code.NEWER_RUN,
                        by=change.cnxt.user_id)
        previous.is_latest = False
    if is_attempt and found.last_attempt:
        found.last_attempt.is_last_attempt = False
    run.config_id = config_id
    run.is_latest, run.is_last_attempt = True, is_attempt
    change.move(run, State.PUBLISHED, by=explain.caller(change.cnxt))
    if run not in found.runs:
        found.runs.append(run)


def _discard_config(change: changes.Change, config: db_runs.Config,
                    run: models.Run) -> None:
    """Delete a config that was derived for this deployment."""
    if run.stack_id or derive.owner(config.config) == run.deployment_id:
        # A user who has pointed another deployment at it has taken it over.
        with contextlib.suppress(exception.SoftwareConfigInUse,
                                 exception.NotFound):
            db_api.software_config_delete(change.cnxt, config.id)


# Runs that are not published

@changes.retried
def defer(cnxt: Context, target: Target, action: str, code: Code,
          content: str | None = None, baseline: str | None = None) -> None:
    """Record that a server is owed a run, in place of any that it was owed."""
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    with changes.begin(cnxt, server) as change:
        run = change.record(target.deployment_id).deferred
        if run and (run.action, run.code) != (action, code):
            change.move(run, State.SUPERSEDED, Code.NEWER_RUN)
            baseline, run = run.baseline or baseline, None
        if run is None:
            run = _new_run(change, target, action)
            run.baseline = baseline
            change.move(run, State.DEFERRED, code, by=explain.caller(cnxt))
        run.content = content


@changes.retried
def skip(cnxt: Context, target: Target, action: str, code: Code) -> None:
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    with changes.begin(cnxt, server) as change:
        change.move(_new_run(change, target, action), State.SKIPPED, code,
                    by=explain.caller(cnxt))


@changes.retried
def drop_deferred(cnxt: Context, deployment_id: str) -> None:
    with changes.begin(cnxt) as change:
        if run := change.record(deployment_id).deferred:
            change.move(run, State.SKIPPED, Code.NOT_NEEDED)


# A run that is out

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
    with changes.begin(cnxt, _server_of(cnxt, deployment_id)) as change:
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


def signal(cnxt: Context, deployment_id: str, reading: signal_body.Reading,
           by: str, admit: abc.Callable[[db_runs.Record], None] | None = None,
           at: datetime.datetime | None = None,
           receipt: str | None = None) -> str | None:
    """Store a signal, and return its summary if it ends the run.

    `admit` refuses a sender by raising. It sees the very run that is ended.
    """
    summary, refusal = _signal(cnxt, deployment_id, reading, by, admit, at,
                               receipt)
    signal_body.details(reading)  # raises if the body could not be read
    if refusal:
        raise exception.SignalRefused(reason=refusal)
    return summary and f'deployment {deployment_id} {summary}'


@changes.retried
def _signal(cnxt: Context, deployment_id: str, reading: signal_body.Reading,
            by: str, admit: abc.Callable[[db_runs.Record], None] | None,
            at: datetime.datetime | None,
            receipt: str | None) -> tuple[str | None, str | None]:
    """Return a summary or a refusal. Raising would undo the note of it."""
    with changes.begin(cnxt) as change:
        found = change.record(deployment_id)
        if admit:
            admit(found)
        run, row = found.latest, found.deployment
        if not (run and row):
            raise exception.NotFound(_('This deployment has no run to '
                                       'signal.'))
        is_taken = takes_signal(found)
        if 'problem' in reading:
            if is_taken:
                run.refusal = storable.text(reading['problem'])
            return None, reading['problem']
        details = reading['details'] or {}
        declared = row.config.config['outputs'] or []
        if note := outcome.note_in(details, declared):
            if run.state not in states.OPEN:
                return None, str(_('the run has ended as %s') % run.state)
            change.take_note(run, note, by, at)
            return None, None
        result = outcome.judge(details, declared)
        if is_taken:
            code = (Code.SIGNAL if run.state in states.OPEN
                    else Code.LATE_SIGNAL)
            run.receipt = receipt if run.rollout_id else None
            change.end(found, result.state, code, result.reason, by,
                       result.output_values)
            row.updated_at = at or change.now
            return result.summary, None
        if (run.state, row.output_values) == (result.state,
                                              result.output_values):
            return None, None
        refusal = str(_('the run had already ended as %s') % row.status)
        if run.state in states.UNANSWERED:
            run.refusal = refusal
        return None, refusal


def take_fetched_signal(cnxt: Context, deployment_id: str,
                        reading: signal_body.Reading,
                        at: datetime.datetime | None = None) -> None:
    """Store a signal from Swift or Zaqar, where a refusal reaches nobody."""
    with contextlib.suppress(exception.SignalRefused):
        signal(cnxt, deployment_id, reading, changes.SERVER, at=at)


def takes_signal(found: db_runs.Record) -> bool:
    run, row = found.latest, found.deployment
    if not (run and row):
        return False
    if run.state in states.UNANSWERED:
        return bool(found.deferred and run.is_last_attempt)
    # A user may have given the deployment a status of their own.
    return run.state in states.OPEN and (row.status or 'IN_PROGRESS') == (
        'IN_PROGRESS')


@changes.retried
def cancel(cnxt: Context, deployment_id: str, code: Code, reason: str,
           by: str = changes.HEAT, state: State = State.CANCELLED,
           pushes: bool = True) -> None:
    """Stop waiting for a run. One that has just ended keeps its result."""
    with changes.begin(cnxt, _server_of(cnxt, deployment_id),
                       pushes) as change:
        found = change.record(deployment_id)
        if found.deployment and found.latest and (
                found.latest.state in states.OPEN):
            change.end(found, state, code, reason, by)


@changes.retried
def time_out(cnxt: Context, deployment_id: str) -> None:
    """End a run if it is past a limit."""
    with changes.begin(cnxt, _server_of(cnxt, deployment_id),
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
            return change.end(
                found, State.CANCELLED, Code.UNREACHABLE,
                f'Deployment withdrawn: server {run.server_id} did not fetch '
                f'it in time.')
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


@changes.retried
def set_limits(cnxt: Context, deployment_id: str, limits: Limits) -> None:
    """Change a run's limits. One that has already passed stands."""
    server = _server_of(cnxt, deployment_id)
    _check_limits(server, limits)
    with changes.begin(cnxt, server) as change:
        found = change.record(deployment_id)
        _time_out(change, found)
        if run := found.latest:
            for name, value in limits.items():
                setattr(run, name, value)
            change.set_deadline(run)
            if server and run_limits.counts_polls(run):
                db_servers.update(cnxt, server.row, {'has_news': True})


# A deployment whose fields its user sets

@changes.retried
def create_plain(cnxt: Context, values: dict[str, Any]) -> None:
    """Store a deployment just as it is given, and publish its config."""
    target = Target(values['tenant'], values['id'], values['server_id'])
    server = db_servers.find(cnxt, target.project_id, target.server_id)
    with changes.begin(cnxt, server) as change:
        holds.refuse_if_held(cnxt, target.project_id, target.server_id)
        if db_runs.record(cnxt, target.deployment_id).deployment:
            return  # the answer to the first commit was lost
        found = db_runs.Record(db_api.software_deployment_create(cnxt, values))
        _make_latest(change, found, _new_run(change, target, values['action']),
                     values['config_id'], is_attempt=False)
        _follow_status(change, found, values)
        change.publish(may_grow=False)


@changes.retried
def update_plain(cnxt: Context, deployment_id: str,
                 values: dict[str, Any]) -> None:
    """Set a deployment's fields, and record the run that this amounts to."""
    with changes.begin(cnxt, _server_of(cnxt, deployment_id)) as change:
        found = change.record(deployment_id)
        last, row = found.latest, found.deployment
        if not (last and row):
            raise _not_found(deployment_id)
        values = {'status': row.status, **values}
        config_id = values.get('config_id', row.config_id)
        is_switched = config_id != row.config_id
        status = upgrade.usual_status(values['status'])
        if is_switched or (last.state in states.FINAL
                           and status != states.status_of(last.state)):
            if is_switched or status == 'IN_PROGRESS':
                holds.refuse_if_held(cnxt, last.project_id, row.server_id)
            run = _new_run(change, Target.of_run(last),
                           values.get('action', row.action))
            run.is_standalone = last.is_standalone
            # Passing a run that had failed leaves its resource nothing owed.
            amends = (last.is_last_attempt and not is_switched
                      and last.state != State.SUCCEEDED)
            if amends:
                run.content, run.definition = last.content, last.definition
            _make_latest(change, found, run, config_id, amends)
        _follow_status(change, found, values)
        change.session.flush()
        db_api.software_deployment_update(cnxt, deployment_id, values)
        if 'config_id' in values or found.latest is not last:
            change.publish(may_grow=not is_switched)


def _follow_status(change: changes.Change, found: db_runs.Record,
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


# The end of a deployment or a server

@changes.retried
def delete(cnxt: Context, deployment_id: str, with_resource: bool,
           code: Code = Code.DEPLOYMENT_DELETED) -> None:
    """Delete a deployment. A resource that lives on keeps what it is owed."""
    with changes.begin(cnxt, _server_of(cnxt, deployment_id)) as change:
        found = change.record(deployment_id)
        latest = found.latest
        for run in found.runs:
            if run.state in states.OPEN:
                change.move(run, State.CANCELLED, code,
                            by=explain.caller(cnxt))
            elif run.state == State.DEFERRED and with_resource:
                change.move(run, State.SKIPPED, Code.DEPLOYMENT_DELETED)
            run.is_latest = False
            run.is_last_attempt &= not with_resource
        if found.deployment and latest:
            config = found.deployment.config
            change.session.flush()
            change.session.delete(found.deployment)
            change.publish()
            if with_resource or latest.is_standalone:
                _discard_config(change, config, latest)


@changes.retried
def retire(cnxt: Context, ended: models.Run) -> None:
    """Delete the deployment of a rollout's run, unless it has a newer run."""
    server = db_servers.get(cnxt, ended.project_id, ended.server_id)
    with changes.begin(cnxt, server, pushes=False) as change:
        found = change.record(ended.deployment_id)
        run, row = found.latest, found.deployment
        if run and row and run.id == ended.id:
            run.is_latest = False
            change.session.flush()
            change.session.delete(row)
            change.publish()
            _discard_config(change, row.config, run)


def delete_server(cnxt: Context, server: models.Server) -> None:
    """End the runs that a server will now never answer, and forget it."""
    for run in db_runs.latest_on(cnxt, server.project_id, server.id):
        if run.state in states.OPEN:
            cancel(cnxt, run.deployment_id, Code.SERVER_DELETED,
                   f'{CANCELLED} Server {server.id} was deleted.')
    db_servers.delete(cnxt, server)
