# SPDX-License-Identifier: Apache-2.0

"""Answering a server's own poll, and keeping a record of it."""

import json
from typing import Any

from oslo_config import cfg
from oslo_db import exception as db_exception
from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import capability
from heat.common import context
from heat.common import request_timing
from heat.db.deployments import models
from heat.db.deployments import resources as db_resources
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import service
from heat.engine.guests import reachability
from heat.engine import resource
from heat.engine import rsrc_defn

LOG = logging.getLogger(__name__)

KIND = 'server_metadata'
URL_KEY = 'poll_url'

# os-collect-config waits this long for an answer.
_AGENT_PATIENCE = 10
# An answer that is ready sooner than this can be expected to reach it. A poll
# that the API has asked about twice is older.
_PROMPT = 4


def url_of(server: resource.Resource) -> str:
    """Return a server's poll URL, which it keeps for life once it has one."""
    url, uuid = server.data().get(URL_KEY), str(server.uuid)
    if not capability.is_for(url, KIND, uuid):
        url = capability.issue(capability.api_url(server.context), KIND, uuid)
        # The URL serves what is stored, which an older Heat may have written.
        for row in db_servers.of_resource(server.context, server.id):
            service.republish(server.context, row)
        server.data_set(URL_KEY, url, redact=True)
    return str(url)


def url_is_newly_named(server: resource.Resource,
                       definition: rsrc_defn.ResourceDefinition) -> bool:
    """Notice a switch that is hidden because POLL_URL is now the default."""
    after = definition.properties(
        server.properties_schema,  # type: ignore[attr-defined]
        server.context)
    return bool(after.get_user_value('software_config_transport') == 'POLL_URL'
                and URL_KEY not in server.data())


def answer_by_url(cnxt: context.RequestContext, uuid: str,
                  proof: capability.Proof) -> str:
    """Return JSON text, which RPC carries for less than it does a map."""
    row, url = db_resources.with_url(cnxt, uuid, URL_KEY) or (None, None)
    if row is not None and capability.grants(url, proof):
        return json.dumps(answer(cnxt, row))
    if server := db_servers.with_token(cnxt, uuid, proof['token']):
        return json.dumps(_record(cnxt, server, server.own_metadata or {}))
    raise capability.unknown()


def answer(cnxt: context.RequestContext,
           row: db_resources.Row) -> dict[str, Any]:
    """Record a poll of a resource, and return the metadata to serve."""
    stored = row.rsrc_metadata or {}
    return _record(cnxt, row.Server, stored) if row.Server else stored


def _record(cnxt: context.RequestContext, server: models.Server,
            stored: dict[str, Any]) -> dict[str, Any]:
    seconds = int(request_timing.elapsed(cnxt) or 0)
    slow = seconds if seconds >= _AGENT_PATIENCE else None
    poll = {'slow_poll_seconds': slow}
    if server.has_news and (found := db_servers.get(cnxt, server.project_id,
                                                    server.id)):
        return service.serve(cnxt, found, poll, seconds < _PROMPT)
    now = timeutils.utcnow()
    interval = reachability.recording_interval(cfg.CONF.server_silent_after)
    # The poll after one that served a run shows that its script is over.
    if (server.last_poll_served or bool(slow) != bool(server.slow_poll_seconds)
            or not server.last_poll_at
            or (now - server.last_poll_at).total_seconds() >= interval):
        try:
            db_servers.update(cnxt, server, {**poll, 'last_poll_at': now,
                                             'last_poll_served': False})
        except db_exception.DBError:
            LOG.exception('Could not record a poll by server %s', server.id)
    return stored
