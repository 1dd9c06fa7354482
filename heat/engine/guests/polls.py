# SPDX-License-Identifier: Apache-2.0

"""Answering a server's own poll, and keeping a record of it."""

import datetime
import json
from typing import Any

from oslo_db import exception as db_exception
from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import capability
from heat.common import context
from heat.common import request_timing
from heat.db.deployments import resources as db_resources
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import service
from heat.engine import resource
from heat.engine import rsrc_defn

LOG = logging.getLogger(__name__)

KIND = 'server_metadata'
_URL = 'poll_url'

# os-collect-config waits this long for an answer.
_AGENT_PATIENCE = 10
# An answer that is ready sooner than this can be expected to reach it. A poll
# that the API has asked about twice is older.
_PROMPT = 4
# A poll that brings no news is written down this often.
_QUIET = datetime.timedelta(seconds=60)


def url_of(server: resource.Resource) -> str:
    """Return a server's poll URL, which it keeps for life once it has one."""
    url, uuid = server.data().get(_URL), str(server.uuid)
    if not capability.is_for(url, KIND, uuid):
        url = capability.issue(capability.api_url(server.context), KIND, uuid)
        # The URL serves what is stored, which an older Heat may have written.
        for row in db_servers.of_resource(server.context, server.id):
            service.republish(server.context, row)
        server.data_set(_URL, url, redact=True)
    return str(url)


def url_is_newly_named(server: resource.Resource,
                       definition: rsrc_defn.ResourceDefinition) -> bool:
    """Notice a switch that is hidden because POLL_URL is now the default."""
    after = definition.properties(
        server.properties_schema,  # type: ignore[attr-defined]
        server.context)
    return bool(after.get_user_value('software_config_transport') == 'POLL_URL'
                and _URL not in server.data())


def answer_by_url(cnxt: context.RequestContext, uuid: str,
                  proof: capability.Proof) -> str:
    """Return JSON text, which RPC carries for less than it does a map."""
    row, url = db_resources.with_url(cnxt, uuid, _URL) or (None, None)
    if row is None or not capability.grants(url, proof):
        raise capability.unknown()
    return json.dumps(answer(cnxt, row))


def answer(cnxt: context.RequestContext,
           row: db_resources.Row) -> dict[str, Any]:
    """Record a poll of a resource, and return the metadata to serve."""
    server = row.Server
    if server is None:
        return row.rsrc_metadata or {}
    seconds = int(request_timing.elapsed(cnxt) or 0)
    slow = seconds if seconds >= _AGENT_PATIENCE else None
    poll = {'slow_poll_seconds': slow}
    if server.has_news and (found := db_servers.get(cnxt, server.project_id,
                                                    server.id)):
        return service.serve(cnxt, found, poll, seconds < _PROMPT)
    now = timeutils.utcnow()
    # The poll after one that served a run shows that its script is over.
    if (server.last_poll_served or bool(slow) != bool(server.slow_poll_seconds)
            or not server.last_poll_at or now - server.last_poll_at >= _QUIET):
        try:
            db_servers.update(cnxt, server, {**poll, 'last_poll_at': now,
                                             'last_poll_served': False})
        except db_exception.DBError:
            LOG.exception('Could not record a poll by server %s', server.id)
    return row.rsrc_metadata or {}
