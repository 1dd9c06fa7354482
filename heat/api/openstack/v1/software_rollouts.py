# SPDX-License-Identifier: Apache-2.0

"""Rollouts: one config, run on many servers by the engine."""

from webob import exc

from heat.api.openstack.v1 import deployment_fields as fields
from heat.api.openstack.v1 import software_schemas as schemas
from heat.api.openstack.v1 import util
from heat.common import serializers
from heat.common import wsgi
from heat.rpc import software as rpc

Json = fields.Json


class SoftwareRolloutController:
    REQUEST_SCOPE = 'software_rollouts'

    @util.registered_policy_enforce
    def index(self, req: wsgi.Request) -> Json:
        """List rollouts, newest first."""
        given = schemas.query(req, schemas.LIST_ROLLOUTS)
        return schemas.page(req, 'software_rollouts', rpc.call(
            req.context, 'list_rollouts', **given), given['limit'])

    @util.registered_policy_enforce
    def create(self, req: wsgi.Request, body: object = None) -> Json:
        """Start a rollout, and answer without waiting for it."""
        return {'software_rollout': rpc.call(
            req.context, 'create_rollout',
            request=_read(body, schemas.CREATE_ROLLOUT))}

    @util.registered_policy_enforce
    def show(self, req: wsgi.Request, rollout_id: str) -> Json:
        return {'software_rollout': _call(req, 'show_rollout', rollout_id)}

    @util.registered_policy_enforce
    def cancel(self, req: wsgi.Request, rollout_id: str,
               body: object = None) -> Json:
        return {'software_rollout': _call(req, 'cancel_rollout', rollout_id)}

    @util.registered_policy_enforce
    def delete(self, req: wsgi.Request, rollout_id: str,
               body: object = None) -> None:
        _call(req, 'delete_rollout', rollout_id)
        raise exc.HTTPNoContent()

    @util.registered_policy_enforce
    def retry(self, req: wsgi.Request, rollout_id: str,
              body: object = None) -> Json:
        """Start a rollout on the servers where this one did not succeed."""
        return {'software_rollout': _call(
            req, 'retry_rollout', rollout_id,
            request=_read(body, schemas.RETRY_ROLLOUT))}


def _call(req: wsgi.Request, method: str, rollout_id: str,
          **arguments: object) -> object:
    return rpc.call(req.context, method, **arguments, **fields.check(
        {'rollout_id': rollout_id}, schemas.ROLLOUT_PATH))


def _read(body: object, schema: Json) -> Json:
    """Check a body, and return the fields that are not null."""
    if isinstance(body, dict):
        body = {name: value for name, value in body.items()
                if value is not None}
    return fields.check({} if body is None else body, schema)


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
