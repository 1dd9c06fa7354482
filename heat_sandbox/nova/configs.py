# SPDX-License-Identifier: Apache-2.0

"""The configuration of Nova, Placement and Glance."""

import pathlib

import sqlalchemy

from heat_sandbox import settings as sandbox
from heat_sandbox import virtualenv

# Each is named after Heat's database, and lies on the same server.
_DATABASES = ('nova', 'nova_api', 'nova_cell0', 'placement', 'glance')


def create_databases(heat_database: str) -> None:
    url = sqlalchemy.make_url(heat_database)
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    try:
        with engine.connect() as connection:
            for suffix in _DATABASES:
                connection.exec_driver_sql(
                    f'CREATE DATABASE IF NOT EXISTS `{url.database}_{suffix}` '
                    f'CHARACTER SET utf8')
    except sqlalchemy.exc.DBAPIError as error:
        raise sandbox.SandboxError(
            f"Could not create Nova's databases: {error.orig}")


def files(folder: pathlib.Path, settings: sandbox.Settings
          ) -> dict[str, sandbox.Sections]:
    heat_url = sqlalchemy.make_url(str(settings.options.database))

    def database(suffix: str) -> dict[str, object]:
        url = heat_url.set(database=f'{heat_url.database}_{suffix}')
        return {'connection': url.render_as_string(hide_password=False)}

    client = {'auth_type': 'password', 'valid_interfaces': 'public',
              **settings.login('service')}
    common: sandbox.Sections = {
        'keystone_authtoken': settings.authtoken(),
        'oslo_concurrency': {'lock_path': folder / 'locks'},
    }
    return {
        'nova.conf': {
            **common,
            'DEFAULT': {
                'transport_url': settings.options.transport,
                'state_path': folder,
                # Unlike FakeDriver, it keeps its node over a restart.
                'compute_driver': 'fake.FakeDriverWithoutFakeNodes',
                'allow_resize_to_same_host': True,
                # It does forget its servers.
                'sync_power_state_interval': -1},
            'database': database('nova'),
            'api_database': database('nova_api'),
            'quota': {'driver': 'nova.quota.NoopQuotaDriver'},
            'vnc': {'enabled': False},
            'glance': {'valid_interfaces': 'public'},
            'neutron': client,
            'placement': client,
            'service_user': client,
        },
        'placement.conf': {
            **common,
            'placement_database': {**database('placement'),
                                   'sync_on_startup': True},
        },
        'glance-api.conf': {
            **common,
            'DEFAULT': {'enabled_backends': 'files:file',
                        'enabled_import_methods': '[]'},
            'database': database('glance'),
            'paste_deploy': {
                'flavor': 'keystone',
                'config_file': virtualenv.NOVA.folder
                / 'etc/glance/glance-api-paste.ini'},
            'glance_store': {'default_backend': 'files'},
            **{store: {'filesystem_store_datadir': folder / 'images' / store}
               for store in ('files', 'os_glance_staging_store',
                             'os_glance_tasks_store')},
        },
    }
