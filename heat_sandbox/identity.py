# SPDX-License-Identifier: Apache-2.0

"""Keystone's first contents. This needs a process of its own."""

from typing import Any
import uuid

from keystone.cmd import bootstrap
from keystone.common import fernet_utils
from keystone.common import provider_api
from keystone.common.sql import upgrades
from keystone import server
from oslo_config import cfg

from heat_sandbox import settings as sandbox

_APIS = provider_api.ProviderAPIs


def set_up(settings: sandbox.Settings) -> None:
    server.configure()
    upgrades.offline_sync_database_to_version()
    for group in ('fernet_tokens', 'credential'):
        keys = fernet_utils.FernetUtils(cfg.CONF[group].key_repository, 3,
                                        group)
        keys.create_key_directory()
        keys.initialize_key_repository()

    basics = bootstrap.Bootstrapper()
    basics.admin_username = basics.project_name = 'admin'
    basics.admin_role_name = 'admin'
    basics.admin_password = settings.secrets['admin']
    basics.region_id = sandbox.REGION
    basics.service_name = 'keystone'
    basics.public_url = basics.internal_url = settings.url('keystone')
    basics.bootstrap()

    _create(_APIS.role_api.create_role, name='heat_stack_user')
    for name, roles in (('demo', [basics.member_role_id]),
                        ('other', [basics.member_role_id]),
                        ('service', [basics.admin_role_id,
                                     basics.service_role_id])):
        project = _create(_APIS.resource_api.create_project, name=name,
                          domain_id='default')
        _add_user(settings, name, 'default', roles, project_id=project)
    domain = _create(_APIS.resource_api.create_domain,
                     name=sandbox.STACK_DOMAIN, enabled=True)
    _add_user(settings, sandbox.STACK_DOMAIN_ADMIN, domain,
              [basics.admin_role_id], domain_id=domain)

    for kind, url in (
            ('orchestration', f'{settings.url("heat-api")}/v1/%(project_id)s'),
            ('cloudformation', f'{settings.url("heat-api-cfn")}/v1')):
        service = _create(_APIS.catalog_api.create_service, type=kind,
                          name=kind, enabled=True)
        _create(_APIS.catalog_api.create_endpoint, service_id=service, url=url,
                interface='public', region_id=sandbox.REGION, enabled=True)


def _create(create: Any, **fields: object) -> str:
    new_id = uuid.uuid4().hex
    create(new_id, {'id': new_id, **fields})
    return new_id


def _add_user(settings: sandbox.Settings, name: str, domain: str,
              roles: list[str], **scope: str) -> None:
    user = _APIS.identity_api.create_user(
        {'name': name, 'domain_id': domain, 'enabled': True,
         'password': settings.secrets[name]})
    for role in roles:
        _APIS.assignment_api.create_grant(role, user_id=user['id'], **scope)
