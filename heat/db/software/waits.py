# SPDX-License-Identifier: Apache-2.0

"""Waits, and the wake-ups that end them.

A transaction locks in this order: wait, resource, sync point.
"""

from collections import abc
import datetime
from typing import Any

import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import encryption
from heat.db.software import models

Context = context.RequestContext
_Resource = heat_models.Resource
_param = sqlalchemy.bindparam


class Wait(models.Base):
    """A node of a traversal that has only to wait, or soon may have."""

    __tablename__ = 'resource_wait'

    id: orm.Mapped[str] = models.text(36, primary_key=True)
    stack_id: orm.Mapped[str] = models.text(36, index=True)
    traversal: orm.Mapped[str] = models.text(36)
    resource_id: orm.Mapped[int] = orm.mapped_column(index=True)
    is_update: orm.Mapped[bool]
    # The resource whose news ends the wait: its own, or a handle.
    subject: orm.Mapped[str] = models.text(255)
    # The engine that is working on the node. While it rests, there is none.
    engine_id: orm.Mapped[str | None] = models.text(36)
    # Names the call that last took it, so that the call can be repeated.
    taken_by: orm.Mapped[str | None] = models.text(36)
    due_at: orm.Mapped[datetime.datetime | None] = orm.mapped_column(
        index=True)
    # It can be resumed together with others of its traversal.
    is_bulk: orm.Mapped[bool]
    # Its resource is in the middle of an action, and not at a hook.
    is_acting: orm.Mapped[bool] = orm.mapped_column(default=False)
    # A digest of what that action is for, if a newer update may take over.
    intent: orm.Mapped[str | None] = models.text(64)
    # Why it is to end without its result.
    abort: orm.Mapped[str | None] = models.text(16)
    # All that the node needs to go on, with the request's credentials.
    state: orm.Mapped[dict[str, Any] | None] = orm.mapped_column(
        encryption.Json, deferred=True)


class WakeUp(models.Base):
    """News of a resource, until it has been passed to those that wait."""

    __tablename__ = 'resource_wake_up'

    id: orm.Mapped[int] = orm.mapped_column(models.SERIAL, primary_key=True)
    stack_id: orm.Mapped[str] = models.text(36, index=True)
    subject: orm.Mapped[str] = models.text(255)


# A time that has passed by every engine's clock.
AT_ONCE = datetime.datetime(2000, 1, 1)
RESTS = Wait.engine_id.is_(None)
_IS_DUE = RESTS & (Wait.due_at <= models.NOW)
ANY_TO_SEND = (sqlalchemy.exists().where(_IS_DUE)
               | sqlalchemy.select(WakeUp.id).exists())


def _update(cnxt: Context, wait_ids: abc.Collection[str],
            *only_if: sqlalchemy.ColumnElement[bool],
            **values: object) -> None:
    # Writing by range, and not by ID, would lock out whoever adds a wait.
    if wait_ids:
        cnxt.session.connection().execute(sqlalchemy.update(Wait).where(
            Wait.id.in_(wait_ids), *only_if).values(values))


def _ids(cnxt: Context, *which: sqlalchemy.ColumnElement[bool]) -> list[str]:
    return list(cnxt.session.scalars(sqlalchemy.select(Wait.id).where(*which)))


def _pass_locks(cnxt: Context, resource_ids: list[int], holder: str | None,
                successor: str | None) -> None:
    if resource_ids:
        cnxt.session.connection().execute(sqlalchemy.update(_Resource).where(
            _Resource.id.in_(resource_ids), _Resource.engine_id == holder
        ).values(engine_id=successor, atomic_key=_Resource.atomic_key + 1))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def add(cnxt: Context, rows: list[dict[str, object]]) -> None:
    cnxt.session.connection().execute(sqlalchemy.insert(Wait), rows)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def set_subject(cnxt: Context, wait_id: str, subject: str) -> None:
    _update(cnxt, [wait_id], subject=subject)


