# SPDX-License-Identifier: Apache-2.0

"""The tokens with which machines register themselves."""

from webob import exc

from heat.api.openstack.v1 import deployment_fields as fields
from heat.api.openstack.v1 import software_schemas as schemas
from heat.api.openstack.v1 import util
from heat.common import exception
from heat.common.i18n import _
from heat.common import serializers
from heat.common import wsgi
from heat.rpc import software as rpc

ROUTES = [
    {'name': f'software_enrolment_token_{action}', 'action': action,
     'url': url, 'method': method}
    for action, method, url in (('index', 'GET', ''), ('create', 'POST', ''),
                                ('delete', 'DELETE', '/{token_id}'))]


class SoftwareEnrolmentTokenController:
    REQUEST_SCOPE = 'software_enrolment_tokens'

    @util.registered_policy_enforce
    def index(self, req: wsgi.Request) -> fields.Json:
        """List the project's tokens that have not expired, oldest first."""
        if req.GET:
            raise exception.Invalid(reason=_('this list takes no parameter.'))
        return {'software_enrolment_tokens': rpc.call(
            req.context, 'list_enrolment_tokens')}

    @util.registered_policy_enforce
    def create(self, req: wsgi.Request, body: object = None) -> fields.Json:
        given = fields.check({} if body is None else body,
                             schemas.CREATE_TOKEN)
        return {'software_enrolment_token': rpc.call(
            req.context, 'create_enrolment_token',
            expires_in=int(given.get('expires_in', 24 * 3600)),
            uses=int(given.get('uses', 1)),
            tags=list(dict.fromkeys(given.get('tags', ()))))}

    @util.registered_policy_enforce
    def delete(self, req: wsgi.Request, token_id: str,
               body: object = None) -> None:
        rpc.call(req.context, 'revoke_enrolment_token',
                 **fields.check({'token_id': token_id}, schemas.TOKEN_PATH))
        raise exc.HTTPNoContent()


def create_resource() -> wsgi.Resource:
    return wsgi.Resource(SoftwareEnrolmentTokenController(),
                         wsgi.JSONRequestDeserializer(),
                         serializers.JSONResponseSerializer())
