# SPDX-License-Identifier: Apache-2.0

"""The end of a deployment, of a server, or of what a run printed."""

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import change as changes
from heat.engine.deployments import explain
from heat.engine.deployments import plan
from heat.engine.deployments.service import records
from heat.engine.deployments.service import starting
from heat.engine.deployments.service import waiting
from heat.engine.deployments import states

State = states.State
Code = states.Code
Context = context.RequestContext


@changes.retried
def delete(cnxt: Context, deployment_id: str, with_resource: bool,
           code: Code = Code.DEPLOYMENT_DELETED) -> None:
    """Delete a deployment. A resource that lives on keeps what it is owed."""
    with changes.begin(cnxt, records.server_of(cnxt, deployment_id)) as change:
        _delete(change, change.record(deployment_id), with_resource, code)


def _delete(change: changes.Change, found: db_runs.Record,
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
            starting.discard_configs(change, [(config, latest)])


@changes.retried
def skip_unless_created(cnxt: Context, target: records.Target,
                        action: str) -> bool:
    """Skip an action if the server has never fetched a run. Tell if so."""
    server = db_servers.get(cnxt, target.project_id, target.server_id)
    with changes.begin(cnxt, server) as change:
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
        change.move(records.new_run(change, target, action), State.SKIPPED,
                    Code.NEVER_CREATED, by=explain.caller(cnxt))
    return True


@changes.retried
def retire(cnxt: Context, ended: list[models.Run]) -> None:
    """Delete the deployments of a rollout's runs, but none that ran again."""
    run_ids = {run.id for run in ended}
    servers = db_servers.get_all(cnxt, ended[0].project_id,
                                 [run.server_id for run in ended])
    with changes.begin(cnxt, *servers, pushes=False) as change:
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
        starting.discard_configs(change,
                                 [(row.config, run) for row, run in over])


@changes.retried
def delete_server(cnxt: Context, server: models.Server) -> None:
    """End the runs that a server will now never answer, and forget it."""
    # The change is not given the server, so that it rewrites no list.
    with changes.begin(cnxt) as change:
        db_servers.lock(cnxt, server)
        for found in change.records([
                run.deployment_id for run
                in db_runs.latest_on(cnxt, server.project_id, server.id)
                if run.state in states.OPEN]):
            if found.latest and found.latest.state in states.OPEN:
                change.end(
                    found, State.CANCELLED, Code.SERVER_DELETED,
                    f'{waiting.CANCELLED} Server {server.id} was deleted.')
        db_servers.delete(cnxt, server)


@changes.retried
def erase_output(cnxt: Context, run_id: str) -> None:
    with changes.begin(cnxt) as change:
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
