# SPDX-License-Identifier: Apache-2.0

"""Which engines are working on a stack."""

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models

_Resource, _Lock, _Stack = models.Resource, models.StackLock, models.Stack
_STACK_ID: sqlalchemy.BindParameter[str] = sqlalchemy.bindparam('stack_id')

_CONVERGENCE: sqlalchemy.Select[tuple[str]] = sqlalchemy.select(
    _Resource.engine_id).where(_Resource.stack_id == _STACK_ID,
                               _Resource.engine_id.is_not(None))
# A legacy backup stack is worked on under its owner's lock.
_LEGACY = sqlalchemy.select(_Lock.engine_id).join(
    _Stack, (_Lock.stack_id == _Stack.id) | (_Lock.stack_id == _Stack.owner_id)
).where(_Stack.id == _STACK_ID)
_OF_ANY = _CONVERGENCE.union(_LEGACY)
_OF_ONE = _CONVERGENCE.where(
    _Resource.name == sqlalchemy.bindparam('name')).union(_LEGACY)


@db_api.context_manager.reader
def find(cnxt: context.RequestContext, stack_id: str,
         resource_name: str | None) -> set[str]:
    """List the engines that may be working on a resource, or on any."""
    return set(cnxt.session.scalars(
        _OF_ANY if resource_name is None else _OF_ONE,
        {'stack_id': stack_id, 'name': resource_name}))
