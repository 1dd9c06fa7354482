# SPDX-License-Identifier: Apache-2.0

"""Gathering the facts about runs, and putting them in the API's form."""

from collections import abc
import functools
from typing import Any

from oslo_config import cfg

from heat.common import context
from heat.common import exception
from heat.common import excerpts
from heat.common.i18n import _
from heat.common import timeutils
from heat.db.software import models
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine import api
from heat.engine.software import audit
from heat.engine.software.rules import derive
from heat.engine.software.rules import diagnosis
from heat.engine.software.rules import states
from heat.engine.software import secrecy

cfg.CONF.import_opt('stderr_in_status_reasons', 'heat.common.config')

_LONGEST_REASON = 1000
# The agent signals if a config has any of these inputs.
_WAYS_TO_SIGNAL = ('deploy_signal_id', 'deploy_auth_url', 'deploy_queue_id')
_SIGNALS = (states.Code.SIGNAL, states.Code.LATE_SIGNAL)
_RUN_FIELDS = ('id', 'deployment_id', 'config_id', 'server_id', 'server_name',
               'stack_id', 'resource_name', 'action', 'state', 'exit_code',
               'code', 'reason', 'started_by', 'ended_by', 'progress',
               'started_by_name', 'rollout_id', 'erased_by', 'script_state')


class Author:
    """Kept in a context, for when Heat acts of its own accord."""

    is_heat = False


def caller(cnxt: context.RequestContext) -> str:
    """Say who is making a request, as the history records it."""
    if cnxt.cache(Author).is_heat:
        return 'heat'
    if cfg.CONF.heat_stack_user_role in cnxt.roles:
        return 'server'
    return str(cnxt.trustor_user_id or cnxt.user_id or 'heat')


def route(server: db_servers.Server | None) -> diagnosis.Route:
    if server and server.is_pushed:
        return diagnosis.Route.UNSEEN
    if server and server.is_polled:
        return diagnosis.Route.POLLED
    return diagnosis.Route.NONE


def first_reason(run: models.Run, server: db_servers.Server | None) -> str:
    """Return a deployment's status reason as a new run begins."""
    if run.is_standalone and route(server) is diagnosis.Route.NONE:
        return str(_(
            'Heat has no way to deliver this to server %s, which is not a '
            'server with a software config transport in any stack of this '
            'project. Register it, or make it an OS::Heat::DeployedServer.')
            % run.server_id)
    return run.reason or str(_('Deploy data available'))


def server_label(run: models.Run) -> str:
    if run.server_name:
        return (f'{excerpts.line(run.server_name)} '
                f'({excerpts.line(run.server_id)})')
    return excerpts.line(run.server_id)


def failure(cnxt: context.RequestContext, record: db_runs.Record) -> str:
    """Say why a deployment failed, for the reasons of the stacks above it."""
    run, row = record.latest, record.deployment
    assert run and row
    reason = excerpts.line(row.status_reason, _LONGEST_REASON)
    if run.code in (states.Code.SET_BY_USER, states.Code.IMPORTED):
        return reason
    sentences = [reason.removesuffix('.'), _('Server: %s') % server_label(run)]
    # After a run with no result, the row has the outputs of an earlier one.
    if run.state == states.State.FAILED and cfg.CONF.stderr_in_status_reasons:
        if end := excerpts.tail(secrecy.masker(cnxt, run, row).value(
                row.output_values.get('deploy_stderr') or '')):
            sentences.append(_('End of stderr: "%s"') % end)
    return '. '.join(map(str, sentences))


def format_run(run: models.Run) -> dict[str, Any]:
    times = {'created_at': run.created_at, 'served_at': run.served_at,
             'published_at': run.started_at if run.config_id else None,
             'ended_at': run.ended_at, 'progress_at': run.progress_at,
             'erased_at': run.erased_at}
    return {**{name: getattr(run, name) for name in _RUN_FIELDS},
            **{name: moment and timeutils.isotime(moment)
               for name, moment in times.items()}}


