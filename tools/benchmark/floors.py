# SPDX-License-Identifier: Apache-2.0

"""The least that a request could cost: ``floors.py ROLE FOLDER``.

``floor-api`` answers a HEAD with nothing, /select with one query and /rpc with
one call to ``floor-engine``, on the server and libraries that the sandbox's
Heat uses.
"""

import pathlib
import sys
import threading
from typing import Any

from cheroot import wsgi
from oslo_config import cfg
import oslo_messaging
import sqlalchemy
import webob.dec

from heat_sandbox import processes
from heat_sandbox import settings as sandbox


class _Engine:
    def echo(self, context: object) -> dict[str, list[object]]:
        return {'deployments': []}


def _api(database_url: str, client: Any) -> Any:
    database = sqlalchemy.create_engine(database_url)

    @webob.dec.wsgify
    def application(request: webob.Request) -> webob.Response:
        if request.method == 'HEAD':
            return webob.Response()
        if request.path == '/rpc':
            return webob.Response(json=client.call({}, 'echo'))
        with database.connect() as connection:
            return webob.Response(json=connection.scalar(
                sqlalchemy.text('SELECT id FROM service LIMIT 1')))
    return application


def main() -> None:
    role, folder = sys.argv[1], pathlib.Path(sys.argv[2])
    options = sandbox.Settings.load(folder / 'settings.json').options
    cfg.CONF([], default_config_files=[], default_config_dirs=[])
    transport = oslo_messaging.get_rpc_transport(cfg.CONF, options.transport)
    if role == 'floor-engine':
        target = oslo_messaging.Target(topic='floor', server=role)
        oslo_messaging.get_rpc_server(transport, target, [_Engine()]).start()
    else:
        client = oslo_messaging.get_rpc_client(
            transport, oslo_messaging.Target(topic='floor'))
        server = wsgi.Server((sandbox.HOST, 0),
                             _api(str(options.database), client))
        server.prepare()
        (folder / 'floor.url').write_text(
            f'http://{sandbox.HOST}:{server.bind_addr[1]}')
        threading.Thread(target=server.serve).start()
    print(processes.READY, flush=True)
    threading.Event().wait()


if __name__ == '__main__':
    main()
