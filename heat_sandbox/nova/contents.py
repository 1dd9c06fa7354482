# SPDX-License-Identifier: Apache-2.0

"""What users find of Nova: catalog entries, an image and flavors."""

from typing import Any

from keystoneauth1 import adapter
from keystoneauth1 import session as keystone_session

from heat_sandbox import settings as sandbox

IMAGE = 'blank'
FLAVORS = ('small', 'large')

# Each service's type, and the path of its endpoint.
_CATALOG = {'nova': ('compute', '/v2.1'), 'placement': ('placement', ''),
            'glance': ('image', ''), 'neutron-stand-in': ('network', '')}


def update_catalog(admin: keystone_session.Session,
                   settings: sandbox.Settings) -> None:
    """List the services only while they run: Heat acts on what is listed."""
    keystone = _client(admin, f'{settings.url("keystone")}/v3')
    for service in keystone.get('/services').json()['services']:
        if service['name'] in _CATALOG:
            keystone.delete(f'/services/{service["id"]}')
    if settings.options.nova:
        for name, (kind, path) in _CATALOG.items():
            created = keystone.post(
                '/services', json={'service': {'name': name, 'type': kind}})
            keystone.post('/endpoints', json={'endpoint': {
                'service_id': created.json()['service']['id'],
                'url': settings.url(name) + path,
                'interface': 'public', 'region_id': sandbox.REGION}})


def add_image(admin: keystone_session.Session,
              settings: sandbox.Settings) -> None:
    glance = _client(admin, f'{settings.url("glance")}/v2')
    if not glance.get(f'/images?name={IMAGE}&status=active').json()['images']:
        image = glance.post('/images', json={
            'name': IMAGE, 'visibility': 'public',
            'disk_format': 'raw', 'container_format': 'bare'}).json()
        glance.put(f'/images/{image["id"]}/file', data=bytes(1024),
                   headers={'Content-Type': 'application/octet-stream'})


def add_flavors(admin: keystone_session.Session,
                settings: sandbox.Settings) -> None:
    nova = _client(admin, f'{settings.url("nova")}/v2.1')
    present = {each['name'] for each in nova.get('/flavors').json()['flavors']}
    for size, name in enumerate(FLAVORS, start=1):
        if name not in present:
            nova.post('/flavors', json={'flavor': {
                'name': name, 'vcpus': size, 'ram': 64 * size, 'disk': size}})


def _client(session: keystone_session.Session, url: str) -> Any:
    return adapter.Adapter(session, endpoint_override=url)
