# SPDX-License-Identifier: Apache-2.0

"""The resources that a stack's operation has begun and not finished."""

import dataclasses
import datetime

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models

# Resource data in which a resource may say what it is waiting for.
PROGRESS = 'standing'

_Resource, _Stack = models.Resource, models.Stack
_Data, _Event = models.ResourceData, models.Event


@dataclasses.dataclass(frozen=True)
class Resource:
    path: str
    action: str
    physical_id: str | None
    progress: str | None


@db_api.context_manager.reader
def under(cnxt: context.RequestContext, stack_id: str,
          began: datetime.datetime) -> list[Resource]:
    """List them at any depth, leaving out those that are nested stacks."""
    prefixes = _prefixes(cnxt, stack_id)
    # A timeout is already stopping them. Their events tell them from those
    # that an earlier operation stopped.
    just_stopped = (
        (_Resource.status == 'FAILED')
        & _Resource.status_reason.contains(' aborted')
        & sqlalchemy.exists().where(
            _Event.stack_id == _Resource.stack_id,
            _Event.resource_name == _Resource.name,
            _Event.created_at >= began.replace(microsecond=0)))
    rows = cnxt.session.execute(
        sqlalchemy.select(_Resource.stack_id, _Resource.name, _Resource.action,
                          _Resource.physical_resource_id, _Data.value)
        .outerjoin(_Data, (_Data.resource_id == _Resource.id)
                   & (_Data.key == PROGRESS))
        .where(_Resource.stack_id.in_(prefixes),
               (_Resource.status == 'IN_PROGRESS') | just_stopped))
    return [Resource(prefixes[row.stack_id] + row.name, row.action,
                     row.physical_resource_id, row.value)
            for row in rows if row.physical_resource_id not in prefixes]


def _prefixes(cnxt: context.RequestContext, stack_id: str) -> dict[str, str]:
    """Map a stack and those under it to how their resources' paths begin."""
    prefixes = level = {stack_id: ''}
    while level := {
            row.id: level[row.owner_id]
            + ('' if row.backup else f'{row.parent_resource_name}/')
            for row in cnxt.session.execute(
                sqlalchemy.select(_Stack.id, _Stack.owner_id, _Stack.backup,
                                  _Stack.parent_resource_name)
                .where(_Stack.owner_id.in_(level),
                       _Stack.deleted_at.is_(None)))}:
        prefixes = prefixes | level
    return prefixes
