# SPDX-License-Identifier: Apache-2.0

"""The servers that Heat can deliver to."""

import jsonschema
from webob import exc

from heat.api.openstack.v1 import deployment_fields
from heat.api.openstack.v1 import software_schemas as schemas
from heat.api.openstack.v1 import util
from heat.common import exception
from heat.common.i18n import _
from heat.common import serializers
from heat.common import wsgi
from heat.engine.software.rules import tags
from heat.rpc import software as rpc

Json = deployment_fields.Json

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


def _read(body: object, schema: Json) -> Json:
    fields = deployment_fields.check({} if body is None else body, schema)
    if 'tags' in fields:
        fields['tags'] = list(dict.fromkeys(fields['tags']))
    return fields


def _call(req: wsgi.Request, method: str, server_id: str,
          **arguments: object) -> Json:
    if not jsonschema.Draft7Validator(deployment_fields.ID).is_valid(
            server_id):
        raise exception.NotFound(_('Server with id %s not found')
                                 % ascii(server_id[:60]))
    return {'software_server': rpc.call(req.context, method,
                                        server_id=server_id, **arguments)}


class SoftwareServerController:
    REQUEST_SCOPE = 'software_servers'

    @util.registered_policy_enforce
    def index(self, req: wsgi.Request) -> Json:
        """List the project's servers, by name."""
        filters = schemas.with_limit(_read({
            **req.GET, 'tag': req.GET.getall('tag'),
            **{name: ','.join(req.GET.getall(name)).split(',')
               for name in tags.FILTERS if name in req.GET},
        }, schemas.LIST_SERVERS))
        for flag in {'held', 'behind'}.intersection(filters):
            filters[flag] = filters[flag].lower() == 'true'
        filters['tags'] = filters.pop('tag') + filters.get('tags', [])
        return schemas.page(req, 'software_servers', rpc.call(
            req.context, 'list_servers', **filters), filters['limit'])

    @util.registered_policy_enforce
    def show(self, req: wsgi.Request, server_id: str) -> Json:
        return _call(req, 'show_server', server_id)

    @util.registered_policy_enforce
    def create(self, req: wsgi.Request, body: object = None) -> Json:
        """Register a machine that has no stack."""
        fields = _read(body, schemas.CREATE_SERVER)
        return {'software_server': rpc.call(
            req.context, 'register_server', name=fields['name'],
            tags=fields.get('tags', []))}

    @util.registered_policy_enforce
    def update(self, req: wsgi.Request, server_id: str,
               body: object = None) -> Json:
        """Replace a server's tags, or a registered server's name."""
        return _call(req, 'update_server', server_id, fields=_read(
            body or {}, schemas.UPDATE_SERVER if body else schemas.TAG_SERVER))

    @util.registered_policy_enforce
    def delete(self, req: wsgi.Request, server_id: str,
               body: object = None) -> None:
        _call(req, 'delete_server', server_id)
        raise exc.HTTPNoContent()

    @util.registered_policy_enforce
    def replace_poll_url(self, req: wsgi.Request, server_id: str,
                         body: object = None) -> Json:
        return _call(req, 'replace_poll_url', server_id)

    @util.registered_policy_enforce
    def hold(self, req: wsgi.Request, server_id: str,
             body: object = None) -> Json:
        return _call(req, 'hold_server', server_id,
                     reason=_read(body, schemas.HOLD_SERVER).get('reason'))

    @util.registered_policy_enforce
    def release(self, req: wsgi.Request, server_id: str,
                body: object = None) -> None:
        _call(req, 'release_server', server_id)
        raise exc.HTTPNoContent()


def create_resource() -> wsgi.Resource:
    return wsgi.Resource(SoftwareServerController(),
                         wsgi.JSONRequestDeserializer(),
                         serializers.JSONResponseSerializer())
