# SPDX-License-Identifier: Apache-2.0

"""Reading a deployment with its runs, as every operation does first."""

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
from heat.engine.deployments import explain
from heat.engine.deployments import publish
from heat.engine.deployments import upgrade

Context = context.RequestContext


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


def record(cnxt: Context, deployment_id: str) -> db_runs.Record:
    found: db_runs.Record = db_runs.record(cnxt, deployment_id)
    return found if upgrade.agrees(found) else _import(cnxt, deployment_id)


@changes.retried
def _import(cnxt: Context, deployment_id: str) -> db_runs.Record:
    with changes.begin(cnxt) as change:
        return change.record(deployment_id)


def describe(cnxt: Context, deployment_id: str) -> dict[str, Any]:
    found = record(cnxt, deployment_id)
    # Anyone can name a project as a deployment's stack_user_project_id.
    if found.deployment is None or not (
            cnxt.is_admin or found.deployment.tenant == cnxt.project_id
            or explain.caller(cnxt) == changes.SERVER):
        raise not_found(deployment_id)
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


def not_found(deployment_id: str) -> exception.NotFound:
    return exception.NotFound(_('Deployment with id %s not found')
                              % deployment_id)


def server_of(cnxt: Context, deployment_id: str) -> db_servers.Server | None:
    run = record(cnxt, deployment_id).latest
    return db_servers.get(cnxt, run.project_id, run.server_id) if run else None


def new_run(change: changes.Change, target: Target,
            action: str | None) -> models.Run:
    name = next((server.row.name for server in change.servers), None)
    return models.Run(**vars(target), action=action, server_name=name)
