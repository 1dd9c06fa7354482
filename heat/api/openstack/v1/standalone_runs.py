# SPDX-License-Identifier: Apache-2.0

"""Requests that start a run of a deployment outside a stack, or limit it."""

from typing import Any

from heat.api.openstack.v1 import deployment_fields
from heat.common.i18n import _
from heat.rpc import namespaces

_LIMITS = ('timeout', 'delivery_timeout')
_SECONDS = ({'type': 'integer', 'minimum': 1, 'maximum': 10 ** 9},
            _('a positive whole number of seconds'))
_RULES = {
    'signal_transport': deployment_fields.one_of(
        ('URL_SIGNAL', 'CFN_SIGNAL', 'NO_SIGNAL')),
    **dict.fromkeys(_LIMITS, _SECONDS),
}
# Heat sets the status, its reason and the outputs of a run.
_FIELDS = ('config_id', 'server_id', 'stack_user_project_id', 'action',
           'input_values', 'signal_transport')


def wanted(body: dict[str, Any]) -> bool:
    limited = any(body.get(name) for name in _LIMITS)
    only_limits = bool(body) and set(body) <= set(_LIMITS)
    deployment_fields.check(
        body, rules=_RULES,
        required=['signal_transport'] if limited and not only_limits else [])
    return bool(body.get('signal_transport')) or only_limits


def send(req: Any, method: str, body: dict[str, Any],
         **arguments: str) -> dict[str, Any]:
    request = {field: body[field] for field in _FIELDS if body.get(field)}
    # These blanks clear what the last run had. Others mean "not given".
    if body.get('input_values') == {}:
        request['input_values'] = {}
    request.update({name: body[name] or None
                    for name in _LIMITS if name in body})
    return {'software_deployment': namespaces.call(
        req.context, 'standalone_runs', method, request=request, **arguments)}
