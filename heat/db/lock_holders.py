# SPDX-License-Identifier: Apache-2.0

"""Which engines are working on a stack."""

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models


@db_api.context_manager.reader
def find(cnxt: context.RequestContext, stack_id: str,
         resource_name: str | None) -> set[str]:
    """List the engines that may be working on a resource, or on any."""
    row, lock, stack = models.Resource, models.StackLock, models.Stack
    convergence: sqlalchemy.Select[tuple[str]] = sqlalchemy.select(
        row.engine_id).where(row.stack_id == stack_id,
                             row.engine_id.is_not(None))
    if resource_name is not None:
        convergence = convergence.where(row.name == resource_name)
    # A legacy backup stack is worked on under its owner's lock.
    legacy = sqlalchemy.select(lock.engine_id).join(
        stack, sqlalchemy.or_(lock.stack_id == stack.id,
                              lock.stack_id == stack.owner_id)
    ).where(stack.id == stack_id)
    return set(cnxt.session.scalars(convergence.union(legacy)))
