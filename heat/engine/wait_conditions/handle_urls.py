# SPDX-License-Identifier: Apache-2.0

"""Signalling a wait handle with no Keystone, for as long as it lives."""

import hmac
import json
import shlex
from typing import TYPE_CHECKING
from typing import TypeAlias
from urllib import parse

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common import signal_body
from heat.db import api as db_api
from heat.db.software import resources as db_resources
from heat.engine.convergence import generations
from heat.engine.resources import wait_condition
from heat.engine.wait_conditions import handle_signals
from heat.rpc import software as software_rpc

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
    target = software_rpc.HANDLE_URL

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
        self._receive(cnxt, row.id, reading)

    @context.request_context
    def signal_by_credential(self, cnxt: context.RequestContext,
                             stack_id: str, name: str, digest: str,
                             reading: signal_body.Reading) -> None:
        """Take the token or the signed URL that a handle has stored."""
        cnxt.is_admin = True
        for row in db_resources.generations(cnxt, stack_id, name):
            if row.action != 'DELETE' and any(
                    hmac.compare_digest(capability.digest(each), digest)
                    for each in _credentials(cnxt, row.id)):
                return self._receive(cnxt, row.id, reading)
        raise capability.unknown()

    def _receive(self, cnxt: context.RequestContext, resource_id: int,
                 reading: signal_body.Reading) -> None:
        loaded = generations.load(cnxt, resource_id)
        if not (loaded and isinstance(loaded.resource,
                                      wait_condition.BaseWaitConditionHandle)):
            raise capability.unknown()
        handle_signals.receive(self._engine, loaded.resource, reading)


def _credentials(cnxt: context.RequestContext, resource_id: int) -> list[str]:
    try:
        data = db_api.resource_data_get_all(cnxt, resource_id)
    except exception.NotFound:  # it has none
        return []
    query = parse.urlsplit(data.get('ec2_signed_url') or '').query
    return list(filter(None, [data.get('token'),
                              *parse.parse_qs(query).get('Signature', ())]))
