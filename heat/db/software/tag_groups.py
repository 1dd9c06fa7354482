# SPDX-License-Identifier: Apache-2.0

"""Queries of the deployment groups that follow tags by themselves."""

from collections import abc

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models
from heat.db.software import resources

Context = context.RequestContext
_Group, _Resource = models.TagGroup, heat_models.Resource
_EXISTS = sqlalchemy.exists().where(heat_models.Stack.id == _Group.stack_id,
                                    heat_models.Stack.deleted_at.is_(None))


def add(cnxt: Context, **values: object) -> None:
    # A server may have been tagged since the group chose its own.
    resources.merge(cnxt, _Group(**values, changes=1))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def delete(cnxt: Context, stack_id: str) -> None:
    cnxt.session.connection().execute(
        sqlalchemy.delete(_Group).filter_by(stack_id=stack_id))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def prune(cnxt: Context) -> None:
    cnxt.session.connection().execute(
        sqlalchemy.delete(_Group).where(~_EXISTS))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def note_change(cnxt: Context, project_id: str) -> None:
    cnxt.session.connection().execute(
        sqlalchemy.update(_Group).filter_by(project_id=project_id)
        .values(changes=_Group.changes + 1))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def note_no_newcomer(cnxt: Context, group: models.TagGroup) -> None:
    cnxt.session.connection().execute(sqlalchemy.update(_Group).filter_by(
        stack_id=group.stack_id, changes=group.changes).values(changes=0))


@db_api.context_manager.reader
def changed_roots(cnxt: Context, after: str, limit: int) -> list[str]:
    return list(cnxt.session.scalars(
        sqlalchemy.select(_Group.root_stack_id).distinct().where(
            _Group.changes > 0, _Group.root_stack_id > after, _EXISTS
        ).order_by(_Group.root_stack_id).limit(limit)))


@db_api.context_manager.reader
def changed(cnxt: Context,
            **among: abc.Collection[str]) -> list[models.TagGroup]:
    return list(cnxt.session.scalars(sqlalchemy.select(_Group).where(
        _Group.changes > 0, _EXISTS,
        *(getattr(_Group, name).in_(ids) for name, ids in among.items()))))


@db_api.context_manager.reader
def members(cnxt: Context, stack_id: str) -> set[str]:
    """Name those that have begun."""
    return set(cnxt.session.scalars(sqlalchemy.select(_Resource.name).where(
        _Resource.stack_id == stack_id, _Resource.action != 'INIT',
        resources.UNDELETED)))
