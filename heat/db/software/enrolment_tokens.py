# SPDX-License-Identifier: Apache-2.0

"""Enrolment tokens. One that has expired is as good as gone."""

import datetime

from oslo_utils import timeutils
import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.db import api as db_api
from heat.db.software import models
from heat.db import types

Context = context.RequestContext
_PLAINLY = {'synchronize_session': False}


class Token(models.Base):
    """Lets machines register themselves as servers of a project."""

    __tablename__ = 'software_enrolment_token'

    id: orm.Mapped[str] = models.text(36, primary_key=True)
    project_id: orm.Mapped[str] = models.text(64, index=True)
    token_digest: orm.Mapped[str] = models.text(64)
    # For their poll URLs. A machine's request has no catalog to find it in.
    base_url: orm.Mapped[str]
    tags: orm.Mapped[list[str] | None] = orm.mapped_column(types.Json)
    uses: orm.Mapped[int]
    used: orm.Mapped[int]
    created_at: orm.Mapped[datetime.datetime]
    created_by: orm.Mapped[str] = models.text(255)
    expires_at: orm.Mapped[datetime.datetime] = orm.mapped_column(index=True)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def add(cnxt: Context, token: Token) -> None:
    cnxt.session.add(token)


@db_api.context_manager.reader
def current(cnxt: Context, **equal: object) -> list[Token]:
    return list(cnxt.session.scalars(
        sqlalchemy.select(Token).filter_by(**equal)
        .where(Token.expires_at > timeutils.utcnow())
        .order_by(Token.created_at, Token.id)))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def use(cnxt: Context, token_id: str) -> bool:
    return bool(cnxt.session.execute(
        sqlalchemy.update(Token).values(used=Token.used + 1).where(
            Token.id == token_id, Token.used < Token.uses),
        execution_options=_PLAINLY).rowcount)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def delete(cnxt: Context, token_id: str) -> bool:
    return bool(cnxt.session.execute(
        sqlalchemy.delete(Token).filter_by(id=token_id,
                                           project_id=cnxt.project_id),
        execution_options=_PLAINLY).rowcount)


@db_api.retry_on_db_error
@db_api.context_manager.writer
def prune(cnxt: Context) -> None:
    cnxt.session.execute(
        sqlalchemy.delete(Token).where(Token.expires_at <= timeutils.utcnow()),
        execution_options=_PLAINLY)
