# SPDX-License-Identifier: Apache-2.0

"""What users find of Nova: an image and flavors."""

from typing import Any

from keystoneauth1 import adapter
from keystoneauth1 import session as keystone_session

from heat_sandbox import settings as sandbox

IMAGE = 'blank'
FLAVORS = ('small', 'large')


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
