# SPDX-License-Identifier: Apache-2.0

"""The end of a deployment or a server."""

from heat.common import context
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import change as changes
from heat.engine.deployments import explain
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
                starting.discard_config(change, config, latest)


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
            starting.discard_config(change, row.config, run)


def delete_server(cnxt: Context, server: models.Server) -> None:
    """End the runs that a server will now never answer, and forget it."""
    for run in db_runs.latest_on(cnxt, server.project_id, server.id):
        if run.state in states.OPEN:
            waiting.cancel(
                cnxt, run.deployment_id, Code.SERVER_DELETED,
                f'{waiting.CANCELLED} Server {server.id} was deleted.')
    db_servers.delete(cnxt, server)
