# SPDX-License-Identifier: Apache-2.0

"""The body of Swift's process, which runs all four of its servers.

``serve_swift.py FOLDER HOST PORT READY`` runs in Swift's virtualenv, so it
cannot import the rest of the sandbox.
"""

import os
import socket
import sys

import eventlet.wsgi
from swift.common import http_protocol
from swift.common import ring
from swift.common import utils
from swift.common import wsgi

_DEVICE = 'disk'


def _write_ring(path: str, host: str, port: int) -> None:
    """Put the only replica of everything on the only device."""
    builder = ring.RingBuilder(part_power=4, replicas=1, min_part_hours=0)
    builder.add_dev({'region': 1, 'zone': 1, 'weight': 1, 'device': _DEVICE,
                     'ip': host, 'port': port})
    builder.rebalance()
    builder.get_ring().save(path)


def main() -> None:
    folder, host, port, ready = sys.argv[1:]
    del sys.argv[1:]  # oslo.config reads the command line
    utils.monkey_patch()
    utils.set_swift_dir(folder)
    os.makedirs(f'{folder}/{_DEVICE}', exist_ok=True)
    # Swift always logs to a syslog, so be that, and print what it says.
    syslog = socket.socket(type=socket.SOCK_DGRAM)
    syslog.bind((host, 0))

    def serve(kind: str, listener: socket.socket) -> None:
        app = wsgi.loadapp(f'{folder}/{kind}.conf', global_conf={
            'log_name': kind, 'log_udp_host': host,
            'log_udp_port': str(syslog.getsockname()[1])})
        eventlet.spawn(eventlet.wsgi.server, listener, app, log_output=False,
                       protocol=http_protocol.SwiftHttpProtocol)

    for kind in ('account', 'container', 'object'):
        listener = eventlet.listen((host, 0))
        _write_ring(f'{folder}/{kind}.ring.gz', *listener.getsockname())
        serve(kind, listener)
    serve('proxy', eventlet.listen((host, int(port)), backlog=1024))
    print(ready, flush=True)
    while True:
        print(syslog.recv(65535).decode(errors='replace').rstrip('\0'),
              flush=True)


if __name__ == '__main__':
    main()
