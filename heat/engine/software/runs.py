# SPDX-License-Identifier: Apache-2.0

"""The life of a run: it is started or put off, served, and given up on.

Each operation is one transaction. Callers decide who may do what; nothing here
checks a project. Most runs are ended in signals.py, and some in timeouts.py.
"""

from collections import abc
import dataclasses
from typing import Any

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import storable
from heat.db.software import models
from heat.db.software import run_parts
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.software import audit
from heat.engine.software import explain
from heat.engine.software import holds
from heat.engine.software import publishing
from heat.engine.software.rules import derive
from heat.engine.software.rules import limits as run_limits
from heat.engine.software.rules import plan
from heat.engine.software.rules import states
from heat.engine.software import signal_urls
from heat.engine.software import timeouts
from heat.engine.software import transactions

Context = context.RequestContext

State = states.State
Code = states.Code
Limits = timeouts.Limits

CANCELLED = 'Deployment cancelled.'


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


def is_withdrawn(cnxt: Context, deployment_id: str) -> bool:
    run = db_runs.record(cnxt, deployment_id).latest
    return run is None or publishing.is_withdrawn(run)


def new_run(target: Target, action: str | None,
            server: db_servers.Server | None) -> models.Run:
    return models.Run(**vars(target), action=action,
                      server_name=server and server.row.name)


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
    # Otherwise the history has only the names of its inputs.
    keeps_values: bool = True


@dataclasses.dataclass(frozen=True)
class Start:
    target: Target
    request: Request
    # The run, if it has been waiting in a rollout.
    queued_id: str | None = None


def start(cnxt: Context, target: Target, request: Request) -> None:
    """Store a run with its config, and publish it."""
    if start_all(cnxt, [Start(target, request)]):
        raise holds.refusal(target.server_id)


@transactions.retried
def start_all(cnxt: Context, batch: list[Start],
              pushes: bool = True) -> list[Start]:
    """Start one project's runs together, or none if one is refused.

    Return those that were left out, because their servers are held.
    """
    servers = db_servers.find_all(cnxt, batch[0].target.project_id,
                                  {each.target.server_id for each in batch})
    for each in batch:
        _check_route(servers[each.target.server_id], each)
    with transactions.begin(cnxt, *servers.values(), pushes=pushes) as change:
        records = db_runs.records_of(cnxt, [each.target.deployment_id
                                            for each in batch])
        queued = {run.id: run for run in db_runs.by_id(
            cnxt, [each.queued_id for each in batch if each.queued_id])}
        held, started, parts = [], [], {}
        for each in batch:
            found = records[each.target.deployment_id]
            server = servers[each.target.server_id]
            run = queued.get(each.queued_id)
            # It was cancelled, or started by another engine, or by a commit
            # whose answer was lost.
            if run and run.state != State.QUEUED or found.latest and (
                    found.latest.config_id == each.request.config.id):
                continue
            if change.is_held(server):
                held.append(each)
            else:
                run = run or _replace_deferred(change, found, each, server)
                _begin(change, found, run, each)
                started.append((each, found, server))
                parts.update(audit.parts(
                    run, each.request.config.body, each.request.input_values,
                    each.request.keeps_values))
        run_parts.store(cnxt, parts, change.now)
        change.session.flush()  # every writer locks the run before the row
        discard_configs(change, [old for one in started
                                 for old in _store_row(change, *one)])
        change.publish(
            all(each.request.action == plan.DELETE for each in batch),
            list({server.row.id: server for _each, _found, server in started
                  if server}.values()))
    return held


def _check_route(server: db_servers.Server | None, each: Start) -> None:
    request = each.request
    timeouts.check_limits(server, request.limits)
    if (request.limits.get(run_limits.ON_UNREACHABLE) and request.waits
            and request.action != plan.DELETE
            and not (server and server.is_polled)):
        raise exception.Invalid(reason=_(
            'Heat has no route to server %a, so it would be unreachable for '
            'ever. Give the ID, and not the name, of a server that is '
            'registered or has a software config transport.')
            % each.target.server_id)


