# SPDX-License-Identifier: Apache-2.0

"""Running a stack's deployment, or a group of them, again."""

from heat.api.openstack.v1 import deployment_fields as fields
from heat.api.openstack.v1 import software_schemas as schemas
from heat.api.openstack.v1 import util
from heat.common import serializers
from heat.common import wsgi
from heat.rpc import software as rpc

ROUTES = [{'name': 'resource_rerun', 'action': 'rerun', 'method': 'POST',
           'url': '/{stack_name}/{stack_id}/resources/{resource_name}/rerun'}]


class SoftwareRerunController:
    REQUEST_SCOPE = 'software_runs'

    @util.registered_identified_stack
    def rerun(self, req: wsgi.Request, identity: dict[str, str],
              resource_name: str, body: object = None) -> fields.Json:
        """Start the stack's update, and answer with the runs that it owes."""
        given = fields.check({} if body is None else body, schemas.RERUN)
        return {'software_runs': rpc.call(
            req.context, 'rerun_resource', identity=identity,
            name=resource_name, servers=given.get('servers'))}


def create_resource() -> wsgi.Resource:
    return wsgi.Resource(SoftwareRerunController(),
                         wsgi.JSONRequestDeserializer(),
                         serializers.JSONResponseSerializer())
