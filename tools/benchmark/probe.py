# SPDX-License-Identifier: Apache-2.0

"""Run a service while counting its calls: ``probe.py FILE SCRIPT ...``.

FILE is shared memory with three counters, so reading them costs the service
nothing.
"""

from collections import abc
import mmap
import runpy
import sys
import threading
from typing import Any

from cheroot import wsgi
from oslo_messaging import transport
import sqlalchemy

COUNTERS = ('sql', 'rpc', 'keystone')


def count_calls(path: str, role: str) -> None:
    with open(path, 'r+b') as stream:
        counts = memoryview(mmap.mmap(stream.fileno(), 0)).cast('Q')
    lock = threading.Lock()

    def count(name: str) -> None:
        with lock:
            counts[COUNTERS.index(name)] += 1

    def counted(name: str, function: Any) -> abc.Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            count(name)
            return function(*args, **kwargs)
        return wrapper

    def count_sql(connection: object, cursor: object, statement: str,
                  *_: object) -> None:
        if statement not in ('BEGIN', 'SELECT 1'):  # the latter is a ping
            count('sql')

    if role == 'keystone':
        setattr(wsgi.Gateway, 'respond',
                counted('keystone', wsgi.Gateway.respond))
    else:
        sqlalchemy.event.listen(sqlalchemy.Engine, 'before_cursor_execute',
                                count_sql)
        setattr(transport.Transport, '_send',
                counted('rpc', transport.Transport._send))


if __name__ == '__main__':
    count_calls(sys.argv[1], role=sys.argv[3])
    del sys.argv[:2]
    runpy.run_path(sys.argv[0], run_name='__main__')