def _begin(change: transactions.Change, found: db_runs.Record, run: models.Run,
           each: Start) -> None:
    target, request = each.target, each.request
    run.content, run.definition = request.content, request.definition
    for name in (*run_limits.NAMES, run_limits.ON_UNREACHABLE):
        setattr(run, name, request.limits.get(name))
    run.is_standalone = target.stack_id is None
    make_latest(change, found, run, request.config.id, bool(
        target.stack_id and request.action in plan.LASTING))
    if not request.waits:
        change.move(run, State.SUCCEEDED, Code.NO_SIGNAL,
                    _('Not waiting for outputs signal'))
        change.wakes.remove(run)  # nobody was waiting


def _store_row(change: transactions.Change, each: Start, found: db_runs.Record,
               server: db_servers.Server | None
               ) -> list[tuple[db_runs.Config, models.Run]]:
    """Point a deployment at its new run. List the config that it had."""
    cnxt, target, request = change.cnxt, each.target, each.request
    run, config, row = found.latest, request.config, found.deployment
    assert run
    change.session.add(db_runs.Config(
        id=config.id, name=config.name, group=config.group, config=config.body,
        # An admin may start a run in another project's deployment.
        tenant=target.project_id if run.is_standalone else cnxt.project_id))
    values = {
        'config_id': config.id, 'action': request.action,
        'input_values': request.input_values,
        'status': states.status_of(run.state),
        'status_reason': explain.first_reason(run, server)}
    if row is None:
        change.session.add(db_runs.Deployment(
            **values, id=target.deployment_id, server_id=target.server_id,
            tenant=cnxt.project_id,
            stack_user_project_id=request.stack_user_project_id))
        return []
    row.update({**values, 'updated_at': change.now})
    if run.is_standalone:
        row.output_values = None
    return [(row.config, run)]


def _replace_deferred(change: transactions.Change, found: db_runs.Record,
                      each: Start,
                      server: db_servers.Server | None) -> models.Run:
    """Return the deferred run if it is for this action, or else a new one."""
    action = each.request.action
    if (deferred := found.deferred) and action in plan.LASTING:
        if deferred.action == action and deferred.code != Code.NOT_STARTED:
            return deferred
        change.move(deferred, State.SUPERSEDED, Code.NEWER_RUN)
    return new_run(each.target, action, server)


