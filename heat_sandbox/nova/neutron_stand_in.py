# SPDX-License-Identifier: Apache-2.0

"""A stand-in for Neutron: a network service that has no networks.

Nova and Heat list ports and the like even for a server that has none.
"""

import webob.dec


@webob.dec.wsgify
def application(request: webob.Request) -> webob.Response:
    path = request.path.removesuffix('.json').strip('/').split('/')
    match request.method, path:
        case 'GET', [''] | ['v2.0']:
            link = {'rel': 'self', 'href': f'{request.host_url}/v2.0/'}
            return webob.Response(json={'versions': [
                {'id': 'v2.0', 'status': 'CURRENT', 'links': [link]}]})
        case 'GET', ['v2.0', 'quotas', _]:
            return webob.Response(json={'quota': {'port': -1}})
        case 'GET', ['v2.0', collection]:
            return webob.Response(json={collection.replace('-', '_'): []})
    return webob.Response(
        status=404 if request.method == 'GET' else 501,
        json={'NeutronError': {
            'type': 'StandIn', 'detail': '',
            'message': 'This is a stand-in for Neutron. It holds nothing.'}})
