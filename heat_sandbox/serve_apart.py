# SPDX-License-Identifier: Apache-2.0

"""The body of Nova's, Placement's, Glance's and Zaqar's processes.

``serve_apart.py SERVICE FOLDER HOST PORT READY`` runs in the service's own
virtualenv, so it cannot import the rest of the sandbox.
"""

import os
import sys
import threading
import traceback
from typing import Any

from cheroot import wsgi
from oslo_utils import netutils


def _placement(folder: str) -> Any:
    os.environ['OS_PLACEMENT_CONFIG_DIR'] = folder
    from placement.wsgi import api

    return api.application


def _glance(folder: str) -> Any:
    os.environ['OS_GLANCE_CONFIG_DIR'] = folder
    from glance.cmd import manage
    from glance.wsgi import api

    manage.DbCommands().upgrade()
    return api.application


def _nova(folder: str) -> Any:
    """Run the API, conductor, scheduler and one compute host together."""
    os.environ.update(
        OS_NOVA_DISABLE_EVENTLET_PATCHING='1',
        OS_NOVA_CONFIG_FILES=f'{sys.prefix}/etc/nova/api-paste.ini;'
                             f'{folder}/nova.conf')
    from nova import monkey_patch

    monkey_patch.patch(backend='threading')

    from nova.api.openstack import wsgi_app
    from nova.cmd import manage
    from nova import context
    from nova import objects
    from nova import service

    # Only the first call reads the files, so the API will not do it again.
    wsgi_app.init_global_data([f'{folder}/nova.conf'], 'osapi_compute', 'nova')
    cells = manage.CellV2Commands()
    manage.ApiDbCommands().sync()
    cells.map_cell0()
    if len(objects.CellMappingList.get_all(context.get_admin_context())) < 2:
        cells.create_cell(name='cell1')
    manage.DbCommands().sync()
    for topic in ('conductor', 'scheduler', 'compute'):
        service.Service.create(binary=f'nova-{topic}', topic=topic).start()
    cells.discover_hosts()
    return wsgi_app.init_application('osapi_compute', 'nova')


def _zaqar(folder: str) -> Any:
    os.environ['HOME'] = folder  # where it looks for zaqar.conf
    from zaqar.transport.wsgi import app

    return app.application


def main() -> None:
    name, folder, host, port, ready = sys.argv[1:]
    del sys.argv[1:]  # oslo.config reads the command line
    # To learn its own address, Nova would aim a socket at an outside one.
    netutils.get_my_ipv4 = lambda: host
    load = {'placement': _placement, 'glance': _glance, 'nova': _nova,
            'zaqar': _zaqar}[name]
    server = wsgi.Server((host, int(port)), load(folder), numthreads=16,
                         request_queue_size=1024)
    server.prepare()
    threading.Thread(target=server.serve).start()
    print(ready, flush=True)
    threading.Event().wait()


if __name__ == '__main__':
    try:
        main()
    except Exception:
        traceback.print_exc()
        os._exit(1)  # threads that have started would keep it alive
