# SPDX-License-Identifier: Apache-2.0

"""A stand-in for Neutron, with just enough for Nova to boot servers.

It has one network, which a server joins only by naming it. Ports have no
addresses and are kept in memory. Every other list is empty, and nobody is
authenticated.
"""

import collections
from typing import Any
import uuid

import webob.dec

NETWORK = 'stand-in'
_NETWORK_ID = str(uuid.uuid5(uuid.NAMESPACE_OID, NETWORK))

_items: dict[str, dict[str, dict[str, Any]]] = collections.defaultdict(dict)
_items['networks'][_NETWORK_ID] = {
    'id': _NETWORK_ID, 'name': NETWORK, 'tenant_id': '', 'shared': False,
    'subnets': [_NETWORK_ID]}  # Nova refuses a network that names none


def _matching(collection: str, query: Any) -> list[dict[str, Any]]:
    return [item for item in list(_items[collection].values())
            if all(str(item[name]) in query.getall(name)
                   for name in query if name in item)]


def _new_port(fields: dict[str, Any]) -> dict[str, Any]:
    port = {'name': '', 'tenant_id': '', 'device_id': '', 'status': 'ACTIVE',
            'admin_state_up': True, **fields, 'id': str(uuid.uuid4()),
            'mac_address': '02:' + uuid.uuid4().bytes[:5].hex(':'),
            'fixed_ips': [], 'binding:vif_type': 'other'}
    _items['ports'][port['id']] = port
    return port


@webob.dec.wsgify
def application(request: webob.Request) -> webob.Response:
    path = request.path.removesuffix('.json').strip('/').split('/')
    body: dict[str, Any]
    match request.method, path[1:]:
        case 'GET', []:
            link = {'rel': 'self', 'href': f'{request.host_url}/v2.0/'}
            body = {'versions': [
                {'id': 'v2.0', 'status': 'CURRENT', 'links': [link]}]}
        case 'GET', ['quotas', _]:
            body = {'quota': {'port': -1}}
        case 'GET', [kind]:
            body = {kind.replace('-', '_'): _matching(kind, request.GET)}
        case 'GET', [kind, key] if key in _items[kind]:
            body = {kind.removesuffix('s'): _items[kind][key]}
        case 'POST', ['ports']:
            body = {'port': _new_port(request.json['port'])}
        case 'PUT', ['ports', key] if key in _items['ports']:
            _items['ports'][key].update(request.json['port'])
            body = {'port': _items['ports'][key]}
        case 'DELETE', ['ports', key] if _items['ports'].pop(key, None):
            return webob.Response(status=204)
        case _:
            return webob.Response(status=404, json={'NeutronError': {
                'type': 'PortNotFound' if 'ports' in path else 'NotFound',
                'message': 'The stand-in for Neutron has no such thing.',
                'detail': ''}})
    return webob.Response(json=body)
