# SPDX-License-Identifier: Apache-2.0

"""Runs of deployments that are in no stack."""

from typing import Any
import uuid

from oslo_utils import excutils
from oslo_utils import timeutils

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db import owned_configs
from heat.db import physical_ids
from heat.db import run_notes
from heat.engine.deployments import derive
from heat.engine.deployments import diagnosis
from heat.engine.deployments import examiner
from heat.engine.deployments import holds
from heat.engine.deployments import run_urls
from heat.engine.deployments import runs
from heat.rpc import api as rpc_api
from heat.rpc import namespaces

_BASE_URLS = {'URL_SIGNAL': capability.api_url,
              'CFN_SIGNAL': capability.cfn_url}


class Endpoint:
    target = namespaces.target('standalone_runs')

    def __init__(self, engine: Any) -> None:
        self._engine = engine

    @context.request_context
    def create(self, cnxt: Any, request: dict[str, Any]) -> Any:
        self._engine._check_deployment_quota(cnxt)
        self._engine._check_config_quota(cnxt)
        row = {'id': str(uuid.uuid4()), 'tenant': cnxt.project_id,
               'server_id': request['server_id'],
               'stack_user_project_id': request.get('stack_user_project_id')}
        source = owned_configs.source_of(
            db_api.software_config_get(cnxt, request['config_id']))
        config, fields = _prepare(cnxt, row, source,
                                  {'action': 'CREATE', **request}, None)

        created = owned_configs.create_with(cnxt, config, {**row, **fields})
        try:
            self._publish(cnxt, created)
        except Exception:
            with excutils.save_and_reraise_exception():
                owned_configs.delete_with(cnxt, created.id)
                self._publish(cnxt, created)  # it may have gone half way
        return self._describe(cnxt, created)

    @context.request_context
    def rerun(self, cnxt: Any, deployment_id: str,
              request: dict[str, Any]) -> Any:
        last = runs.Run.load(cnxt, deployment_id)
        before = last.deployment
        if 'signal_transport' not in request:
            return self._relimit(last, request)
        if physical_ids.resources(cnxt, deployment_id):
            raise exception.Invalid(
                reason=_('this deployment belongs to a stack, so only a stack '
                         'update can start its runs.'))
        if not owned_configs.is_owned(before):
            self._engine._check_config_quota(cnxt)
        config_id = request.get('config_id', before.config_id)
        source = owned_configs.source_of(
            before.config if config_id == before.config_id
            else db_api.software_config_get(cnxt, config_id))
        config, fields = _prepare(cnxt, before, source, {
            'action': 'UPDATE', 'input_values': before.input_values,
            **_limits(run_notes.of(before)), **request}, last)

        after = owned_configs.switch(
            cnxt, deployment_id, config,
            {**fields, 'updated_at': timeutils.utcnow()})
        try:
            self._publish(cnxt, after)
        except Exception:
            with excutils.save_and_reraise_exception():
                runs.Run(cnxt, after).call_off(
                    _('The run could not be published to the server.'))
        return self._describe(cnxt, after)

    def run_implied_by(self, cnxt: Any, deployment_id: str,
                       config_id: str | None, status: str | None,
                       **fields: Any) -> Any:
        """Start the new run that a plain update amounts to, if it does.

        Otherwise the server would get a config with no values, or an old URL
        would work again.
        """
        run = runs.Run.load(cnxt, deployment_id)
        revived = (status == rpc_api.SOFTWARE_DEPLOYMENT_IN_PROGRESS
                   and not run.waiting)
        switched = config_id and config_id != run.deployment.config_id
        if not (owned_configs.is_owned(run.deployment)
                and (revived or switched)):
            return None
        fields.update(config_id=config_id,
                      signal_transport=run.inputs['deploy_signal_transport'])
        return self.rerun(cnxt, deployment_id, {
            name: value for name, value in fields.items() if value})

    def withdraw_if_unanswered(self, cnxt: Any, deployment_id: str) -> None:
        deployment = runs.Run.load(cnxt, deployment_id).deployment
        if owned_configs.is_withdrawn(deployment):
            self._publish(cnxt, deployment)

    def _relimit(self, run: runs.Run, request: dict[str, Any]) -> Any:
        row = run.deployment
        if not owned_configs.is_owned(row):
            raise exception.Invalid(
                reason=_('a timeout needs a "signal_transport".'))
        if request.get(examiner.DELIVERY_TIMEOUT):
            examiner.Examiner.of(run).check_delivery_is_seen()
        self._describe(run.cnxt, row)  # a deadline that has passed stands
        run_notes.add(run.cnxt, row.config_id, row.id, **_limits(request))
        return self._describe(run.cnxt,
                              runs.Run.load(run.cnxt, row.id).deployment)

    def _describe(self, cnxt: Any, deployment: Any) -> Any:
        return self._engine.software_config.observer.describe(
            cnxt, [deployment])[0]

    def _publish(self, cnxt: Any, deployment: Any) -> None:
        self._engine.software_config._push_metadata_software_deployments(
            cnxt, deployment.server_id, deployment.stack_user_project_id)


def _limits(fields: dict[str, Any]) -> dict[str, int | None]:
    return {name: fields[name] for name in examiner.LIMITS if name in fields}


def _prepare(cnxt: Any, row: Any, source: owned_configs.Source,
             request: dict[str, Any], last: runs.Run | None
             ) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the run's config, and the deployment's fields for it."""
    transport, action = request['signal_transport'], request['action']
    values = request.get('input_values') or {}
    holds.refuse_if_held(cnxt, row['server_id'])
    derive.check_action(source.group, source.body['config'], action)
    supplied = {'deploy_server_id': row['server_id'], 'deploy_action': action,
                'deploy_signal_transport': transport}
    if transport in _BASE_URLS:
        supplied['deploy_signal_id'] = run_urls.issue(
            _BASE_URLS[transport](cnxt), row['id'], last)
        supplied['deploy_signal_verb'] = run_urls.VERB
        status, reason = 'IN_PROGRESS', _('Deploy data available')
    else:
        status, reason = 'COMPLETE', _('Not waiting for outputs signal')
    server = examiner.Examiner(cnxt, row['server_id'], row['tenant'])
    if request.get(examiner.DELIVERY_TIMEOUT):
        server.check_delivery_is_seen()
    if server.route is diagnosis.Route.NONE:
        reason = _('Heat has no way to deliver this to server %s, which is '
                   'not a server with a software config transport in any '
                   'stack of this project. Register it as an '
                   'OS::Heat::DeployedServer.') % row['server_id']

    inputs = derive.inputs(source.body['inputs'], values, supplied)
    config = source.derived(row, inputs)
    config['config'] = run_notes.added(config['config'], row['id'],
                                       withdraw=True, **_limits(request))
    return config, {
        'input_values': values, 'output_values': None, 'action': action,
        'status': status, 'status_reason': str(reason)}
