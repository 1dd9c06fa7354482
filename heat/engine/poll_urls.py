# SPDX-License-Identifier: Apache-2.0

"""The capability URL from which a server reads its own metadata."""

import json
from typing import Any

from heat.common import capability
from heat.common import context
from heat.common import crypt
from heat.db import polled_server
from heat.engine.deployments import observer
from heat.engine.deployments import polls
from heat.engine import service_software_config
from heat.rpc import namespaces

KIND = 'server_metadata'
_URL = 'poll_url'


def url_of(server: Any) -> str:
    """Return a server's URL, which it keeps for life once it has one."""
    url = server.data().get(_URL)
    if not capability.is_for(url, KIND, server.uuid):
        url = capability.issue(capability.api_url(server.context), KIND,
                               server.uuid)
        if server.resource_id is not None:
            # The URL serves what is stored, so store it afresh.
            publisher = service_software_config.SoftwareConfigService()
            publisher._push_metadata_software_deployments(
                server.context, server.resource_id,
                server.stack.stack_user_project_id)
        server.data_set(_URL, url, redact=True)
    return str(url)


def is_newly_named(server: Any, definition: Any) -> bool:
    """Notice a switch that is hidden because POLL_URL is now the default."""
    after = definition.properties(server.properties_schema, server.context)
    named = after.get_user_value(server.SOFTWARE_CONFIG_TRANSPORT)
    return bool(named == server.POLL_URL and _URL not in server.data())


class Endpoint:
    target = namespaces.target(KIND)

    def __init__(self, poll_observer: observer.Observer) -> None:
        self._observer = poll_observer

    @context.request_context
    def poll(self, cnxt: Any, entity_id: str, proof: capability.Proof) -> str:
        """Return JSON text, which RPC carries for less than it does a map."""
        row = polled_server.get(cnxt, entity_id, _URL, polls.KEY)
        url = row and (crypt.decrypt(row.decrypt_method, row.url)
                       if row.redact else row.url)
        if not capability.grants(url, proof):
            raise capability.unknown()
        return json.dumps(self._observer.polled(
            cnxt, row.id, row.server_id, row.tenant, row.polls,
            row.rsrc_metadata or {}))
