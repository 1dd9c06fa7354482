# SPDX-License-Identifier: Apache-2.0

"""Reading the requests that ask for a page of a list, or for a run."""

from typing import Any

from heat.api.openstack.v1 import deployment_fields
from heat.api.openstack.v1 import software_schemas as schemas
from heat.common import exception
from heat.common.i18n import _
from heat.common import wsgi
from heat.rpc import software as rpc

Json = dict[str, Any]

# Heat sets the status, its reason and the outputs of a run.
_RUN_FIELDS = ('config_id', 'server_id', 'stack_user_project_id', 'action',
               'input_values', 'secret_inputs', 'signal_transport')


def asks_for_page(req: wsgi.Request) -> bool:
    return any(req.params.get(name)
               for name in schemas.LIST_DEPLOYMENTS['properties'])


def page(req: wsgi.Request) -> Json:
    given = deployment_fields.check(
        deployment_fields.without_blanks(req.params), schemas.LIST_DEPLOYMENTS)
    limit = int(given['limit']) if 'limit' in given else None
    found: list[Json] = rpc.call(
        req.context, 'list_deployments', marker=given.get('marker'),
        filters={name: given[name] for name in ('server_id', 'status')
                 if name in given}, limit=limit)
    # A caller's own status is known only by the deployments that have it.
    # Clients rely on this refusal to tell that the filter exists.
    if not (found or 'marker' in given
            or given.get('status') in (None, *deployment_fields.STATUSES)):
        raise exception.Invalid(
            reason=_('"status" must be %s, or the status of a deployment '
                     'in this list.') % ', '.join(deployment_fields.STATUSES))
    return schemas.page(req, 'software_deployments', found, limit)


def run_request(body: Json) -> Json | None:
    """Return what a body asks of a run, or None if it is a plain request."""
    needs_run = any(body.get(name)
                    for name in (*schemas.LIMITS, 'secret_inputs'))
    only_limits = bool(body) and set(body) <= set(schemas.LIMITS)
    deployment_fields.check(
        deployment_fields.without_blanks(body),
        schemas.START_RUN if needs_run and not only_limits
        else schemas.LIMIT_RUN)
    if not (body.get('signal_transport') or only_limits):
        return None
    request = {field: body[field] for field in _RUN_FIELDS if body.get(field)}
    # These blanks clear what the last run had. Others mean "not given".
    if body.get('input_values') == {}:
        request['input_values'] = {}
    request.update({name: body[name] or None
                    for name in schemas.LIMITS if name in body})
    return request
