# SPDX-License-Identifier: Apache-2.0

"""Starting a run, or putting on record one that is not published."""

from collections import abc
import dataclasses
from typing import Any

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import change as changes
from heat.engine.deployments import derive
from heat.engine.deployments import explain
from heat.engine.deployments import limits as run_limits
from heat.engine.deployments import plan
from heat.engine.deployments.service import records
from heat.engine.deployments import states
from heat.engine.guests import holds

State = states.State
Code = states.Code
Context = context.RequestContext
Limits = abc.Mapping[str, int | None]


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


@dataclasses.dataclass(frozen=True)
class Queued:
    """A run that waits in a rollout, and what to start it with."""

    run_id: str
    target: records.Target
    server: db_servers.Server
    request: Request


@changes.retried
def start(cnxt: Context, target: records.Target,
          request: Request) -> models.Run:
    """Store a run with its config, and publish it."""
    server = db_servers.find(cnxt, target.project_id, target.server_id)
    check_limits(server, request.limits)
    if (request.limits.get(run_limits.ON_UNREACHABLE) and request.waits
            and request.action != plan.DELETE
            and not (server and server.is_polled)):
        raise exception.Invalid(reason=_(
            'Heat has no route to server %a, so it would be unreachable for '
            'ever. Give the ID, and not the name, of a server that is '
            'registered or has a software config transport.')
            % target.server_id)
    with changes.begin(cnxt, server) as change:
        if change.is_held(server):
            raise holds.refusal(target.server_id)
        found = change.record(target.deployment_id)
        if found.latest and found.latest.config_id == request.config.id:
            return found.latest  # the answer to the first commit was lost
        run = _replace_deferred(change, found, target, request.action)
        _store(change, found, run, target, server, request)
        change.publish(may_grow=request.action == plan.DELETE)
    return run


@changes.retried
def start_queued(cnxt: Context, batch: list[Queued]) -> list[Queued]:
    """Start runs together, or none if one is refused. Return the held."""
    for each in batch:
        check_limits(each.server, each.request.limits)
    with changes.begin(cnxt, *(each.server for each in batch),
                       pushes=False) as change:
        runs = {run.id: run for run in db_runs.by_id(
            cnxt, [each.run_id for each in batch])}
        # Any other was cancelled, or started by another engine.
        waiting = [each for each in batch
                   if runs[each.run_id].state == State.QUEUED]
        held = [each for each in waiting if change.is_held(each.server)]
        free = [each for each in waiting if not change.is_held(each.server)]
        for each in free:
            _store(change, db_runs.Record(), runs[each.run_id], each.target,
                   each.server, each.request)
        change.publish(all(each.request.action == plan.DELETE
                           for each in free), [each.server for each in free])
    return held


def _store(change: changes.Change, found: db_runs.Record, run: models.Run,
           target: records.Target, server: db_servers.Server | None,
           request: Request) -> None:
    cnxt, config = change.cnxt, request.config
    run.content, run.definition = request.content, request.definition
    for name in (*run_limits.NAMES, run_limits.ON_UNREACHABLE):
        setattr(run, name, request.limits.get(name))
    run.is_standalone = target.stack_id is None
    make_latest(change, found, run, config.id, bool(
        target.stack_id and request.action in plan.LASTING))
    if not request.waits:
        change.move(run, State.SUCCEEDED, Code.NO_SIGNAL,
                    _('Not waiting for outputs signal'))

    change.session.add(db_runs.Config(
        id=config.id, name=config.name, group=config.group, config=config.body,
        # An admin may start a run in another project's deployment.
        tenant=target.project_id if run.is_standalone else cnxt.project_id))
    values = {
        'config_id': config.id, 'action': request.action,
        'input_values': request.input_values,
        'status': states.status_of(run.state),
        'status_reason': explain.first_reason(run, server)}
    if row := found.deployment:
        previous = row.config
        change.session.flush()  # every writer locks the run before the row
        row.update({**values, 'updated_at': change.now})
        if run.is_standalone:
            row.output_values = None
        discard_configs(change, [(previous, run)])
    else:
        change.session.add(db_runs.Deployment(
            **values, id=target.deployment_id, server_id=target.server_id,
            tenant=cnxt.project_id,
            stack_user_project_id=request.stack_user_project_id))


