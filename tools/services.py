# SPDX-License-Identifier: Apache-2.0

"""A database and a virtual host of its own, for one sandbox.

MariaDB or PostgreSQL, and RabbitMQ, must be running. HEAT_TEST_MYSQL,
HEAT_TEST_POSTGRESQL and HEAT_TEST_RABBIT give other logins than the defaults.
"""

from collections import abc
import contextlib
import os
import pathlib
import secrets
import subprocess
from urllib import parse

import sqlalchemy

from heat_sandbox import settings

_MYSQL = os.environ.get('HEAT_TEST_MYSQL', 'mysql+pymysql://root@127.0.0.1')
_POSTGRESQL = os.environ.get('HEAT_TEST_POSTGRESQL',
                             'postgresql+psycopg2://postgres@127.0.0.1')
_RABBIT = os.environ.get('HEAT_TEST_RABBIT', 'rabbit://guest:guest@127.0.0.1')

Database = abc.Callable[[], contextlib.AbstractContextManager[str]]


def require(files: abc.Iterable[pathlib.Path], packages: str) -> None:
    """Name the Debian packages to install, if one of their files is absent."""
    for file in files:
        if not file.exists():
            raise settings.SandboxError(
                f'{file} is missing. Install {packages}.')


def _sql(server: str, statement: str) -> list[str]:
    engine = sqlalchemy.create_engine(server, poolclass=sqlalchemy.NullPool,
                                      isolation_level='AUTOCOMMIT')
    with engine.connect() as connection:
        result = connection.execute(sqlalchemy.text(statement))
        return list(result.scalars()) if result.returns_rows else []


def _new_name() -> str:
    return f'heat_sandbox_{secrets.token_hex(4)}'


@contextlib.contextmanager
def mariadb() -> abc.Iterator[str]:
    """Give the URL of an empty database."""
    name = _new_name()
    _sql(_MYSQL, f'CREATE DATABASE {name} CHARACTER SET utf8mb4')
    try:
        yield f'{_MYSQL}/{name}?charset=utf8mb4'
    finally:
        # The sandbox may have added some for Nova.
        for found in _sql(_MYSQL, f"SHOW DATABASES LIKE '{name}%'"):
            _sql(_MYSQL, f'DROP DATABASE {found}')


@contextlib.contextmanager
def postgresql() -> abc.Iterator[str]:
    """Give the URL of an empty database."""
    name = _new_name()
    _sql(_POSTGRESQL,
         f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
    try:
        yield f'{_POSTGRESQL}/{name}'
    finally:
        _sql(_POSTGRESQL, f'DROP DATABASE {name} WITH (FORCE)')


def _rabbitmqctl(*arguments: str) -> None:
    subprocess.run(['rabbitmqctl', '--silent', *arguments], check=True,
                   stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def provisioned(engines: int = 2, database: Database = mariadb
                ) -> abc.Iterator[settings.Options]:
    name = _new_name()
    with contextlib.ExitStack() as cleanup:
        url = cleanup.enter_context(database())
        _rabbitmqctl('add_vhost', name)
        cleanup.callback(_rabbitmqctl, 'delete_vhost', name)
        _rabbitmqctl('set_permissions', '--vhost', name,
                     str(parse.urlsplit(_RABBIT).username), '.*', '.*', '.*')
        yield settings.Options(database=url, transport=f'{_RABBIT}/{name}',
                               engines=engines)
