# SPDX-License-Identifier: Apache-2.0

"""Heat's database, reached directly, which takes none of Heat's CPU."""

from collections import abc
import contextlib
import pathlib
from typing import Any

import psutil
import sqlalchemy

# A larger transaction would outgrow MariaDB's default redo log.
_ROWS_AT_ONCE = 20000


class Database:
    def __init__(self, url: str) -> None:
        self._engine = sqlalchemy.create_engine(url,
                                                isolation_level='AUTOCOMMIT')

    def rows(self, query: str, /, **values: object) -> list[Any]:
        with self._engine.connect() as connection:
            result = connection.execute(sqlalchemy.text(query), values)
            return list(result) if result.returns_rows else []

    def row(self, query: str, /, **values: object) -> Any:
        found, = self.rows(query, **values)
        return found

    def process(self) -> psutil.Process | None:
        """Return the server's process, if it is on this machine."""
        with contextlib.suppress(OSError, psutil.Error):
            path = pathlib.Path(self.row('SELECT @@pid_file')[0])
            return psutil.Process(int(path.read_text()))
        return None

    def copy(self, table: str, original: abc.Mapping[str, object],
             numbers: range, /, **changes: str) -> None:
        """Insert a row once for each number, inside MariaDB.

        Each change is an SQL expression, in which ``seq`` is the number and
        ``:column`` is the original's value.
        """
        columns = {name: f':{name}' for name in original} | changes
        names = ', '.join(f'`{name}`' for name in columns)
        for start in numbers[::_ROWS_AT_ONCE]:
            end = min(start + _ROWS_AT_ONCE, numbers.stop) - 1
            self.rows(f'INSERT INTO {table} ({names}) '
                      f'SELECT {", ".join(columns.values())} '
                      f'FROM seq_{start}_to_{end}', **original)

    def original(self, table: str, **equal: object) -> dict[str, Any]:
        """Return the one row that has these values."""
        condition = ' AND '.join(f'{name} = :{name}' for name in equal)
        return dict(self.row(f'SELECT * FROM {table} WHERE {condition}',
                             **equal)._mapping)
