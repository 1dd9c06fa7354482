# SPDX-License-Identifier: Apache-2.0

"""Encrypting or decrypting all that our tables hold of scripts and values."""

from collections import abc

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db.deployments import encryption
from heat.db.deployments import models


def encrypt_all(cnxt: context.RequestContext, key: str | None = None) -> None:
    _rewrite(cnxt, False, lambda text: encryption.encrypt(text, key))


def decrypt_all(cnxt: context.RequestContext, key: str | None = None) -> None:
    _rewrite(cnxt, True, lambda text: encryption.decrypt(text, key))


def _rewrite(cnxt: context.RequestContext, encrypted: bool,
             change: abc.Callable[[str], str]) -> None:
    for column in (models.Rollout.work, models.Server.own_metadata):
        table = column.class_
        text = sqlalchemy.type_coerce(column, sqlalchemy.Text)
        is_encrypted = text.startswith(encryption.PREFIX)
        with db_api.context_manager.reader.using(cnxt) as session:
            ids = session.scalars(sqlalchemy.select(table.id).where(
                is_encrypted if encrypted else ~is_encrypted,
                text != 'null')).all()
        for row_id in ids:
            its_row = (table.id == row_id) & (is_encrypted == encrypted)
            with db_api.context_manager.writer.using(cnxt) as session:
                if old := session.scalar(sqlalchemy.select(text).where(
                        its_row).with_for_update()):
                    session.connection().execute(
                        sqlalchemy.update(table).where(its_row).values({
                            column: sqlalchemy.literal(change(old),
                                                       sqlalchemy.Text)}))
