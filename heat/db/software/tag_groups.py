# SPDX-License-Identifier: Apache-2.0

"""The deployment groups that follow tags by themselves."""

from collections import abc

import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models
from heat.db.software import resources
from heat.db import types

Context = context.RequestContext
_Resource = heat_models.Resource


class Group(models.Base):
    """A deployment group that takes in, unaided, servers with its tags."""

    __tablename__ = 'software_tag_group'

    # The nested stack that has its members.
    stack_id: orm.Mapped[str] = models.text(36, primary_key=True)
    root_stack_id: orm.Mapped[str] = models.text(36, index=True)
    project_id: orm.Mapped[str] = models.text(64, index=True)
    tags: orm.Mapped[list[str]] = orm.mapped_column(types.Json)
    # Counts its project's changes of tags, since it last had no newcomer.
    changes: orm.Mapped[int] = orm.mapped_column(index=True)


_EXISTS = sqlalchemy.exists().where(heat_models.Stack.id == Group.stack_id,
                                    heat_models.Stack.deleted_at.is_(None))


def add(cnxt: Context, **values: object) -> None:
    # A server may have been tagged since the group chose its own.
    resources.merge(cnxt, Group(**values, changes=1))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def delete(cnxt: Context, stack_id: str) -> None:
    cnxt.session.connection().execute(
        sqlalchemy.delete(Group).filter_by(stack_id=stack_id))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def prune(cnxt: Context) -> None:
    cnxt.session.connection().execute(
        sqlalchemy.delete(Group).where(~_EXISTS))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def note_change(cnxt: Context, project_id: str) -> None:
    cnxt.session.connection().execute(
        sqlalchemy.update(Group).filter_by(project_id=project_id)
        .values(changes=Group.changes + 1))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def note_no_newcomer(cnxt: Context, group: Group) -> None:
    cnxt.session.connection().execute(sqlalchemy.update(Group).filter_by(
        stack_id=group.stack_id, changes=group.changes).values(changes=0))


@db_api.context_manager.reader
def changed_roots(cnxt: Context, after: str, limit: int) -> list[str]:
    return list(cnxt.session.scalars(
        sqlalchemy.select(Group.root_stack_id).distinct().where(
            Group.changes > 0, Group.root_stack_id > after, _EXISTS
        ).order_by(Group.root_stack_id).limit(limit)))


@db_api.context_manager.reader
def changed(cnxt: Context,
            **among: abc.Collection[str]) -> list[Group]:
    return list(cnxt.session.scalars(sqlalchemy.select(Group).where(
        Group.changes > 0, _EXISTS,
        *(getattr(Group, name).in_(ids) for name, ids in among.items()))))


@db_api.context_manager.reader
def members(cnxt: Context, stack_id: str) -> set[str]:
    """Name those that have begun."""
    return set(cnxt.session.scalars(sqlalchemy.select(_Resource.name).where(
        _Resource.stack_id == stack_id, _Resource.action != 'INIT',
        resources.UNDELETED)))
