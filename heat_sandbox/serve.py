# SPDX-License-Identifier: Apache-2.0

"""The body of each service's process: ``serve ROLE FOLDER``.

Keystone and Heat need a process each, because both use oslo.config's global
settings. That is also why each is imported only in its own role.
"""

# In a checkout, "heat" is the folder that holds only our own modules.
# mypy: disable-error-code="attr-defined"

import importlib.util
import pathlib
import sys
import threading
from typing import Any

from cheroot import wsgi
from oslo_config import cfg
from oslo_log import log as logging
from oslo_service import backend

from heat_sandbox.nova import neutron_stand_in
from heat_sandbox import processes
from heat_sandbox import settings as sandbox
from heat_sandbox import sqlite


def _listen(app: Any, port: int) -> None:
    server = wsgi.Server((sandbox.HOST, port), app, numthreads=32,
                         request_queue_size=1024, timeout=600)
    # Closing an idle connection races with the client's next request.
    server.keep_alive_conn_limit = 1024
    server.prepare()
    threading.Thread(target=server.serve).start()


def _keystone(settings: sandbox.Settings) -> None:
    from keystone.server.flask import core

    app = core.initialize_application('public')
    # Keystone keeps a request's token on its middleware, so it is normally
    # run with one thread for each process.
    lock = threading.Lock()

    def one_at_a_time(environ: Any, start_response: Any) -> Any:
        with lock:
            return app(environ, start_response)
    _listen(one_at_a_time, settings.ports['keystone'])


def _migrate() -> None:
    """Do what "heat-manage db_sync" does, without a process to start."""
    # The sandbox also runs stock Heat, and signals.2 with its own name.
    for package in ('heat.db', 'heat.db.software', 'heat.db.deployments'):
        if importlib.util.find_spec(package):
            importlib.import_module(f'{package}.migration').db_sync()


def start_heat(role: str, settings: sandbox.Settings) -> dict[int, Any]:
    """Start the role's engine, and return its APIs by their ports."""
    backend.init_backend(backend.BackendType.THREADING)

    from heat.api.cfn import wsgi as heat_cfn_api
    from heat.api.openstack import wsgi as heat_api
    from heat.common import config
    from heat.common import messaging

    if role == 'engine':  # an API that it loaded would report itself up
        logging.register_options(cfg.CONF)
        cfg.CONF(project='heat', prog='heat-engine')
        logging.setup(cfg.CONF, cfg.CONF.prog)
        config.set_config_defaults()
        messaging.setup()
    else:
        cfn_api = heat_cfn_api.init_application()
        api = heat_api.init_application()
        _migrate()
    if role != 'api':
        from heat.engine import service

        config.startup_sanity_check()
        service.EngineService(cfg.CONF.host, 'engine').start()
    return {} if role == 'engine' else {
        settings.ports['heat-api']: api,
        settings.ports['heat-api-cfn']: cfn_api}


def load_settings(role: str, folder: pathlib.Path) -> sandbox.Settings:
    project = 'keystone' if role.startswith('keystone') else 'heat'
    # oslo.config reads the command line.
    sys.argv[1:] = ['--config-file', f'{folder}/{project}.conf',
                    '--config-dir', f'{folder}/{project}.conf.d']
    return sandbox.Settings.load(folder / 'settings.json')


def main() -> None:
    role = sys.argv[1]
    settings = load_settings(role, pathlib.Path(sys.argv[2]))
    sqlite.allow_concurrent_writers()
    if role == 'keystone-setup':
        from heat_sandbox import identity

        identity.set_up(settings)
    elif role == 'keystone':
        _keystone(settings)
    elif role == 'neutron-stand-in':
        _listen(neutron_stand_in.application, settings.ports[role])
    else:
        for port, api in start_heat(role, settings).items():
            _listen(api, port)
    print(processes.READY, flush=True)
    threading.Event().wait()


if __name__ == '__main__':
    main()
