# SPDX-License-Identifier: Apache-2.0

"""The configuration files of a sandbox."""

import pathlib
import shlex

from heat_sandbox.nova import configs as nova_configs
from heat_sandbox.nova import contents as nova_contents
from heat_sandbox.nova import neutron_stand_in
from heat_sandbox import pinned
from heat_sandbox import settings as sandbox
from heat_sandbox.stores import configs as store_configs

Sections = sandbox.Sections


def write_ini(path: pathlib.Path, sections: Sections) -> None:
    lines = []
    for section, options in sections.items():
        lines.append(f'[{section}]')
        for name, value in options.items():
            # oslo.config would take a lone $ for a reference.
            lines.append(f'{name} = {value}'.replace('$', '$$'))
    path.write_text('\n'.join(lines) + '\n')


def write_all(folder: pathlib.Path, settings: sandbox.Settings) -> None:
    for service, sections in (('keystone', _keystone(folder)),
                              ('heat', _heat(folder, settings))):
        write_ini(folder / f'{service}.conf', sections)
        (folder / f'{service}.conf.d').mkdir(exist_ok=True)
    write_ini(folder / 'tempest.conf', _tempest(folder, settings))
    for service, files in (('nova', nova_configs.files),
                           ('swift', store_configs.swift),
                           ('zaqar', store_configs.zaqar)):
        if service in settings.options.services:
            (folder / service).mkdir(exist_ok=True)
            for name, sections in files(folder / service, settings).items():
                write_ini(folder / service / name, sections)
    if settings.options.zaqar:
        (folder / 'zaqar/redis.conf').write_text(store_configs.redis(settings))
    for user in ('demo', 'admin'):
        variables = {**settings.login(user), 'region_name': sandbox.REGION}
        (folder / f'{user}-openrc').write_text(''.join(
            f'export OS_{name.upper()}={shlex.quote(value)}\n'
            for name, value in variables.items()))


def _sqlite(path: pathlib.Path) -> dict[str, object]:
    return {'connection': f'sqlite:///{path}', 'sqlite_synchronous': False}


def _keystone(folder: pathlib.Path) -> Sections:
    return {
        'database': _sqlite(folder / 'keystone.db'),
        'fernet_tokens': {'key_repository': folder / 'keys/tokens'},
        'fernet_receipts': {'key_repository': folder / 'keys/tokens'},
        'credential': {'key_repository': folder / 'keys/credentials'},
        # In place of memcached. With no cache, a token costs ten times more.
        'cache': {'enabled': True, 'backend': 'dogpile.cache.memory_pickle'},
        # Heat makes a user for each server and deployment.
        'identity': {'password_hash_rounds': 4},
    }


def _heat(folder: pathlib.Path, settings: sandbox.Settings) -> Sections:
    options = settings.options
    service_user = {'auth_type': 'password', **settings.login('service')}
    return {
        'DEFAULT': {
            'transport_url': options.transport or 'fake://',
            'convergence_engine': not options.legacy,
            'auth_encryption_key': settings.secrets['encryption'],
            'stack_user_domain_name': sandbox.STACK_DOMAIN,
            'stack_domain_admin': sandbox.STACK_DOMAIN_ADMIN,
            'stack_domain_admin_password':
                settings.secrets[sandbox.STACK_DOMAIN_ADMIN],
            # Its agents poll every second or so.
            'catch_up_delay': 2,
            # Keep out what the machine may have in /etc/heat and /usr/lib.
            'environment_dir': folder / 'environment.d',
            'template_dir': folder / 'templates',
            'plugin_dirs': folder / 'plugins',
            **({'max_nova_api_microversion': options.nova_microversion}
               if options.nova_microversion else {}),
        },
        'database': ({'connection': options.database} if options.database
                     else _sqlite(folder / 'heat.db')),
        'paste_deploy': {'api_paste_config':
                         pinned.HEAT.unpacked() / 'etc/heat/api-paste.ini'},
        'keystone_authtoken': settings.authtoken(),
        'clients_keystone': {'auth_uri': settings.url('keystone')},
        'ec2authtoken': service_user,
        'trustee': {name: value for name, value in service_user.items()
                    if not name.startswith('project')},
    }


def _tempest(folder: pathlib.Path, settings: sandbox.Settings) -> Sections:
    admin = {f'admin_{name}': settings.login('admin')[name]
             for name in ('username', 'password', 'project_name')}
    small, large = nova_contents.FLAVORS
    servers = {'image_ref': nova_contents.IMAGE, 'instance_type': large,
               'minimal_image_ref': nova_contents.IMAGE,
               'minimal_instance_type': small,
               'fixed_network_name': neutron_stand_in.NETWORK}
    return {
        'DEFAULT': {'log_file': folder / 'logs/tempest.log'},
        'oslo_concurrency': {'lock_path': folder / 'locks'},
        'auth': admin,
        'identity': {'uri_v3': f'{settings.url("keystone")}/v3',
                     'region': sandbox.REGION},
        'service_available': {
            'heat': True,
            **dict.fromkeys(('glance', 'nova'), settings.options.nova),
            'swift': settings.options.swift,
            **dict.fromkeys(('cinder', 'neutron'), False)},
        'heat_plugin': {
            **settings.login('demo'), **admin, 'region': sandbox.REGION,
            'convergence_engine_enabled': not settings.options.legacy,
            **(servers if settings.options.nova else {}),
            'build_interval': 1, 'build_timeout': 120},
    }
