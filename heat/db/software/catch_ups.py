# SPDX-License-Identifier: Apache-2.0

"""The traversals that are catch-ups, and the stacks that are due for one."""

from collections import abc
import datetime

from oslo_utils import timeutils
import sqlalchemy
from sqlalchemy import orm

from heat.common import context
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models
from heat.db.software import resources

Context = context.RequestContext
_Run, _Server = models.Run, models.Server
_Resource, _Stack = heat_models.Resource, heat_models.Stack


class _CatchUp(models.Base):
    """A traversal that Heat began by itself, or what a failed one left."""

    __tablename__ = 'stack_catch_up'

    stack_id: orm.Mapped[str] = models.text(36, primary_key=True)
    traversal: orm.Mapped[str] = models.text(36, primary_key=True)
    has_failed: orm.Mapped[bool]
    created_at: orm.Mapped[datetime.datetime]


_IS_CURRENT = ((_CatchUp.stack_id == _Stack.id)
               & (_CatchUp.traversal == _Stack.current_traversal))


def add(cnxt: Context, stack_id: str, traversal: str,
        has_failed: bool = False) -> None:
    resources.merge(cnxt, _CatchUp(
        stack_id=stack_id, traversal=traversal, has_failed=has_failed,
        created_at=timeutils.utcnow()))


@db_api.context_manager.reader
def has_failed(cnxt: Context, stack_id: str, traversal: str) -> bool | None:
    """Return None for a traversal that is no catch-up."""
    found: bool | None = cnxt.session.scalar(
        sqlalchemy.select(_CatchUp.has_failed).filter_by(stack_id=stack_id,
                                                         traversal=traversal))
    return found


@db_api.context_manager.reader
def current_traversal(cnxt: Context, stack_id: str) -> str:
    return str(cnxt.session.scalar(
        sqlalchemy.select(_Stack.current_traversal).filter_by(id=stack_id)))


@db_api.context_manager.reader
def unrecorded(cnxt: Context, prefix: str) -> list[resources.Row]:
    """List the stacks that have a traversal with this prefix, and no row."""
    return list(cnxt.session.execute(
        sqlalchemy.select(_Stack.id, _Stack.current_traversal).where(
            _Stack.deleted_at.is_(None),
            _Stack.current_traversal.startswith(prefix),
            ~sqlalchemy.exists().where(_IS_CURRENT))))


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def prune(cnxt: Context, before: datetime.datetime) -> None:
    cnxt.session.connection().execute(sqlalchemy.delete(_CatchUp).where(
        _CatchUp.created_at < before,
        ~sqlalchemy.exists().where(_IS_CURRENT, _Stack.deleted_at.is_(None))))


@db_api.context_manager.reader
def stacks_behind(cnxt: Context, codes: abc.Collection[str], after: str,
                  limit: int) -> list[str]:
    """List root stacks, in order, that owe a server which may be back."""
    is_away = sqlalchemy.exists().where(
        _Server.id == _Run.server_id, _Server.project_id == _Run.project_id,
        _Server.held_at.is_not(None) | (_Run.code == 'UNREACHABLE')
        & (_Server.last_poll_at < _Run.started_at))
    return list(cnxt.session.scalars(
        sqlalchemy.select(_Run.root_stack_id).distinct().where(
            _Run.state == 'DEFERRED', _Run.code.in_(codes), ~is_away,
            _Run.root_stack_id > after
        ).order_by(_Run.root_stack_id).limit(limit)))


@db_api.context_manager.reader
def idle_stacks(cnxt: Context,
                root_ids: abc.Collection[str]) -> list[resources.Row]:
    """List stacks at rest that are complete, or that a catch-up failed."""
    busy = sqlalchemy.select(_Resource.root_stack_id).join(
        _Stack, _Stack.id == _Resource.stack_id).where(
            _Resource.root_stack_id.in_(root_ids), _Stack.deleted_at.is_(None),
            (_Resource.status == 'IN_PROGRESS')
            | (_Stack.status == 'IN_PROGRESS')).correlate(None)
    return list(cnxt.session.execute(
        sqlalchemy.select(_Stack.id, _Stack.current_traversal,
                          _CatchUp.has_failed)
        .outerjoin(_CatchUp, _IS_CURRENT).where(
            _Stack.id.in_(root_ids), _Stack.id.not_in(busy),
            (_Stack.status == 'COMPLETE') | _CatchUp.has_failed,
            _Stack.action.not_in(('SUSPEND', 'DELETE')))))
