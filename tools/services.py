# SPDX-License-Identifier: Apache-2.0

"""A database and a virtual host of its own, for one sandbox.

MariaDB and RabbitMQ must be running. HEAT_TEST_MYSQL and HEAT_TEST_RABBIT
give other logins than those of a fresh installation.
"""

from collections import abc
import contextlib
import os
import secrets
import subprocess
from urllib import parse

import sqlalchemy

from heat_sandbox import settings

_MYSQL = os.environ.get('HEAT_TEST_MYSQL', 'mysql+pymysql://root@127.0.0.1')
_RABBIT = os.environ.get('HEAT_TEST_RABBIT', 'rabbit://guest:guest@127.0.0.1')


def _sql(statement: str) -> list[str]:
    engine = sqlalchemy.create_engine(_MYSQL, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        result = connection.execute(sqlalchemy.text(statement))
        return list(result.scalars()) if result.returns_rows else []


def _drop_databases(prefix: str) -> None:
    """Drop Heat's database, and any that the sandbox added for Nova."""
    for name in _sql(f"SHOW DATABASES LIKE '{prefix}%'"):
        _sql(f'DROP DATABASE {name}')


def _rabbitmqctl(*arguments: str) -> None:
    subprocess.run(['rabbitmqctl', '--silent', *arguments], check=True,
                   stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def provisioned(engines: int = 2) -> abc.Iterator[settings.Options]:
    name = f'heat_sandbox_{secrets.token_hex(4)}'
    with contextlib.ExitStack() as cleanup:
        _sql(f'CREATE DATABASE {name} CHARACTER SET utf8mb4')
        cleanup.callback(_drop_databases, name)
        _rabbitmqctl('add_vhost', name)
        cleanup.callback(_rabbitmqctl, 'delete_vhost', name)
        _rabbitmqctl('set_permissions', '--vhost', name,
                     str(parse.urlsplit(_RABBIT).username), '.*', '.*', '.*')
        yield settings.Options(database=f'{_MYSQL}/{name}?charset=utf8mb4',
                               transport=f'{_RABBIT}/{name}', engines=engines)
