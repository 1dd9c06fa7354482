# SPDX-License-Identifier: Apache-2.0

"""The configuration of Swift, of Zaqar and of Zaqar's Redis."""

import pathlib
import shutil

from heat_sandbox import settings as sandbox

REDIS_READY = 'Ready to accept connections'


def swift(folder: pathlib.Path, settings: sandbox.Settings
          ) -> dict[str, sandbox.Sections]:
    # The sandbox runs no updater, which would make good what has timed out.
    common = {'swift_dir': folder, 'devices': folder, 'mount_check': False,
              'fallocate_reserve': 0, 'conn_timeout': 60, 'node_timeout': 60,
              'container_update_timeout': 60, 'log_level': 'WARNING'}
    return {
        'swift.conf': {'swift-hash': {'swift_hash_path_suffix': 'sandbox'}},
        **{f'{kind}.conf': {
            'DEFAULT': common,
            'pipeline:main': {'pipeline': kind},
            f'app:{kind}': {'use': f'egg:swift#{kind}'},
        } for kind in ('account', 'container', 'object')},
        # With no cache in its pipeline, the proxy needs no memcached.
        'proxy.conf': {
            'DEFAULT': common,
            'pipeline:main': {'pipeline': 'tempurl authtoken keystoneauth '
                                          'versioned_writes proxy'},
            'filter:tempurl': {'use': 'egg:swift#tempurl'},
            'filter:authtoken': {
                'use': 'egg:keystonemiddleware#auth_token',
                **settings.authtoken(), 'delay_auth_decision': True},
            'filter:keystoneauth': {'use': 'egg:swift#keystoneauth',
                                    'operator_roles': 'admin, member'},
            'filter:versioned_writes': {'use': 'egg:swift#versioned_writes',
                                        'allow_versioned_writes': True},
            'app:proxy': {'use': 'egg:swift#proxy',
                          'account_autocreate': True},
        },
    }


def zaqar(folder: pathlib.Path, settings: sandbox.Settings
          ) -> dict[str, sandbox.Sections]:
    redis = {'uri': f'redis://:{settings.secrets["service"]}@{sandbox.HOST}:'
                    f'{settings.ports["redis"]}?socket_timeout=60'}
    return {'zaqar.conf': {
        'DEFAULT': {'auth_strategy': 'keystone', 'unreliable': True,
                    # For heat-config-notify.
                    'enable_deprecated_api_versions': '1.1'},
        'keystone_authtoken': settings.authtoken(),
        'oslo_concurrency': {'lock_path': folder / 'locks'},
        'drivers': {'message_store': 'redis', 'management_store': 'redis'},
        'drivers:message_store:redis': redis,
        'drivers:management_store:redis': redis,
        'signed_url': {'secret_key': settings.secrets['encryption']},
    }}


def redis_program() -> str:
    if not (program := shutil.which('redis-server')):
        raise sandbox.SandboxError('--zaqar needs redis-server on the PATH.')
    return program


def redis(settings: sandbox.Settings) -> str:
    return (f'bind {sandbox.HOST}\nport {settings.ports["redis"]}\n'
            f'requirepass {settings.secrets["service"]}\nappendonly yes\n')
