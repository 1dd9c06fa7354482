# SPDX-License-Identifier: Apache-2.0

"""What recovery reads of Heat's stacks, and its record of what it did."""

from collections import abc
import datetime
import typing

from oslo_utils import timeutils
import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models
from heat.db.software import models as our_models
from heat.db.software import waits

_Recovery = our_models.Recovery
_KEPT = datetime.timedelta(days=30)


class Stack(typing.NamedTuple):
    id: str
    current_traversal: str
    status: str
    # It changes whenever the traversal makes any progress.
    progress: int | None


class Resource(typing.NamedTuple):
    id: int
    name: str
    action: str
    status: str
    status_reason: str
    engine_id: str | None
    atomic_key: int | None
    current_template_id: int | None
    replaced_by: int | None
    # It has a wait that no engine has in hand.
    rests: bool = False


@db_api.context_manager.reader
def unfinished_stacks(cnxt: context.RequestContext) -> list[Stack]:
    """List convergence stacks whose action has not ended and been tidied."""
    stack, point = models.Stack, models.SyncPoint
    columns = (stack.id, stack.current_traversal, stack.status)
    return [Stack(*row) for row in cnxt.session.execute(
        sqlalchemy.select(*columns, sqlalchemy.func.sum(point.atomic_key + 1))
        .outerjoin(point, sqlalchemy.and_(
            point.stack_id == stack.id,
            point.traversal_id == stack.current_traversal))
        .where(stack.convergence, stack.deleted_at.is_(None), sqlalchemy.or_(
            stack.status == 'IN_PROGRESS', point.stack_id.is_not(None),
            sqlalchemy.and_(stack.action == 'DELETE',
                            stack.status == 'COMPLETE')))
        .group_by(*columns))]


@db_api.context_manager.reader
def sync_points(cnxt: context.RequestContext, stack_id: str,
                traversal: str) -> list[models.SyncPoint]:
    return list(cnxt.session.scalars(sqlalchemy.select(
        models.SyncPoint).filter_by(stack_id=stack_id,
                                    traversal_id=traversal)))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def delete_node_sync_points(cnxt: context.RequestContext, stack_id: str,
                            traversal: str) -> None:
    cnxt.session.execute(
        sqlalchemy.delete(models.SyncPoint)
        .filter_by(stack_id=stack_id, traversal_id=traversal)
        .where(models.SyncPoint.entity_id != stack_id))


@db_api.context_manager.reader
def resources(cnxt: context.RequestContext,
              stack_id: str) -> dict[int, Resource]:
    rests = sqlalchemy.exists().where(
        waits.Wait.resource_id == models.Resource.id, waits.RESTS)
    columns = (getattr(models.Resource, name, rests)
               for name in Resource._fields)
    return {row.id: Resource(*row) for row in cnxt.session.execute(
        sqlalchemy.select(*columns).filter_by(stack_id=stack_id))}


def locked_points(cnxt: context.RequestContext, traversal: str,
                  is_update: bool, entity_ids: abc.Iterable[int | str]
                  ) -> list[models.SyncPoint]:
    """Read sync points that this transaction is going to change."""
    point = models.SyncPoint
    return list(cnxt.session.scalars(sqlalchemy.select(point).where(
        point.entity_id.in_(list(map(str, entity_ids))),
        point.traversal_id == traversal, point.is_update == is_update
    ).with_for_update()))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def pass_lock(cnxt: context.RequestContext, resource_id: int, holder: str,
              successor: str | None) -> bool:
    return bool(cnxt.session.execute(
        sqlalchemy.update(models.Resource)
        .filter_by(id=resource_id, engine_id=holder)
        .values(engine_id=successor)).rowcount)


@db_api.context_manager.reader
def stack_with_template(cnxt: context.RequestContext,
                        template_id: int) -> str | None:
    found: str | None = cnxt.session.scalar(sqlalchemy.select(
        models.Stack.id).filter_by(raw_template_id=template_id))
    return found


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def add(cnxt: context.RequestContext, **values: object) -> None:
    cnxt.session.add(_Recovery(created_at=timeutils.utcnow(), **values))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def prune(cnxt: context.RequestContext) -> None:
    cnxt.session.execute(sqlalchemy.delete(_Recovery).where(
        _Recovery.created_at < timeutils.utcnow() - _KEPT))


@db_api.context_manager.reader
def latest(cnxt: context.RequestContext,
           limit: int) -> list[our_models.Recovery]:
    return list(cnxt.session.scalars(sqlalchemy.select(_Recovery).order_by(
        _Recovery.id.desc()).limit(limit)))
