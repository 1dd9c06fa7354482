# SPDX-License-Identifier: Apache-2.0

"""What a sandbox was made with. It is kept, since Heat stores its URLs."""

from collections import abc
import dataclasses
import json
import pathlib
import random
import secrets
import socket

HOST = '127.0.0.1'
REGION = 'RegionOne'
# Each user has a project of the same name. "other" plays a neighbour.
USERS = ('admin', 'demo', 'other', 'service')
STACK_DOMAIN = 'heat'
STACK_DOMAIN_ADMIN = 'heat_domain_admin'
NOVA_SERVICES = ('placement', 'glance', 'neutron-stand-in', 'nova')

# The contents of an INI file.
Sections = abc.Mapping[str, abc.Mapping[str, object]]

# 2 added the options and ports of Nova, and 3 those of Swift and Zaqar.
_VERSION = 3


class SandboxError(Exception):
    """Something that the user of the sandbox should be told."""


@dataclasses.dataclass(frozen=True)
class Options:
    """The choices that may differ from one start to the next."""

    database: str | None = None
    transport: str | None = None
    engines: int = 1
    legacy: bool = False
    stock: bool = False
    stock_agents: bool = False
    nova: bool = False
    nova_microversion: str | None = None
    swift: bool = False
    zaqar: bool = False

    def __post_init__(self) -> None:
        if self.engines < 1:
            raise SandboxError('A sandbox needs at least one engine.')
        if self.engines > 1 and not self.transport:
            raise SandboxError('Several engines need --transport.')
        if self.nova and not (self.transport
                              and str(self.database).startswith('mysql')):
            raise SandboxError('--nova needs --transport, and a --database '
                               'on MariaDB or MySQL.')
        if self.nova_microversion and not self.nova:
            raise SandboxError('--nova-microversion needs --nova.')

    @property
    def services(self) -> tuple[str, ...]:
        """Name what listens on a port."""
        return ('keystone', 'heat-api', 'heat-api-cfn',
                *(NOVA_SERVICES if self.nova else ()),
                *(('swift',) if self.swift else ()),
                *(('redis', 'zaqar') if self.zaqar else ()))


@dataclasses.dataclass
class Settings:
    options: Options
    ports: dict[str, int]
    secrets: dict[str, str]

    @classmethod
    def new(cls, options: Options) -> 'Settings':
        settings = cls(options, {}, {
            name: secrets.token_hex(16)
            for name in (*USERS, STACK_DOMAIN_ADMIN, 'encryption')})
        settings.choose(options)
        return settings

    def choose(self, options: Options) -> None:
        """Take these options, and find a port for each new service."""
        self.options = options
        new = [name for name in options.services if name not in self.ports]
        self.ports.update(zip(new, (port for port in free_ports()
                                    if port not in self.ports.values())))

    @classmethod
    def load(cls, path: pathlib.Path) -> 'Settings':
        stored = json.loads(path.read_text())
        if stored['version'] > _VERSION:
            raise SandboxError(f'{path} is from a later release.')
        return cls(Options(**stored['options']), stored['ports'],
                   stored['secrets'])

    def save(self, path: pathlib.Path) -> None:
        path.write_text(json.dumps(
            {'version': _VERSION, **dataclasses.asdict(self)}, indent=2))

    def url(self, service: str) -> str:
        scheme = 'redis' if service == 'redis' else 'http'
        return f'{scheme}://{HOST}:{self.ports[service]}'

    def login(self, user: str) -> dict[str, str]:
        return {'auth_url': f'{self.url("keystone")}/v3',
                'username': user, 'password': self.secrets[user],
                'project_name': user,
                'user_domain_name': 'Default',
                'project_domain_name': 'Default'}

    def authtoken(self) -> dict[str, str]:
        """Return the settings with which a service checks tokens."""
        return {'auth_type': 'password', **self.login('service'),
                'interface': 'public',
                'www_authenticate_uri': self.url('keystone')}


def free_ports() -> abc.Iterator[int]:
    # Below the ephemeral range, which outgoing connections would take.
    return filter(port_is_free, random.sample(range(20000, 32000), 200))


def port_is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True
