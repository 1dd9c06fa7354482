# SPDX-License-Identifier: Apache-2.0

"""Which servers are held: no new deployment is published to them.

A hold is either made through the API, or read from the server's stored
properties, so that it takes effect and rolls back with them.
"""

from collections import abc

from oslo_utils import strutils

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.software import servers as db_servers
from heat.engine import properties
from heat.engine import support

PROPERTY = 'no_new_deployments'
# What can hold a server.
BY_API, BY_PROPERTY = 'api', 'property'
SUPPORT = support.SupportStatus(version='28.0.0')


def schema(description: str) -> properties.Schema:
    return properties.Schema(properties.Schema.BOOLEAN, description,
                             default=False, update_allowed=True,
                             support_status=SUPPORT)


SERVER_SCHEMA = schema(
    _('Publish no new software deployment to this server. Stack operations go '
      'on without it, and the first update after this is unset runs what the '
      'server has missed.'))


class Previewed(dict[str, bool]):
    """The holds that the update being previewed would leave."""


def held_by(cnxt: context.RequestContext, server_ids: abc.Iterable[object],
            project_id: str | None = None) -> dict[str, list[str]]:
    """Map the servers that are held, by default the caller's, to what by."""
    project_id = project_id or (None if cnxt.is_admin else cnxt.project_id)
    known = {server for server in server_ids if isinstance(server, str)}
    previewed = cnxt.cache(Previewed)
    found: dict[str, list[str]] = {}
    for row, value in db_servers.with_property(cnxt, project_id, known,
                                               PROPERTY):
        if row.held_at:
            found.setdefault(row.id, []).append(BY_API)
        if strutils.bool_from_string(previewed.get(row.id, value)):
            found.setdefault(row.id, []).append(BY_PROPERTY)
    return found


def held_servers(cnxt: context.RequestContext,
                 server_ids: abc.Iterable[object],
                 project_id: str | None = None) -> set[str]:
    return set(held_by(cnxt, server_ids, project_id))


def refuse_if_held(cnxt: context.RequestContext, project_id: str,
                   server_id: str) -> None:
    if held_servers(cnxt, [server_id], project_id):
        raise refusal(server_id)


def refusal(server_id: str) -> exception.ServerHeld:
    return exception.ServerHeld(server=server_id, property=PROPERTY)
