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


def main() -> None:
    with open(sys.argv[1], 'r+b') as stream:
        counts = memoryview(mmap.mmap(stream.fileno(), 0)).cast('Q')
    del sys.argv[:2]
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

    if sys.argv[1] == 'keystone':
        setattr(wsgi.Gateway, 'respond',
                counted('keystone', wsgi.Gateway.respond))
    else:
        sqlalchemy.event.listen(sqlalchemy.Engine, 'before_cursor_execute',
                                count_sql)
        setattr(transport.Transport, '_send',
                counted('rpc', transport.Transport._send))
    runpy.run_path(sys.argv[0], run_name='__main__')


if __name__ == '__main__':
    main()