def make_latest(change: transactions.Change, found: db_runs.Record,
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
    change.move(run, State.PUBLISHED, by=(
        run.started_by if run.code == Code.RERUN
        else explain.caller(change.cnxt)))
    if run not in found.runs:
        found.runs.append(run)


def discard_configs(change: transactions.Change,
                    used: list[tuple[db_runs.Config, models.Run]]) -> None:
    """Delete each config that was derived for that run's deployment."""
    derived = [config.id for config, run in used if run.stack_id
               or derive.owner(config.config) == run.deployment_id]
    if derived:
        # A user who has pointed another deployment at one has taken it over.
        db_runs.delete_unused_configs(change.cnxt, derived)


@transactions.retried
def defer(cnxt: Context, target: Target, action: str, code: Code,
          content: str | None = None, baseline: str | None = None,
          traversal: str | None = None) -> models.Run:
    """Record that a server is owed a run, in place of any that it was owed.

    A rerun names the `traversal` that is to carry it out.
    """
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    with transactions.begin(cnxt, server) as change:
        run = change.record(target.deployment_id).deferred
        if run and (traversal or (run.action, run.code) != (action, code)):
            change.move(run, State.SUPERSEDED, Code.NEWER_RUN)
            baseline, run = run.baseline or baseline, None
        if run is None:
            run = new_run(target, action, server)
            run.baseline, run.definition = baseline, traversal
            change.move(run, State.DEFERRED, code, by=explain.caller(cnxt))
        run.content = content
    return run


@transactions.retried
def skip(cnxt: Context, target: Target, action: str,
         code: Code) -> None:
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    with transactions.begin(cnxt, server) as change:
        change.move(new_run(target, action, server), State.SKIPPED,
                    code, by=explain.caller(cnxt))


@transactions.retried
def drop_deferred(cnxt: Context, deployment_id: str) -> None:
    with transactions.begin(cnxt) as change:
        if run := change.record(deployment_id).deferred:
            change.move(run, State.SKIPPED, Code.NOT_NEEDED)


@transactions.retried
def mark_healthy(cnxt: Context, deployment_id: str) -> None:
    """Owe again what was owed before the resource was marked unhealthy."""
    with transactions.begin(cnxt) as change:
        mark = change.record(deployment_id).deferred
        if not (mark and mark.code == Code.UNHEALTHY):
            return
        change.move(mark, State.SKIPPED, Code.NOT_NEEDED)
        if earlier := db_runs.superseded_by(cnxt, mark):
            run = new_run(Target.of_run(earlier), earlier.action, None)
            run.content, run.baseline, run.server_name = (
                earlier.content, earlier.baseline, earlier.server_name)
            change.move(run, State.DEFERRED,
                        Code(earlier.transitions[0]['code']),
                        by=explain.caller(cnxt))


@transactions.retried
def adopt(cnxt: Context, target: Target) -> bool:
    """Move a deployment's runs to a new stack. Tell whether it has any."""
    with transactions.begin(cnxt) as change:
        runs = change.record(target.deployment_id).runs
        for run in runs:
            if run.project_id == target.project_id:
                run.stack_id, run.root_stack_id, run.resource_name = (
                    target.stack_id, target.root_stack_id,
                    target.resource_name)
    return bool(runs)


@transactions.retried
def serve(cnxt: Context, server: db_servers.Server,
          poll: abc.Mapping[str, object],
          is_prompt: bool = True) -> dict[str, Any]:
    """Record a poll that brings news. Return the metadata to answer it.

    Unless it `is_prompt`, the agent may have given up on the answer.
    """
    row = server.row
    with transactions.begin(cnxt, server) as change:
        has_served = False
        runs = db_runs.latest_on(cnxt, row.project_id, row.id)
        for run in runs:
            if (run.deadline and run.deadline <= change.now
                    and not run_limits.would_be_deferred(run)):
                timeouts.time_out_in(change, change.record(run.deployment_id))
            if run.served_at or publishing.is_withdrawn(run):
                continue
            run.served_at, has_served = change.now, True
            if run.state == State.PUBLISHED:
                change.move(run, State.SERVED, by=transactions.SERVER)
        if is_prompt:
            for run in filter(run_limits.counts_polls, runs):
                timeouts.count_serving(change, run)
        db_servers.update(cnxt, row, {
            **poll, 'last_poll_at': change.now, 'last_poll_served': has_served,
            # A poll that has to be counted comes here as if it had news.
            'has_news': any(map(run_limits.counts_polls, runs))})
        return dict(db_servers.metadata(cnxt, row))


@transactions.retried
def republish(cnxt: Context, server: models.Server) -> None:
    found = db_servers.get(cnxt, server.project_id, server.id)
    with transactions.begin(cnxt, found, pushes=False) as change:
        change.publish()


@transactions.retried
def replace_signal_urls(cnxt: Context, server: models.Server,
                        base_url: str) -> None:
    """Give a server's unanswered runs new URLs, whatever their transports.

    Each keeps its config's ID, so the agent does not run it again.
    """
    with transactions.begin(cnxt, db_servers.of_row(cnxt, server)) as change:
        for found in change.records([
                run.deployment_id for run
                in db_runs.latest_on(cnxt, server.project_id, server.id)
                if run.state in states.OPEN | states.UNANSWERED]):
            row, run = found.deployment, found.latest
            # A user's own config may be on other servers too.
            if row and run and (run.stack_id or run.is_standalone):
                row.config.config = signal_urls.with_new_url(
                    row.config.config, base_url, row.id)
        change.publish()


@transactions.retried
def cancel(cnxt: Context, deployment_id: str, code: Code, reason: str,
           by: str = transactions.HEAT, state: State = State.CANCELLED,
           pushes: bool = True) -> None:
    """Stop waiting for a run. One that has just ended keeps its result."""
    server = transactions.server_of(cnxt, deployment_id)
    with transactions.begin(cnxt, server, pushes=pushes) as change:
        found = change.record(deployment_id)
        if found.deployment and found.latest and (
                found.latest.state in states.OPEN):
            change.end(found, state, code, reason, by)


@transactions.retried
def delete(cnxt: Context, deployment_id: str, with_resource: bool,
           code: Code = Code.DEPLOYMENT_DELETED) -> None:
    """Delete a deployment. A resource that lives on keeps what it is owed."""
    server = transactions.server_of(cnxt, deployment_id)
    with transactions.begin(cnxt, server) as change:
        _delete(change, change.record(deployment_id), with_resource, code)


def _delete(change: transactions.Change, found: db_runs.Record,
            with_resource: bool, code: Code) -> None:
    latest = found.latest
    for run in found.runs:
        if run.state in states.OPEN:
            change.move(run, State.CANCELLED, code,
                        by=explain.caller(change.cnxt))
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
            discard_configs(change, [(config, latest)])


@transactions.retried
def skip_unless_created(cnxt: Context, target: Target,
                        action: str) -> bool:
    """Skip an action if the server has never fetched a run. Tell if so."""
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    with transactions.begin(cnxt, server) as change:
        found = change.record(target.deployment_id)
        if (found.latest or found.last_attempt) and (
                not (server and server.is_polled)
                # The outputs outlast the history of the run that gave them.
                or found.deployment and found.deployment.output_values
                or db_runs.may_have_run(cnxt, target.deployment_id)):
            return False
        if action == plan.DELETE:
            # Under the same lock, or a poll could yet fetch the CREATE.
            _delete(change, found, True, Code.DEPLOYMENT_DELETED)
        change.move(new_run(target, action, server), State.SKIPPED,
                    Code.NEVER_CREATED, by=explain.caller(cnxt))
    return True


@transactions.retried
def retire(cnxt: Context, ended: list[models.Run]) -> None:
    """Delete the deployments of a rollout's runs, but none that ran again."""
    run_ids = {run.id for run in ended}
    servers = db_servers.get_all(cnxt, ended[0].project_id,
                                 [run.server_id for run in ended])
    with transactions.begin(cnxt, *servers, pushes=False) as change:
        over = [(found.deployment, found.latest) for found
                in change.records([run.deployment_id for run in ended])
                if found.deployment and found.latest
                and found.latest.id in run_ids]
        for _row, run in over:
            run.is_latest = False
        change.session.flush()
        for row, _run in over:
            change.session.delete(row)
        changed = {run.server_id for _row, run in over}
        change.publish(servers=[server for server in servers
                                if server.row.id in changed])
        discard_configs(change,
                        [(row.config, run) for row, run in over])


@transactions.retried
def delete_server(cnxt: Context, server: models.Server) -> None:
    """End the runs that a server will now never answer, and forget it."""
    # The change is not given the server, so that it rewrites no list.
    with transactions.begin(cnxt) as change:
        db_servers.lock(cnxt, server)
        for found in change.records([
                run.deployment_id for run
                in db_runs.latest_on(cnxt, server.project_id, server.id)
                if run.state in states.OPEN]):
            if found.latest and found.latest.state in states.OPEN:
                change.end(
                    found, State.CANCELLED, Code.SERVER_DELETED,
                    f'{CANCELLED} Server {server.id} was deleted.')
        db_servers.delete(cnxt, server)


@transactions.retried
def erase_output(cnxt: Context, run_id: str) -> None:
    with transactions.begin(cnxt) as change:
        run, = db_runs.by_id(cnxt, [run_id])
        if run.state not in states.FINAL:
            raise exception.StillInProgress(what=_('run'), id=run.id)
        if run.erased_at is None:
            run.erased_at, run.erased_by = change.now, explain.caller(cnxt)
        # A reason can quote an error output, or a progress note.
        if run.progress or run.output and run.state != State.SUCCEEDED:
            run.reason = str(_('The output has been erased.'))
        run.output = run.whole_output = run.progress = None
        row = run.is_latest and change.record(run.deployment_id).deployment
        if row:
            change.session.flush()  # every writer locks the run before the row
            row.status_reason = run.reason
            if not run.stack_id:  # in a stack, other resources read them
                row.output_values = None


@transactions.retried
def hold_server(cnxt: Context, server: models.Server,
                reason: str | None) -> None:
    """Hold a server. If it is held already, only a new reason is taken."""
    with transactions.begin(cnxt) as change:
        # A run that is being started either sees the hold or is listed below.
        db_servers.lock(cnxt, server)
        db_servers.update(cnxt, server, {
            'held_at': change.now, 'hold_user_id': explain.caller(cnxt)},
            held_at=None)
        if reason:
            db_servers.update(cnxt, server,
                              {'hold_reason': storable.text(reason)})
        change.wakes += [run for run in db_runs.latest_on(
            cnxt, server.project_id, server.id) if run.state in states.OPEN]
