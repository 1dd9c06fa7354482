# SPDX-License-Identifier: Apache-2.0

"""Encrypting or decrypting all that our tables hold of scripts and values."""

from collections import abc
import functools

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db.software import encryption
from heat.db.software import models

Change = abc.Callable[[str], str]


def encrypt_all(cnxt: context.RequestContext, key: str | None = None) -> None:
    for _what, rewrite in rewrites(
            cnxt, functools.partial(encryption.encrypt, key=key), False):
        rewrite()


def decrypt_all(cnxt: context.RequestContext, key: str | None = None) -> None:
    for _what, rewrite in rewrites(
            cnxt, functools.partial(encryption.decrypt, key=key), True):
        rewrite()


def rewrites(cnxt: context.RequestContext, change: Change, encrypted: bool
             ) -> abc.Iterator[tuple[str, abc.Callable[[], None]]]:
    """List what would change each value that is, or is not, encrypted."""
    for column in _columns():
        text = sqlalchemy.type_coerce(column, sqlalchemy.Text)
        wanted = text.startswith(encryption.PREFIX) == encrypted
        key = column.table.c.id
        with db_api.context_manager.reader.using(cnxt) as session:
            ids = session.scalars(sqlalchemy.select(key).where(
                wanted, text != 'null')).all()
        for row_id in ids:
            yield (f'{column} of {row_id}', functools.partial(
                _rewrite, cnxt, column, (key == row_id) & wanted, change))


def _columns() -> list[sqlalchemy.Column[object]]:
    return [column for table in models.metadata().sorted_tables
            for column in table.columns
            if isinstance(column.type, encryption.Json)]


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def _rewrite(cnxt: context.RequestContext, column: sqlalchemy.Column[object],
             its_row: sqlalchemy.ColumnElement[bool], change: Change) -> None:
    text = sqlalchemy.type_coerce(column, sqlalchemy.Text)
    if old := cnxt.session.scalar(sqlalchemy.select(text).where(
            its_row).with_for_update()):
        cnxt.session.connection().execute(
            sqlalchemy.update(column.table).where(its_row).values({
                column: sqlalchemy.literal(change(old), sqlalchemy.Text)}))
