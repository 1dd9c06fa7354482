# SPDX-License-Identifier: Apache-2.0

"""The engine's side of the calls that users make about runs."""

from typing import Any

from oslo_utils import timeutils

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.db import api as db_api
from heat.db.software import runs as db_runs
from heat.engine.software import explain
from heat.engine.software import runs
from heat.engine.software import signals
from heat.engine.software import standalone
from heat.rpc import software as rpc

Context = context.RequestContext
Json = dict[str, Any]


class Endpoint:
    target = rpc.TARGET

    @context.request_context
    def signal_deployment(self, cnxt: Context, deployment_id: str,
                          reading: signal_body.Reading) -> None:
        db_api.software_deployment_get(cnxt, deployment_id)  # the caller's?
        signals.signal(cnxt, deployment_id, reading, explain.caller(cnxt))

    @context.request_context
    def list_deployments(self, cnxt: Context, filters: dict[str, str],
                         limit: int | None, marker: str | None) -> list[Json]:
        return explain.describe_all(cnxt, filters, limit, marker)

    @context.request_context
    def create_deployment(self, cnxt: Context, request: Json) -> Json:
        return explain.describe(cnxt, standalone.create(cnxt, request))

    @context.request_context
    def rerun_deployment(self, cnxt: Context, deployment_id: str,
                         request: Json) -> Json:
        standalone.rerun(cnxt, deployment_id, request)
        return explain.describe(cnxt, deployment_id)

    @context.request_context
    def list_runs(self, cnxt: Context, **filters: Any) -> list[Json]:
        for name in {'since', 'ended_since'}.intersection(filters):
            filters[name] = timeutils.normalize_time(
                timeutils.parse_isotime(filters[name]))
        return [explain.format_run(run)
                for run in db_runs.history(cnxt, **filters)]

    @context.request_context
    def show_run(self, cnxt: Context, run_id: str) -> Json:
        return explain.format_run_in_full(cnxt, _run(cnxt, run_id))

    @context.request_context
    def erase_run(self, cnxt: Context, run_id: str) -> None:
        runs.erase_output(cnxt, _run(cnxt, run_id).id)


def _run(cnxt: Context, run_id: str) -> db_runs.Run:
    run: db_runs.Run | None = db_runs.get(cnxt, run_id)
    if run is None:
        raise exception.NotFound(_('Run with id %s not found') % run_id)
    return run
