# SPDX-License-Identifier: Apache-2.0

"""Requests that start a run of a deployment outside a stack."""

from typing import Any

from heat.api.openstack.v1 import deployment_fields
from heat.rpc import namespaces

_RULES = {
    'signal_transport': deployment_fields.one_of(
        ('URL_SIGNAL', 'CFN_SIGNAL', 'NO_SIGNAL')),
}
# Heat sets the status, its reason and the outputs of a run.
_FIELDS = ('config_id', 'server_id', 'stack_user_project_id', 'action',
           'input_values', *_RULES)


def wanted(body: dict[str, Any]) -> bool:
    deployment_fields.check(body, rules=_RULES)
    return any(body.get(field) for field in _RULES)


def send(req: Any, method: str, body: dict[str, Any],
         **arguments: str) -> dict[str, Any]:
    # An empty map of values replaces the last run's; other blanks are unset.
    request = {field: body[field] for field in _FIELDS if body.get(field)
               or (field, body.get(field)) == ('input_values', {})}
    return {'software_deployment': namespaces.call(
        req.context, 'standalone_runs', method, request=request, **arguments)}
