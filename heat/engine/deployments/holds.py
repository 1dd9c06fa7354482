# SPDX-License-Identifier: Apache-2.0

"""Which servers are held: no new deployment is published to them."""

from collections import abc
from typing import Any

from oslo_utils import strutils

from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db import server_properties
from heat.engine.deployments import runs
from heat.engine import properties
from heat.engine import resource
from heat.engine import support
from heat.engine.waiting import waiter

PROPERTY = 'no_new_deployments'
SUPPORT = support.SupportStatus(version='28.0.0')


def schema(description: str) -> Any:
    return properties.Schema(properties.Schema.BOOLEAN, description,
                             default=False, update_allowed=True,
                             support_status=SUPPORT)


class _Previewed(dict[str, bool]):
    """The holds that the update being previewed would leave."""


def held_servers(cnxt: Any, server_ids: abc.Iterable[object]) -> set[str]:
    known = {server for server in server_ids if isinstance(server, str)}
    held = {server for server, value
            in server_properties.values_of(cnxt, known, PROPERTY)
            if strutils.bool_from_string(value)}
    previewed = cnxt.cache(_Previewed)
    return {server for server in known
            if previewed.get(server, server in held)}


def refuse_if_held(cnxt: Any, server_id: str) -> None:
    if held_servers(cnxt, [server_id]):
        raise exception.ServerHeld(server=server_id, property=PROPERTY)


def refuse_new_run(run: runs.Run, config_id: str | None,
                   status: str | None) -> None:
    """Refuse a plain update that would start a run on a held server."""
    if ((config_id and config_id != run.deployment.config_id)
            or (status == 'IN_PROGRESS' and not run.waiting)):
        refuse_if_held(run.cnxt, run.deployment.server_id)


class HoldableServer(resource.Resource):
    HOLD_SCHEMA = schema(
        _('Publish no new software deployment to this server. Stack '
          'operations go on without it, and the first update after this is '
          'unset runs what the server has missed.'))

    def preview_update(self, after: Any, before: Any, after_props: Any,
                       *args: Any, **kwargs: Any) -> Any:
        # A real update calls this too, and only that has a thread group.
        if self.stack.thread_group_mgr is None:
            self.context.cache(_Previewed)[self.resource_id] = (
                after_props[PROPERTY])
        return super().preview_update(after, before, after_props, *args,
                                      **kwargs)

    def update(self, *args: Any, **kwargs: Any) -> waiter.Task:
        yield from super().update(*args, **kwargs)
        if self.resource_id and self.properties[PROPERTY]:
            # The same update may be waiting for a DELETE script here.
            for deployment in db_api.software_deployment_get_all(
                    self.context, self.resource_id):
                if deployment.action == self.DELETE:
                    runs.Run(self.context, deployment).wake_resource()
