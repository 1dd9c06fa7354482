# SPDX-License-Identifier: Apache-2.0

"""The capability URL that signals a wait handle for as long as it lives."""

import json
import shlex
from typing import cast
from typing import TYPE_CHECKING
from typing import TypeAlias

from heat.common import capability
from heat.common import context
from heat.common import signal_body
from heat.db.deployments import resources as db_resources
from heat.engine.guests import generations
from heat.engine.wait_conditions import handle_signals
from heat.rpc import namespaces

if TYPE_CHECKING:
    from heat.engine.resources.openstack.heat import wait_condition_handle
    from heat.engine import service

_Handle: TypeAlias = 'wait_condition_handle.HeatWaitConditionHandle'

KIND = 'handle_signals'


def issue(handle: _Handle) -> None:
    url = capability.issue(capability.api_url(handle.context), KIND,
                           str(handle.uuid))
    handle.data_set('endpoint', url, redact=True)
    handle.resource_id_set(handle.uuid)


def attribute(handle: _Handle, name: str) -> str | None:
    url = handle.data().get('endpoint')
    if url is None:
        return None
    insecure = handle.client_plugin('heat').get_insecure_option()
    return {handle.ENDPOINT: url,
            handle.SIGNAL: json.dumps({'alarm_url': url}),
            handle.CURL_CLI: _curl_cli(url, insecure)}.get(name)


def _curl_cli(url: str, insecure: bool) -> str:
    return shlex.join([
        'curl', *(['--insecure'] if insecure else []), '-i', '-X', 'POST',
        '-H', 'Content-Type: application/json',
        '-H', 'Accept: application/json', url])


class Endpoint:
    target = namespaces.target(KIND)

    def __init__(self, engine: 'service.EngineService') -> None:
        self._engine = engine

    @context.request_context
    def signal(self, cnxt: context.RequestContext, entity_id: str,
               proof: capability.Proof, reading: signal_body.Reading) -> None:
        cnxt.is_admin = True  # to find the row; the proof is the authority
        row, url = (db_resources.with_url(cnxt, entity_id, 'endpoint')
                    or (None, None))
        if not (row and row.action != 'DELETE'
                and capability.is_for(url, KIND, entity_id)
                and capability.grants(url, proof)):
            raise capability.unknown()
        loaded = generations.load(cnxt, row.id)
        if loaded is None:
            raise capability.unknown()
        handle_signals.receive(self._engine, cast(_Handle, loaded.resource),
                               reading)