def check_limits(server: db_servers.Server | None, limits: Limits) -> None:
    for name in run_limits.NEED_POLLS:
        if limits.get(name) and server and server.is_pushed:
            raise exception.Invalid(reason=_(
                '"%(name)s" needs a server that polls Heat, and %(server)s '
                'fetches from Swift or Zaqar.')
                % {'name': name, 'server': server.row.id})


def _replace_deferred(change: changes.Change, found: db_runs.Record,
                      target: records.Target, action: str) -> models.Run:
    """Return the deferred run if it is for this action, or else a new one."""
    if (deferred := found.deferred) and action in plan.LASTING:
        if deferred.action == action and deferred.code != Code.NOT_STARTED:
            return deferred
        change.move(deferred, State.SUPERSEDED, Code.NEWER_RUN)
    return records.new_run(change, target, action)


def make_latest(change: changes.Change, found: db_runs.Record,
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


def discard_configs(change: changes.Change,
                    used: list[tuple[db_runs.Config, models.Run]]) -> None:
    """Delete each config that was derived for that run's deployment."""
    derived = [config.id for config, run in used if run.stack_id
               or derive.owner(config.config) == run.deployment_id]
    if derived:
        # A user who has pointed another deployment at one has taken it over.
        db_runs.delete_unused_configs(change.cnxt, derived)


@changes.retried
def defer(cnxt: Context, target: records.Target, action: str, code: Code,
          content: str | None = None, baseline: str | None = None) -> None:
    """Record that a server is owed a run, in place of any that it was owed."""
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    with changes.begin(cnxt, server) as change:
        run = change.record(target.deployment_id).deferred
        if run and (run.action, run.code) != (action, code):
            change.move(run, State.SUPERSEDED, Code.NEWER_RUN)
            baseline, run = run.baseline or baseline, None
        if run is None:
            run = records.new_run(change, target, action)
            run.baseline = baseline
            change.move(run, State.DEFERRED, code, by=explain.caller(cnxt))
        run.content = content


@changes.retried
def skip(cnxt: Context, target: records.Target, action: str,
         code: Code) -> None:
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    with changes.begin(cnxt, server) as change:
        change.move(records.new_run(change, target, action), State.SKIPPED,
                    code, by=explain.caller(cnxt))


@changes.retried
def drop_deferred(cnxt: Context, deployment_id: str) -> None:
    with changes.begin(cnxt) as change:
        if run := change.record(deployment_id).deferred:
            change.move(run, State.SKIPPED, Code.NOT_NEEDED)


@changes.retried
def mark_healthy(cnxt: Context, deployment_id: str) -> None:
    """Owe again what was owed before the resource was marked unhealthy."""
    with changes.begin(cnxt) as change:
        mark = change.record(deployment_id).deferred
        if not (mark and mark.code == Code.UNHEALTHY):
            return
        change.move(mark, State.SKIPPED, Code.NOT_NEEDED)
        if earlier := db_runs.superseded_by(cnxt, mark):
            run = records.new_run(change, records.Target.of_run(earlier),
                                  earlier.action)
            run.content, run.baseline, run.server_name = (
                earlier.content, earlier.baseline, earlier.server_name)
            change.move(run, State.DEFERRED,
                        Code(earlier.transitions[0]['code']),
                        by=explain.caller(cnxt))


@changes.retried
def adopt(cnxt: Context, target: records.Target) -> bool:
    """Move a deployment's runs to a new stack. Tell whether it has any."""
    with changes.begin(cnxt) as change:
        runs = change.record(target.deployment_id).runs
        for run in runs:
            if run.project_id == target.project_id:
                run.stack_id, run.root_stack_id, run.resource_name = (
                    target.stack_id, target.root_stack_id,
                    target.resource_name)
    return bool(runs)
