# SPDX-License-Identifier: Apache-2.0

"""Saying plainly why MySQL cannot take a statement.

It answers one that is too large by closing the connection. That looks like an
outage, and would be retried as one, so the size is checked first.
"""

from collections import abc
import re

import sqlalchemy
from sqlalchemy.engine import interfaces

from heat.common import exception
from heat.common.i18n import _

# Anything shorter fits the smallest limit in use, however it is escaped.
SURELY_FITS = 128 * 1024
_ESCAPED = '\\\'"\n\r\0\x1a'
# An incorrect string value, and the ways in which collations can clash.
_BAD_TEXT = (1267, 1270, 1271, 1300, 1366, 3988)
_BEYOND_UTF8MB3 = re.compile('[\U00010000-\U0010ffff]')

Values = abc.Mapping[str, object] | abc.Sequence[object]


def install(engine: sqlalchemy.Engine) -> None:
    if _is_mysql(engine.dialect):
        sqlalchemy.event.listen(engine, 'before_cursor_execute', _check_size)
        # On the class, so as to come before oslo.db's listener, which raises.
        listener = type(engine.dialect), 'handle_error', _explain
        if not sqlalchemy.event.contains(*listener):
            sqlalchemy.event.listen(*listener)


def _is_mysql(dialect: sqlalchemy.Dialect) -> bool:
    return dialect.name in ('mysql', 'mariadb')


def _texts(values: Values) -> list[str]:
    return [value for value in (values.values()
                                if isinstance(values, abc.Mapping) else values)
            if isinstance(value, str)]


def _check_size(connection: sqlalchemy.Connection,
                cursor: interfaces.DBAPICursor, statement: str,
                parameters: Values, context: object, is_many: bool) -> None:
    for row in parameters if is_many else [parameters]:
        if isinstance(row, abc.Mapping | abc.Sequence):
            require_room(connection, [statement, *_texts(row)])


def require_room(connection: sqlalchemy.Connection, texts: list[str],
                 share: float = 1) -> None:
    """Refuse texts that would take more than this share of a statement."""
    if sum(map(len, texts)) < SURELY_FITS or not _is_mysql(connection.dialect):
        return
    size = sum(len(text.encode(errors='replace'))
               + sum(map(text.count, _ESCAPED)) for text in texts)
    limit = connection.exec_driver_sql(
        'SELECT @@max_allowed_packet').scalar_one()
    if size >= limit * share:
        raise exception.RequestLimitExceeded(message=_(
            "%(size)d bytes are too many to store at once. The database's "
            "max_allowed_packet is %(limit)d.")
            % {'size': size, 'limit': limit})


def _explain(context: interfaces.ExceptionContext) -> None:
    error = context.original_exception
    if isinstance(error, exception.RequestLimitExceeded):
        # A copy, or SQLAlchemy would make the error its own cause.
        raise exception.RequestLimitExceeded(**error.kwargs)
    code = next(iter(error.args), None)
    if code in _BAD_TEXT and _BEYOND_UTF8MB3.search(str(context.parameters)):
        raise exception.Invalid(reason=_(
            "this cloud's database cannot hold a character beyond U+FFFF, "
            "such as an emoji, in a name, an ID or a status.")) from None
