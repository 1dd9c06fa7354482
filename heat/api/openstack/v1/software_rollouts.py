# SPDX-License-Identifier: Apache-2.0

"""Rollouts: one config, run on many servers by the engine."""

from collections import abc
from typing import Any

from webob import exc

from heat.api.openstack.v1 import deployment_fields as fields
from heat.api.openstack.v1 import deployment_requests
from heat.api.openstack.v1 import util
from heat.common import exception
from heat.common.i18n import _
from heat.common import serializers
from heat.common import wsgi
from heat.engine.deployments import rollout_policy
from heat.engine.rollouts import standing
from heat.rpc import rollouts as rpc

Json = dict[str, Any]

_MOST_SERVERS = 10000
_FLAG: fields.Rule = {'type': 'boolean'}, _('true or false')
# Each count or percentage, with the least that it may be.
_AMOUNTS = {'canary': 0, 'max_parallel': 1, 'max_errors': 0}

_RETRY_RULES = {
    **{name: rule for name, rule in deployment_requests.RUN_RULES.items()
       if name not in ('signal_transport', 'secret_inputs')},
    'skip_silent': _FLAG,
    'comment': ({'type': 'string', 'maxLength': 255},
                _('text of at most 255 characters')),
    'request_key': fields.LONG_ID,
}
_CREATE_RULES = {
    'config_id': fields.LONG_ID,
    'servers': ({'type': 'array', 'minItems': 1, 'maxItems': _MOST_SERVERS,
                 'items': {'type': 'string', 'pattern': r'^[ -~]{1,36}\Z'}},
                _('a list of 1 to %d server IDs') % _MOST_SERVERS),
    'input_values': ({'type': 'object'}, _('a map')),
    'secret_inputs': deployment_requests.RUN_RULES['secret_inputs'],
    'action': fields.ACTION,
    'signal_transport': fields.one_of(('URL_SIGNAL', 'CFN_SIGNAL')),
    'keep': _FLAG,
    'allow_unknown': _FLAG,
    **_RETRY_RULES,
}
_FILTERS = {'status': fields.one_of(standing.STATUSES), 'marker': fields.ID,
            'limit': fields.WHOLE_NUMBER}


class SoftwareRolloutController:
    REQUEST_SCOPE = 'software_rollouts'

    @util.registered_policy_enforce
    def index(self, req: wsgi.Request) -> Json:
        """List rollouts, newest first."""
        given = deployment_requests.filters(req, _FILTERS)
        limit = deployment_requests.pop_limit(given)
        return {'software_rollouts': rpc.index(req.context, limit, **given)}

    @util.registered_policy_enforce
    def create(self, req: wsgi.Request, body: object = None) -> Json:
        """Start a rollout, and answer without waiting for it."""
        request = _read(body, _CREATE_RULES, ['config_id', 'servers'])
        return {'software_rollout': rpc.create(req.context, request)}

    @util.registered_policy_enforce
    def show(self, req: wsgi.Request, rollout_id: str) -> Json:
        return {'software_rollout': rpc.show(req.context, _id(rollout_id))}

    @util.registered_policy_enforce
    def cancel(self, req: wsgi.Request, rollout_id: str,
               body: object = None) -> Json:
        return {'software_rollout': rpc.cancel(req.context, _id(rollout_id))}

    @util.registered_policy_enforce
    def delete(self, req: wsgi.Request, rollout_id: str,
               body: object = None) -> None:
        rpc.delete(req.context, _id(rollout_id))
        raise exc.HTTPNoContent()

    @util.registered_policy_enforce
    def retry(self, req: wsgi.Request, rollout_id: str,
              body: object = None) -> Json:
        """Start a rollout on the servers where this one did not succeed."""
        return {'software_rollout': rpc.retry(req.context, _id(rollout_id),
                                              _read(body, _RETRY_RULES))}


def _id(rollout_id: str) -> str:
    fields.check({'rollout_id': rollout_id}, {'rollout_id': fields.LONG_ID})
    return rollout_id


def _read(body: object, rules: abc.Mapping[str, fields.Rule],
          required: abc.Collection[str] = ()) -> Json:
    """Check a body, and return the fields that are not null."""
    if not isinstance(body, dict | None):
        raise exception.Invalid(reason=_('the body must be a JSON object.'))
    given = {name: value for name, value in (body or {}).items()
             if value is not None}
    # A misspelt limit would let a script loose on every server.
    if unknown := sorted(given.keys() - rules.keys() - _AMOUNTS.keys()):
        raise exception.Invalid(
            reason=_('%a is not a field of this request.') % unknown[0][:64])
    fields.check(given, rules, required=[*required, *given])
    for name in given.keys() & _AMOUNTS.keys():
        try:
            rollout_policy.Amount.parse(given[name], f'"{name}"',
                                        _AMOUNTS[name])
        except ValueError as error:
            raise exception.Invalid(reason=f'{error}.') from None
    return given


def routes() -> list[dict[str, str]]:
    return [{'name': f'software_rollout_{action}', 'url': url,
             'action': action, 'method': method}
            for action, method, url in (
                ('index', 'GET', ''), ('create', 'POST', ''),
                ('show', 'GET', '/{rollout_id}'),
                ('delete', 'DELETE', '/{rollout_id}'),
                ('cancel', 'POST', '/{rollout_id}/cancel'),
                ('retry', 'POST', '/{rollout_id}/retry'))]


def create_resource() -> wsgi.Resource:
    return wsgi.Resource(SoftwareRolloutController(),
                         wsgi.JSONRequestDeserializer(),
                         serializers.JSONResponseSerializer())