# News that came while the node was being worked on stays due.
_REST = sqlalchemy.update(Wait).where(Wait.id == _param('wait_id')).values(
    engine_id=None, due_at=sqlalchemy.func.coalesce(
        Wait.due_at, _param('until', type_=models.TIME)))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def rest(cnxt: Context, engine_id: str, rows: list[dict[str, Any]]) -> bool:
    """Let go of waits and their resources. Tell whether any has had news."""
    cnxt.session.connection().execute(_REST, rows)
    _pass_locks(cnxt, [row['resource_id'] for row in rows if row['is_acting']],
                engine_id, None)
    return bool(_ids(cnxt, Wait.id.in_([row['wait_id'] for row in rows]),
                     Wait.due_at == AT_ONCE))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def take(cnxt: Context, wait_ids: list[str], engine_id: str,
         call_id: str) -> list[Wait]:
    """Give an engine those of these waits that rest, and their resources."""
    found = list(cnxt.session.scalars(
        sqlalchemy.select(Wait)
        .where(Wait.id.in_(wait_ids), RESTS | (Wait.taken_by == call_id))
        .options(orm.undefer(Wait.state)).with_for_update()))
    _update(cnxt, [wait.id for wait in found], engine_id=engine_id,
            taken_by=call_id, due_at=None)
    _pass_locks(cnxt, [wait.resource_id for wait in found if wait.is_acting],
                None, engine_id)
    return found


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def delete(cnxt: Context, wait_ids: list[str]) -> None:
    cnxt.session.connection().execute(
        sqlalchemy.delete(Wait).where(Wait.id.in_(wait_ids)))


@db_api.context_manager.reader
def rests_in_action(cnxt: Context, resource_id: int) -> bool:
    return bool(_ids(cnxt, Wait.resource_id == resource_id,
                     RESTS & Wait.is_acting))


@db_api.retry_on_db_error
@db_api.context_manager.writer
def abort(cnxt: Context, why: str,
          *which: sqlalchemy.ColumnElement[bool]) -> None:
    _update(cnxt, _ids(cnxt, *which), Wait.abort.is_(None), abort=why,
            due_at=AT_ONCE)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def add_wake_ups(cnxt: Context,
                 subjects: abc.Iterable[tuple[str, str]]) -> None:
    cnxt.session.connection().execute(sqlalchemy.insert(WakeUp), [
        {'stack_id': stack_id, 'subject': name}
        for stack_id, name in subjects])


_STACK_ID: sqlalchemy.BindParameter[str] = _param('stack_id')
_BACKLOG = sqlalchemy.select(*(
    sqlalchemy.select(sqlalchemy.func.count()).where(which).scalar_subquery()
    for which in (WakeUp.stack_id == _STACK_ID,
                  (Wait.stack_id == _STACK_ID) & Wait.is_bulk)))


@db_api.context_manager.reader
def backlog(cnxt: Context, stack_id: str) -> tuple[int, int]:
    """Count a stack's wake-ups, and its waits that can go in bulk."""
    news, waits = cnxt.session.execute(_BACKLOG, {'stack_id': stack_id}).one()
    return news, waits


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def deliver(cnxt: Context, limit: int, **equal: str) -> None:
    """Make due the waits that have news."""
    news = cnxt.session.execute(
        sqlalchemy.select(WakeUp.id, WakeUp.stack_id, WakeUp.subject)
        .filter_by(**equal).limit(limit)).all()
    for stack_id in {each.stack_id for each in news}:
        _update(cnxt, _ids(cnxt, Wait.stack_id == stack_id, Wait.subject.in_(
            [each.subject for each in news if each.stack_id == stack_id])),
            due_at=AT_ONCE)
    if news:
        cnxt.session.connection().execute(sqlalchemy.delete(WakeUp).where(
            WakeUp.id.in_([each.id for each in news])))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def pick(cnxt: Context, now: datetime.datetime, again_at: datetime.datetime,
         limit: int, **equal: str) -> list[Wait]:
    """List waits that are due. They are due again unless they are taken."""
    found = list(cnxt.session.scalars(
        sqlalchemy.select(Wait).where(_IS_DUE).filter_by(**equal)
        .order_by(Wait.due_at).limit(limit), {'now': now}))
    _update(cnxt, [wait.id for wait in found], RESTS, due_at=again_at)
    return found


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def wake_parents_of_ended_stacks(cnxt: Context) -> None:
    nested = heat_models.Stack
    _update(cnxt, _ids(
        cnxt, RESTS, _Resource.id == Wait.resource_id,
        nested.id == _Resource.physical_resource_id,
        nested.status != 'IN_PROGRESS'), due_at=AT_ONCE)


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def prune(cnxt: Context) -> None:
    """Delete the waits that engines had in hand when they died."""
    if left := _ids(cnxt, ~RESTS, Wait.engine_id.not_in(sqlalchemy.select(
            models.Engine.id).where(models.Engine.ended_at.is_(None)))):
        delete(cnxt, left)