def format_run_in_full(cnxt: context.RequestContext,
                       run: models.Run) -> dict[str, Any]:
    output = run.output or {'values': None, 'cut': []}
    values, cut = output['values'], output['cut']
    found = db_runs.record(cnxt, run.deployment_id)
    if cut and run.whole_output:
        values, cut = run.whole_output, []
    elif (cut and run.state in states.RESULTS and found.deployment
          and found.latest and found.latest.id == run.id):
        # Until the next run begins, the deployment has the whole output.
        values, cut = found.deployment.output_values, []
    # That one is not masked, and nor is what an earlier release stored.
    values = values and secrecy.masked(
        secrecy.without_hook_log(values),
        secrecy.masker(cnxt, run, found.deployment))
    return {**format_run(run), 'output_values': values, 'output_cut': cut,
            'transitions': run.transitions, **audit.describe(cnxt, run)}


class Explainer:
    """Explains deployments, reading what it needs of each server once."""

    def __init__(self, cnxt: context.RequestContext) -> None:
        self._cnxt = cnxt
        self._server = functools.cache(functools.partial(db_servers.get, cnxt))
        self._running = functools.cache(self._first_unanswered)

    def format_deployment(self, record: db_runs.Record) -> dict[str, Any]:
        run = record.latest
        if run is None:  # an older Heat's, which could not be taken in
            return dict(api.format_software_deployment(record.deployment))
        formatted = {**api.format_software_deployment(record.deployment),
                     'run_id': run.id, 'run_state': run.state,
                     'progress': run.progress,
                     'progress_at': (run.progress_at
                                     and timeutils.isotime(run.progress_at)),
                     'diagnosis': self.diagnose(record)}
        # The row keeps an earlier run's outputs for the resource's dependents.
        # Next to a failure, they would pass for its cause.
        if (run.state in states.UNANSWERED and run.stack_id
                and not (record.deferred
                         or run.code == states.Code.UNREACHABLE)):
            formatted['output_values'] = None
        return formatted

    def diagnose(self, record: db_runs.Record) -> dict[str, str | None]:
        return diagnosis.diagnose(self.facts(record))

    def facts(self, record: db_runs.Record) -> diagnosis.Facts:
        run, deployment = record.latest, record.deployment
        assert run and deployment
        server = self._server(run.project_id, run.server_id)
        inputs = derive.input_values(deployment.config.config)
        signalled = run.code in _SIGNALS
        busy_with = (None if signalled
                     else self._running(run.project_id, run.server_id))
        return diagnosis.Facts(
            run.server_id, deployment.config.group, route(server),
            run.started_at, run.served_at,
            server.row.last_poll_at if server else None,
            server.row.slow_poll_seconds if server else None,
            expects_signal=run.state != states.State.SUCCEEDED,
            can_signal=any(name in inputs for name in _WAYS_TO_SIGNAL),
            signalled=signalled,
            answered_by=(run.ended_by if signalled
                         and run.ended_by != 'server' else None),
            refusal=run.refusal, progress=run.progress,
            progress_at=run.progress_at,
            busy_with=None if busy_with == run.deployment_id else busy_with,
            has_own_agent=bool(server and server.row.agent_key))

    def _first_unanswered(self, project_id: str, server_id: str) -> str | None:
        """Name the first deployment that the last poll brought, unanswered."""
        server = self._server(project_id, server_id)
        if server and server.row.agent_key:
            return next((run.deployment_id for run in db_runs.being_run_on(
                self._cnxt, project_id, [server_id])), None)
        if not (server and server.row.last_poll_served):
            return None
        return next((
            run.deployment_id for _config, run
            in db_runs.configs_for(self._cnxt, project_id, server_id)
            if run and run.served_at == server.row.last_poll_at
            and run.state not in states.RESULTS), None)


def describe(cnxt: context.RequestContext,
             deployment_id: str) -> dict[str, Any]:
    found = db_runs.record(cnxt, deployment_id)
    # Anyone can name a project as a deployment's stack_user_project_id.
    if found.deployment is None or not (
            cnxt.is_admin or found.deployment.tenant == cnxt.project_id
            or caller(cnxt) == 'server'):
        raise not_found(deployment_id)
    return Explainer(cnxt).format_deployment(found)


def describe_all(cnxt: context.RequestContext, filters: abc.Mapping[str, str],
                 limit: int | None = None,
                 marker: str | None = None) -> list[dict[str, Any]]:
    return list(map(Explainer(cnxt).format_deployment,
                    db_runs.records(cnxt, filters, limit, marker)))


def not_found(deployment_id: str) -> exception.NotFound:
    return exception.NotFound(_('Deployment with id %s not found')
                              % deployment_id)
