# SPDX-License-Identifier: Apache-2.0

"""What a sandbox was made with. It is kept, since Heat stores its URLs."""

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

_VERSION = 1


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

    def __post_init__(self) -> None:
        if self.engines < 1:
            raise SandboxError('A sandbox needs at least one engine.')
        if self.engines > 1 and not self.transport:
            raise SandboxError('Several engines need --transport.')


@dataclasses.dataclass
class Settings:
    options: Options
    ports: dict[str, int]
    secrets: dict[str, str]

    @classmethod
    def new(cls, options: Options) -> 'Settings':
        services = ('keystone', 'heat-api', 'heat-api-cfn')
        # Below the ephemeral range, which outgoing connections would take.
        candidates = random.sample(range(20000, 32000), 200)
        return cls(options,
                   dict(zip(services, filter(port_is_free, candidates))),
                   {name: secrets.token_hex(16)
                    for name in (*USERS, STACK_DOMAIN_ADMIN, 'encryption')})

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
        return f'http://{HOST}:{self.ports[service]}'

    def login(self, user: str) -> dict[str, str]:
        return {'auth_url': f'{self.url("keystone")}/v3',
                'username': user, 'password': self.secrets[user],
                'project_name': user,
                'user_domain_name': 'Default',
                'project_domain_name': 'Default'}


def port_is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True
