# SPDX-License-Identifier: Apache-2.0

"""What uWSGI serves, given the arguments ``COUNTS ROLE FOLDER``.

The role ``api`` is Heat's two APIs. ``floor-api`` is the least that a request
could cost with the same libraries: it answers a HEAD with nothing, /select
with one query, and /rpc with one call to ``floor-engine``.
"""

import pathlib
import runpy
import sys
from wsgiref import types

from oslo_config import cfg
import oslo_messaging
import sqlalchemy
import webob.dec

from heat_sandbox import processes
from heat_sandbox import serve
from heat_sandbox import settings as sandbox


def _heat(settings: sandbox.Settings) -> types.WSGIApplication:
    apis = serve.start_heat('api', settings)
    return lambda environ, start_response: apis[int(environ['SERVER_PORT'])](
        environ, start_response)


def _floor(settings: sandbox.Settings) -> types.WSGIApplication:
    cfg.CONF([], default_config_files=[], default_config_dirs=[])
    database = sqlalchemy.create_engine(str(settings.options.database))
    client = oslo_messaging.get_rpc_client(
        oslo_messaging.get_rpc_transport(cfg.CONF, settings.options.transport),
        oslo_messaging.Target(topic='floor'))

    def answer(request: webob.Request) -> webob.Response:
        if request.method == 'HEAD':
            return webob.Response()
        if request.path == '/rpc':
            return webob.Response(json=client.call({}, 'echo'))
        with database.connect() as connection:
            return webob.Response(json=connection.scalar(
                sqlalchemy.text('SELECT id FROM service LIMIT 1')))
    floor: types.WSGIApplication = webob.dec.wsgify(answer)
    return floor


def _load(counts: str, role: str, folder: str) -> types.WSGIApplication:
    # It cannot be imported: "tools" is Heat's own folder of that name here.
    probe = runpy.run_path(str(pathlib.Path(__file__).with_name('probe.py')))
    probe['count_calls'](counts, role)
    settings = serve.load_settings(role, pathlib.Path(folder))
    return (_heat if role == 'api' else _floor)(settings)


application = _load(*sys.argv[1:])
print(processes.READY, flush=True)
