# SPDX-License-Identifier: Apache-2.0

"""Three Galera nodes that all take writes, and HAProxy, on loopback.

They are Debian's mariadb-server, galera-4, rsync and haproxy.
"""

from collections import abc
import contextlib
import dataclasses
import getpass
import os
import pathlib
import shutil
import subprocess
import tempfile

import sqlalchemy
import tenacity

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import processes
from heat_sandbox import settings
from tools import services
from tools import web_server

NODES = ('galera-1', 'galera-2', 'galera-3')
_MARIADB, _HAPROXY, _GALERA = map(pathlib.Path, (
    '/usr/sbin/mariadbd', '/usr/sbin/haproxy',
    '/usr/lib/galera/libgalera_smm.so'))
_USES = ('sql', 'group', 'catch-up', 'copy')
_HOST = settings.HOST
# rsync, which copies one node to another, would give up root by itself.
_USER = 'nobody' if os.geteuid() == 0 else getpass.getuser()


@contextlib.contextmanager
def database(folder: pathlib.Path) -> abc.Iterator[str]:
    """Give the URL of an empty database, as narrow as an old cloud's."""
    services.require((_MARIADB, _HAPROXY, _GALERA),
                     'mariadb-server, galera-4, rsync and haproxy')
    free = settings.free_ports()
    ports = {node: dict(zip(_USES, free)) for node in NODES}
    front = next(free)
    with contextlib.ExitStack() as cleanup:
        _clear(folder)
        data = pathlib.Path(
            cleanup.enter_context(tempfile.TemporaryDirectory()))
        shutil.chown(data, _USER)
        cleanup.callback(_stop_all, folder)
        for node in NODES:
            _configure(folder, data / node, ports)
        subprocess.run(
            ['mariadb-install-db', _defaults(folder, NODES[0]),
             '--auth-root-authentication-method=normal', '--skip-test-db'],
            check=True, capture_output=True)
        start(folder, NODES[0], '--wsrep-new-cluster')
        for node in NODES[1:]:
            start(folder, node)
        _balance(folder, 'haproxy-sql', 'tcp',
                 {front: [each['sql'] for each in ports.values()]})
        server = f'mysql+pymysql://root@{_HOST}:{front}'
        _create_database(server)
        yield f'{server}/heat?charset=utf8'


def _clear(folder: pathlib.Path) -> None:
    _stop_all(folder)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def _stop_all(folder: pathlib.Path) -> None:
    for process in processes.Process.all(folder):
        process.stop()


def _configure(folder: pathlib.Path, data: pathlib.Path,
               ports: dict[str, dict[str, int]]) -> None:
    own = ports[data.name]
    data.mkdir()
    shutil.chown(data, _USER)
    # That user may not be able to enter the folder.
    (conf := folder / f'{data.name}.cnf').symlink_to(f'{data}.cnf')
    peers = ','.join(f'{_HOST}:{each["group"]}' for each in ports.values())
    conf.write_text(f"""\
[mariadbd]
user = {_USER}
datadir = {data}
socket = {data}.socket
bind_address = {_HOST}
port = {own['sql']}
max_allowed_packet = 8M
max_connections = 500
binlog_format = ROW
innodb_autoinc_lock_mode = 2
innodb_flush_log_at_trx_commit = 0
innodb_log_file_size = 32M
wsrep_on = ON
wsrep_provider = {_GALERA}
wsrep_cluster_address = gcomm://{peers}
wsrep_node_address = {_HOST}:{own['group']}
wsrep_sst_receive_address = {_HOST}:{own['copy']}
wsrep_provider_options = "gmcast.listen_addr=tcp://{_HOST}:{own['group']}; \
ist.recv_addr={_HOST}:{own['catch-up']}; ist.recv_bind={_HOST}"
""")


def _defaults(folder: pathlib.Path, node: str) -> str:
    return f'--defaults-file={(folder / node).with_suffix(".cnf").resolve()}'


def start(folder: pathlib.Path, node: str, *options: str) -> None:
    """Start a node, and wait until it has all that the others have."""
    process = processes.Process(folder, node)
    process.start(
        [_MARIADB, _defaults(folder, node), *options],
        processes.environment(PATH='/usr/sbin:/usr/bin:/sbin:/bin'))
    process.wait_until_ready(sign='Synchronized with group, ready for')


@tenacity.retry(stop=tenacity.stop_after_delay(60), reraise=True,
                wait=tenacity.wait_fixed(0.2))
def _create_database(server: str) -> None:
    with sqlalchemy.create_engine(
            server, poolclass=sqlalchemy.NullPool).connect() as connection:
        connection.exec_driver_sql(
            'CREATE DATABASE heat CHARACTER SET utf8mb3')


def _balance(folder: pathlib.Path, name: str, mode: str,
             backs: dict[int, list[int]]) -> None:
    """Have each front port take its back ports in turn."""
    lines = ['global', 'maxconn 2000', 'defaults', f'mode {mode}',
             'balance roundrobin', 'option redispatch', 'timeout connect 5s',
             'timeout client 1h', 'timeout server 1h']
    for front, ports in backs.items():
        lines += [f'listen port-{front}', f'bind {_HOST}:{front}',
                  *(['option mysql-check user root'] if mode == 'tcp' else []),
                  *(f'server port-{port} {_HOST}:{port} check inter 1s'
                    for port in ports)]
    (folder / f'{name}.cfg').write_text('\n'.join(lines) + '\n')
    processes.Process(folder, name).start(
        [_HAPROXY, '-db', '-f', folder / f'{name}.cfg'],
        processes.environment())


def balance_apis(cloud: sandbox_cloud.Cloud) -> None:
    """Give a running cloud a second API, and put HAProxy in front of both."""
    first, free = cloud.settings, settings.free_ports()
    second, front = ({**first.ports, **dict(zip(web_server.APIS, free))}
                     for _each in range(2))
    folder = cloud.folder / 'second-api'
    folder.mkdir()
    dataclasses.replace(first, ports=second).save(folder / 'settings.json')
    for name in ('heat.conf', 'heat.conf.d'):
        (folder / name).symlink_to(cloud.folder / name)
    process = cloud.process('second-api')
    process.start(sandbox_cloud.Cloud(folder).command('heat-api'),
                  processes.environment())
    process.wait_until_ready()
    _balance(cloud.folder, 'haproxy', 'http', {
        front[api]: [first.ports[api], second[api]]
        for api in web_server.APIS})
    web_server.move_apis(cloud, {api: f'http://{_HOST}:{front[api]}'
                                 for api in web_server.APIS})
