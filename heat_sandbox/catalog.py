# SPDX-License-Identifier: Apache-2.0

"""Keystone's entries for the services that a sandbox may run without."""

from keystoneauth1 import adapter
from keystoneauth1 import session as keystone_session

from heat_sandbox import settings as sandbox

# Each service's type, and the path of its endpoint.
_OPTIONAL = {'nova': ('compute', '/v2.1'), 'placement': ('placement', ''),
             'glance': ('image', ''), 'neutron-stand-in': ('network', ''),
             'swift': ('object-store', '/v1/AUTH_%(project_id)s'),
             'zaqar': ('messaging', '')}


def update(admin: keystone_session.Session,
           settings: sandbox.Settings) -> None:
    """List the services only while they run: Heat acts on what is listed."""
    if not _OPTIONAL.keys() & settings.ports:  # none has ever run here
        return
    keystone = adapter.Adapter(
        admin, endpoint_override=f'{settings.url("keystone")}/v3')
    for service in keystone.get('/services').json()['services']:
        if service['name'] in _OPTIONAL:
            keystone.delete(f'/services/{service["id"]}')
    for name, (kind, path) in _OPTIONAL.items():
        if name in settings.options.services:
            created = keystone.post(
                '/services', json={'service': {'name': name, 'type': kind}})
            keystone.post('/endpoints', json={'endpoint': {
                'service_id': created.json()['service']['id'],
                'url': settings.url(name) + path,
                'interface': 'public', 'region_id': sandbox.REGION}})
