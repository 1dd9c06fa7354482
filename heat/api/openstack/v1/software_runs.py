# SPDX-License-Identifier: Apache-2.0

"""The history of runs."""

from typing import Any

from oslo_utils import timeutils
from webob import exc

from heat.api.openstack.v1 import deployment_fields
from heat.api.openstack.v1 import deployment_requests
from heat.api.openstack.v1 import util
from heat.common import exception
from heat.common.i18n import _
from heat.common import serializers
from heat.common import wsgi
from heat.engine.deployments import states
from heat.rpc import deployments as rpc

_ID = deployment_fields.ID
_TIMES = 'since', 'ended_since'
_FILTERS = {
    'server_id': _ID, 'deployment_id': _ID, 'stack_id': _ID, 'marker': _ID,
    'rollout_id': _ID,
    'state': deployment_fields.one_of(list(states.State)),
    'limit': deployment_fields.WHOLE_NUMBER,
    **dict.fromkeys(_TIMES, ({'type': 'string'}, _('a time'))),
}


class SoftwareRunController:
    REQUEST_SCOPE = 'software_runs'

    @util.registered_policy_enforce
    def index(self, req: wsgi.Request) -> dict[str, Any]:
        """List runs, newest first."""
        given = deployment_requests.filters(req, _FILTERS)
        given.update({name: _in_utc(name, given[name])
                      for name in _TIMES if name in given})
        limit = deployment_requests.pop_limit(given)
        return {'software_runs': rpc.list_runs(req.context, limit, **given)}

    @util.registered_policy_enforce
    def show(self, req: wsgi.Request, run_id: str) -> dict[str, Any]:
        """Show a run, with its outputs and its transitions."""
        return {'software_run': rpc.show_run(req.context, _id(run_id))}

    @util.registered_policy_enforce
    def erase(self, req: wsgi.Request, run_id: str,
              body: object = None) -> None:
        """Erase what a run printed, and keep the record that it ran."""
        rpc.erase_run(req.context, _id(run_id))
        raise exc.HTTPNoContent()


def _id(run_id: str) -> str:
    deployment_fields.check({'run_id': run_id},
                            {'run_id': deployment_fields.LONG_ID})
    return run_id


def _in_utc(field: str, moment: str) -> str:
    try:
        return str(timeutils.normalize_time(
            timeutils.parse_isotime(moment)).isoformat())
    except (ValueError, OverflowError):
        raise exception.Invalid(reason=_(
            '"%s" must be a time in ISO 8601, such as '
            '2026-01-31T09:00:00Z.') % field) from None


def create_resource() -> wsgi.Resource:
    return wsgi.Resource(SoftwareRunController(),
                         wsgi.JSONRequestDeserializer(),
                         serializers.JSONResponseSerializer())
