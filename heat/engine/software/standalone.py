# SPDX-License-Identifier: Apache-2.0

"""Requests through the API for deployments, which need no stack."""

from typing import Any
import uuid

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db.software import runs as db_runs
from heat.engine.resources.openstack.heat import software_deployment
from heat.engine.software import quotas
from heat.engine.software.rules import derive
from heat.engine.software.rules import limits
from heat.engine.software import runs
from heat.engine.software import signal_urls
from heat.engine.software import timeouts

Context = context.RequestContext
Fields = dict[str, Any]

_BASE_URLS = {'URL_SIGNAL': capability.api_url,
              'CFN_SIGNAL': capability.cfn_url}


def create(cnxt: Context, fields: Fields) -> str:
    """Make a deployment with its first run, and return its ID."""
    quotas.check_deployments(cnxt)
    quotas.check_configs(cnxt)
    target = runs.Target(str(cnxt.project_id), str(uuid.uuid4()),
                         fields['server_id'])
    _start(cnxt, target, db_runs.Record(), {'action': 'CREATE', **fields})
    return target.deployment_id


def rerun(cnxt: Context, deployment_id: str, fields: Fields) -> None:
    """Start a new run, or without a transport, change this run's limits."""
    row = db_api.software_deployment_get(cnxt, deployment_id)
    record = db_runs.record(cnxt, deployment_id)
    last = record.latest
    assert last
    if 'signal_transport' not in fields:
        if not last.is_standalone:
            raise exception.Invalid(
                reason=_('a limit needs a "signal_transport".'))
        return timeouts.set_limits(cnxt, deployment_id, {
            name: fields[name] for name in limits.NAMES if name in fields})
    if last.stack_id:
        raise exception.Invalid(
            reason=_('this deployment belongs to a stack, so only a stack '
                     'update can start its runs.'))
    if not last.is_standalone:
        quotas.check_configs(cnxt)
    _start(cnxt, runs.Target.of_run(last), record, {
        'action': 'UPDATE', 'config_id': row.config_id,
        'input_values': row.input_values,
        **{name: getattr(last, name) for name in limits.NAMES}, **fields})


def rerun_if_implied(cnxt: Context, deployment_id: str, status: str | None,
                     **fields: Any) -> bool:
    """Start the new run that a plain update amounts to, if it does.

    Otherwise the server would get a config with no values, or an old URL
    would work again.
    """
    row = db_api.software_deployment_get(cnxt, deployment_id)
    is_revived = status == 'IN_PROGRESS' and row.status in ('COMPLETE',
                                                            'FAILED')
    is_switched = fields['config_id'] not in (None, '', row.config_id)
    if derive.owner(row.config.config) != row.id or not (is_revived
                                                         or is_switched):
        return False
    transport = derive.input_values(
        row.config.config)['deploy_signal_transport']
    rerun(cnxt, deployment_id, {
        'signal_transport': transport,
        **{name: value for name, value in fields.items() if value}})
    return True


def _start(cnxt: Context, target: runs.Target, record: db_runs.Record,
           fields: Fields) -> None:
    runs.start(cnxt, target, prepare(
        source_of(cnxt, fields['config_id']), target, record, fields,
        base_url(cnxt, fields['signal_transport'])))


def source_of(cnxt: Context, config_id: str) -> derive.Config:
    source = db_api.software_config_get(cnxt, config_id)
    return derive.Config(source.name, source.group, source.config)


def base_url(cnxt: Context, transport: str) -> str | None:
    """Return where servers signal to, if they do."""
    return _BASE_URLS[transport](cnxt) if transport in _BASE_URLS else None


def prepare(source: derive.Config, target: runs.Target,
            record: db_runs.Record, fields: Fields,
            signal_base: str | None) -> runs.Request:
    """Derive the config for one run."""
    action, values = fields['action'], fields.get('input_values') or {}
    supplied = {'deploy_server_id': target.server_id, 'deploy_action': action,
                'deploy_signal_transport': fields['signal_transport']}
    if signal_base:
        supplied['deploy_signal_id'] = signal_urls.issue(
            signal_base, target.deployment_id, record)
        supplied['deploy_signal_verb'] = signal_urls.VERB
    # What was secret in the last run stays so.
    earlier = record.deployment and derive.secret_inputs(
        record.deployment.config.config)
    config = derive.standalone(
        source, target.deployment_id, values, supplied,
        software_deployment.SoftwareDeployment.DERIVED_CONFIG_INPUTS,
        [*(fields.get('secret_inputs') or ()),
         *(name for name in earlier or () if name in values)])
    return runs.Request(
        action, config, values, bool(signal_base),
        {name: fields.get(name) for name in limits.NAMES},
        fields.get('stack_user_project_id'))
