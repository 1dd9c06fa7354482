# SPDX-License-Identifier: Apache-2.0

"""The history of runs."""

from typing import Any

from oslo_utils import timeutils
from webob import exc

from heat.api.openstack.v1 import deployment_fields
from heat.api.openstack.v1 import software_schemas as schemas
from heat.api.openstack.v1 import util
from heat.common import exception
from heat.common.i18n import _
from heat.common import masking
from heat.common import serializers
from heat.common import wsgi
from heat.rpc import software as rpc

_TIMES = 'since', 'ended_since'


class SoftwareRunController:
    REQUEST_SCOPE = 'software_runs'

    @util.registered_policy_enforce
    def index(self, req: wsgi.Request) -> dict[str, Any]:
        """List runs, newest first."""
        given = schemas.query(req, schemas.LIST_RUNS)
        given.update({name: _in_utc(name, given[name])
                      for name in _TIMES if name in given})
        return schemas.page(req, 'software_runs', rpc.call(
            req.context, 'list_runs', **given), given['limit'])

    @util.registered_policy_enforce
    def show(self, req: wsgi.Request, run_id: str) -> dict[str, Any]:
        """Show a run, with its script, values, outputs and transitions."""
        run = _call(req, 'show_run', run_id)
        if getattr(req.context, 'gets_masked_answers', False):  # a reader
            for name in ('config', 'input_values'):
                run[name] = masking.everything(run[name])
        return {'software_run': run}

    @util.registered_policy_enforce
    def erase(self, req: wsgi.Request, run_id: str,
              body: object = None) -> None:
        """Erase what a run printed, and keep the record that it ran."""
        _call(req, 'erase_run', run_id)
        raise exc.HTTPNoContent()


def _call(req: wsgi.Request, method: str, run_id: str) -> Any:
    return rpc.call(req.context, method, **deployment_fields.check(
        {'run_id': run_id}, schemas.RUN_PATH))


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
