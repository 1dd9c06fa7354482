# SPDX-License-Identifier: Apache-2.0

"""A relay on loopback, whose connections a test can cut."""

import contextlib
import socket
import threading
from urllib import parse

from heat_sandbox import settings

_PORTS = {'mysql+pymysql': 3306, 'rabbit': 5672}


class Proxy:
    def __init__(self, url):
        parts = parse.urlsplit(url)
        self._target = parts.hostname, parts.port or _PORTS[parts.scheme]
        self._listener = socket.create_server((settings.HOST, 0))
        self._sockets = set()
        self._is_cut = False
        login = parts.netloc.rpartition('@')[0]
        self.url = parts._replace(netloc='{}@{}:{}'.format(
            login, *self._listener.getsockname())).geturl()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_cut = True
        self._hang_up(*self._sockets)

    def mend(self):
        self._is_cut = False

    def close(self):
        self.cut()
        self._hang_up(self._listener)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):  # until it is closed
            while client := self._listener.accept()[0]:
                threading.Thread(target=self._serve, args=(client,),
                                 daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(self._target) as server:
            ends = {client, server}
            self._sockets |= ends
            if not self._is_cut:
                back = threading.Thread(target=self._copy,
                                        args=(server, client), daemon=True)
                back.start()
                self._copy(client, server)
                back.join()
            self._sockets -= ends

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                target.sendall(data)
        self._hang_up(source, target)

    @staticmethod
    def _hang_up(*sockets):
        for end in sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
