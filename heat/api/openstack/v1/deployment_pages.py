# SPDX-License-Identifier: Apache-2.0

"""Requests for part of the list of software deployments."""

from typing import Any

from heat.api.openstack.v1 import deployment_fields
from heat.common import exception
from heat.common.i18n import _
from heat.rpc import namespaces

_RULES = {
    'status': deployment_fields.RULES['status'],
    'limit': ({'type': 'string', 'pattern': r'^[0-9]{1,9}\Z'},
              _('a whole number')),
    'marker': deployment_fields.RULES['server_id'],
}


def wanted(req: Any) -> bool:
    return any(req.params.get(name) for name in _RULES)


def get(req: Any) -> dict[str, Any]:
    deployment_fields.check(req.params, rules=_RULES)
    given = {name: value for name, value in req.params.items() if value}
    page = namespaces.call(
        req.context, 'deployment_pages', 'get', marker=given.get('marker'),
        limit=int(given['limit']) if 'limit' in given else None,
        filters={name: given[name] for name in ('server_id', 'status')
                 if name in given})
    # A caller's own status is known only by the deployments that have it.
    # Clients rely on this refusal to tell that the filter exists.
    if not (page or 'marker' in given
            or given.get('status') in (None, *deployment_fields.STATUSES)):
        raise exception.Invalid(
            reason=_('"status" must be %s, or the status of a deployment '
                     'in this list.') % ', '.join(deployment_fields.STATUSES))
    return {'software_deployments': page}
