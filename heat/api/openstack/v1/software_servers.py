# SPDX-License-Identifier: Apache-2.0

"""The servers that Heat can deliver to."""

from collections import abc
from typing import Any

import jsonschema
from webob import exc

from heat.api.openstack.v1 import deployment_fields
from heat.api.openstack.v1 import deployment_requests
from heat.api.openstack.v1 import util
from heat.common import exception
from heat.common.i18n import _
from heat.common import serializers
from heat.common import wsgi
from heat.rpc import servers as rpc

Json = dict[str, Any]
Rules = abc.Mapping[str, deployment_fields.Rule]

ROUTES = [
    {'name': f'software_server_{action}', 'action': action, 'url': url,
     'method': method}
    for action, method, url in (
        ('index', 'GET', ''),
        ('create', 'POST', ''),
        ('show', 'GET', '/{server_id}'),
        ('update', 'PATCH', '/{server_id}'),
        ('update', 'PUT', '/{server_id}'),
        ('delete', 'DELETE', '/{server_id}'),
        ('replace_poll_url', 'POST', '/{server_id}/poll_url'),
        ('hold', 'PUT', '/{server_id}/hold'),
        ('release', 'DELETE', '/{server_id}/hold'))]

_ID = deployment_fields.ID
# MySQL's usual character set ends at U+FFFF.
_NAME: deployment_fields.Rule = (
    {'type': 'string',
     'pattern': r'^[^\x00\ud800-\udfff\U00010000-\U0010ffff]{1,255}\Z'},
    _('text of 1 to 255 characters, with no NUL and none beyond U+FFFF'))
_TAGS: deployment_fields.Rule = (
    {'type': 'array', 'maxItems': 50,
     'items': {'type': 'string',
               'pattern': r'^[^,/\x00\ud800-\udfff]{1,60}\Z'}},
    _('at most 50 tags, each of 1 to 60 characters and with no comma, slash '
      'or NUL'))
_FIELDS: Rules = {'name': _NAME, 'tags': _TAGS}
_HOLD: Rules = {'reason': ({'type': ['string', 'null'], 'maxLength': 255},
                           _('text of at most 255 characters'))}
_FLAG = ({'type': 'string', 'pattern': r'(?i)^(true|false)\Z'},
         _('true or false'))
_FILTERS: Rules = {
    'name': _NAME, 'tag': _TAGS, 'stack_id': _ID, 'marker': _ID,
    'reachability': deployment_fields.one_of(
        ('ONLINE', 'BUSY', 'SILENT', 'NEVER_POLLED', 'UNKNOWN')),
    'held': _FLAG, 'behind': _FLAG, 'limit': deployment_fields.WHOLE_NUMBER,
}


def _checked(given: object, rules: Rules,
             required: abc.Collection[str] = ()) -> Json:
    if not isinstance(given, dict):
        raise exception.Invalid(reason=_('the body must be a JSON object.'))
    deployment_fields.refuse_unknown(given, rules)
    deployment_fields.check(given, {
        field: rule for field, rule in rules.items()
        if field in given or field in required}, required=rules)
    return given


def _id(server_id: str) -> str:
    if not jsonschema.Draft7Validator(_ID[0]).is_valid(server_id):
        raise exception.NotFound(_('Server with id %s not found')
                                 % ascii(server_id[:60]))
    return server_id


def _fields(body: object, required: abc.Collection[str] = ()) -> Json:
    fields = _checked(body, _FIELDS, required)
    if 'tags' in fields:
        fields['tags'] = list(dict.fromkeys(fields['tags']))
    return fields


class SoftwareServerController:
    REQUEST_SCOPE = 'software_servers'

    @util.registered_policy_enforce
    def index(self, req: wsgi.Request) -> Json:
        """List the project's servers, by name."""
        filters = _checked({**req.GET, 'tag': req.GET.getall('tag')}, _FILTERS)
        for flag in {'held', 'behind'}.intersection(filters):
            filters[flag] = filters[flag].lower() == 'true'
        limit = deployment_requests.pop_limit(filters)
        filters['tags'] = filters.pop('tag')
        return {'software_servers': rpc.index(req.context, limit, **filters)}

    @util.registered_policy_enforce
    def show(self, req: wsgi.Request, server_id: str) -> Json:
        return {'software_server': rpc.show(req.context, _id(server_id))}

    @util.registered_policy_enforce
    def create(self, req: wsgi.Request, body: object = None) -> Json:
        """Register a machine that has no stack."""
        fields = _fields({} if body is None else body, required=['name'])
        return {'software_server': rpc.register(req.context, fields['name'],
                                                fields.get('tags', []))}

    @util.registered_policy_enforce
    def update(self, req: wsgi.Request, server_id: str,
               body: object = None) -> Json:
        """Replace a server's tags, or a registered server's name."""
        fields = _fields(body or {}, required=[] if body else ['tags'])
        return {'software_server': rpc.update(req.context, _id(server_id),
                                              fields)}

    @util.registered_policy_enforce
    def delete(self, req: wsgi.Request, server_id: str,
               body: object = None) -> None:
        rpc.delete(req.context, _id(server_id))
        raise exc.HTTPNoContent()

    @util.registered_policy_enforce
    def replace_poll_url(self, req: wsgi.Request, server_id: str,
                         body: object = None) -> Json:
        return {'software_server': rpc.replace_poll_url(req.context,
                                                        _id(server_id))}

    @util.registered_policy_enforce
    def hold(self, req: wsgi.Request, server_id: str,
             body: object = None) -> Json:
        reason = _checked({} if body is None else body, _HOLD).get('reason')
        return {'software_server': rpc.hold(req.context, _id(server_id),
                                            reason)}

    @util.registered_policy_enforce
    def release(self, req: wsgi.Request, server_id: str,
                body: object = None) -> None:
        rpc.release(req.context, _id(server_id))
        raise exc.HTTPNoContent()


def create_resource() -> wsgi.Resource:
    return wsgi.Resource(SoftwareServerController(),
                         wsgi.JSONRequestDeserializer(),
                         serializers.JSONResponseSerializer())
