# SPDX-License-Identifier: Apache-2.0

"""Reading the requests that ask for a page of a list, or for a run."""

from collections import abc
from typing import Any

from heat.api.openstack.v1 import deployment_fields
from heat.common import exception
from heat.common.i18n import _
from heat.common import wsgi
from heat.rpc import deployments as rpc

Json = dict[str, Any]

_LONGEST_PAGE = 1000
_PAGE_RULES = {'status': deployment_fields.RULES['status'],
               'limit': deployment_fields.WHOLE_NUMBER,
               'marker': deployment_fields.ID}

_TIMEOUTS = ('timeout', 'delivery_timeout', 'heartbeat_timeout')
_LIMITS = (*_TIMEOUTS, 'fail_if_lost')
_SECONDS = ({'type': 'integer', 'minimum': 1, 'maximum': 10 ** 9},
            _('a positive whole number of seconds'))
RUN_RULES = {
    'signal_transport': deployment_fields.one_of(
        ('URL_SIGNAL', 'CFN_SIGNAL', 'NO_SIGNAL')),
    **dict.fromkeys(_TIMEOUTS, _SECONDS),
    'fail_if_lost': ({'type': 'boolean'}, _('true or false')),
    'secret_inputs': ({'type': 'array', 'items': {'type': 'string'}},
                      _('a list of the names of inputs')),
}
# Heat sets the status, its reason and the outputs of a run.
_RUN_FIELDS = ('config_id', 'server_id', 'stack_user_project_id', 'action',
               'input_values', 'secret_inputs', 'signal_transport')


def filters(req: wsgi.Request,
            rules: abc.Mapping[str, deployment_fields.Rule]) -> Json:
    """Check a list's parameters, and return those that are not empty."""
    deployment_fields.refuse_unknown(req.params, rules)
    deployment_fields.check(req.params, rules)
    return {name: req.params[name] for name in rules if req.params.get(name)}


def pop_limit(given: Json) -> int:
    """Take the size of a page out of the filters."""
    return min(int(given.pop('limit', _LONGEST_PAGE)), _LONGEST_PAGE)


def asks_for_page(req: wsgi.Request) -> bool:
    return any(req.params.get(name) for name in _PAGE_RULES)


def page(req: wsgi.Request) -> list[Json]:
    deployment_fields.check(req.params, rules=_PAGE_RULES)
    given = {name: value for name, value in req.params.items() if value}
    found = rpc.list_deployments(
        req.context, {name: given[name] for name in ('server_id', 'status')
                      if name in given},
        int(given['limit']) if 'limit' in given else None, given.get('marker'))
    # A caller's own status is known only by the deployments that have it.
    # Clients rely on this refusal to tell that the filter exists.
    if not (found or 'marker' in given
            or given.get('status') in (None, *deployment_fields.STATUSES)):
        raise exception.Invalid(
            reason=_('"status" must be %s, or the status of a deployment '
                     'in this list.') % ', '.join(deployment_fields.STATUSES))
    return found


def run_request(body: Json) -> Json | None:
    """Return what a body asks of a run, or None if it is a plain request."""
    needs_run = any(body.get(name) for name in (*_LIMITS, 'secret_inputs'))
    only_limits = bool(body) and set(body) <= set(_LIMITS)
    deployment_fields.check(
        body, rules=RUN_RULES,
        required=['signal_transport'] if needs_run and not only_limits
        else [])
    if not (body.get('signal_transport') or only_limits):
        return None
    request = {field: body[field] for field in _RUN_FIELDS if body.get(field)}
    # These blanks clear what the last run had. Others mean "not given".
    if body.get('input_values') == {}:
        request['input_values'] = {}
    request.update({name: body[name] or None
                    for name in _LIMITS if name in body})
    return request
