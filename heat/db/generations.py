# SPDX-License-Identifier: Apache-2.0

"""The rows that have held one resource name."""

from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models
from heat.db import row_filters


@db_api.context_manager.reader
def of(context: Any, stack: Any, name: str) -> list[Any]:
    """List the undeleted ones, oldest first, with each one's own user."""
    row, data = models.Resource, models.ResourceData
    return list(context.session.execute(
        sqlalchemy.select(
            row.id, row.action, row.status, row.physical_resource_id,
            row.current_template_id, row.stack_id, data.value.label('user_id'))
        .outerjoin(data, sqlalchemy.and_(data.resource_id == row.id,
                                         data.key == 'user_id'))
        .where(row.stack_id.in_(_family(context, stack)), row.name == name,
               row_filters.UNDELETED)
        .order_by(row.id)))


def _family(context: Any, stack: Any) -> list[str]:
    """List the IDs of a stack and its backup, given either."""
    if stack.convergence:
        return [stack.id]
    if stack.owner_id and stack.name.endswith('*'):
        return [stack.id, stack.owner_id]
    return [stack.id, *context.session.scalars(
        sqlalchemy.select(models.Stack.id).where(
            row_filters.is_backup(models.Stack, stack.id, stack.name)))]
