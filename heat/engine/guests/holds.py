# SPDX-License-Identifier: Apache-2.0

"""Which servers are held: no new deployment is published to them.

A hold is read from the server's stored properties, so it takes effect and
rolls back with them.
"""

from collections import abc

from oslo_utils import strutils

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.deployments import servers as db_servers
from heat.engine import properties
from heat.engine import support

PROPERTY = 'no_new_deployments'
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


def held_servers(cnxt: context.RequestContext,
                 server_ids: abc.Iterable[object]) -> set[str]:
    known = {server for server in server_ids if isinstance(server, str)}
    values = {**db_servers.property_values(cnxt, known, PROPERTY),
              **cnxt.cache(Previewed)}
    return {server for server in known
            if strutils.bool_from_string(values.get(server))}


def refuse_if_held(cnxt: context.RequestContext, server_id: str) -> None:
    if held_servers(cnxt, [server_id]):
        raise exception.ServerHeld(server=server_id, property=PROPERTY)
