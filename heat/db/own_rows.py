# SPDX-License-Identifier: Apache-2.0

"""The resource row that a stack's user belongs to, in one query."""

from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models
from heat.db import row_filters

_row, _data = models.Resource.__table__, models.ResourceData.__table__
_named = models.Stack.__table__.alias()
_holder = models.Stack.__table__.alias()
_param = sqlalchemy.bindparam

_QUERY = sqlalchemy.select(
    _row.c.id, _row.c.uuid, _row.c.stack_id, _row.c.action, _row.c.status,
    _row.c.status_reason, _row.c.updated_at, _row.c.current_template_id,
    _holder.c.raw_template_id, _named.c.tenant,
    _row.c.nova_instance.label('server_id'), _row.c.rsrc_metadata,
    _data.c.key, _data.c.value,
).select_from(_named).join(_holder, sqlalchemy.or_(
    _holder.c.id == _named.c.id,
    row_filters.is_backup(_holder.c, _param('stack_id'), _named.c.name))
).join(_row, _row.c.stack_id == _holder.c.id
       ).join(_data, _data.c.resource_id == _row.c.id).where(
    _named.c.id == _param('stack_id'), _named.c.name == _param('stack_name'),
    _named.c.deleted_at.is_(None),
    _named.c.stack_user_project_id == _param('project_id'),
    _row.c.name == _param('name'), _data.c.redact.is_not(True),
    row_filters.UNDELETED)


@db_api.context_manager.reader.connection
def get(context: Any, stack_id: str, stack_name: str,
        name: str) -> tuple[Any, dict[str, str]] | None:
    """Return the caller's row of that name, and its unencrypted data."""
    found = context.connection.execute(_QUERY, {
        'stack_id': stack_id, 'stack_name': stack_name, 'name': name,
        'project_id': context.project_id}).all()
    for row in found:
        if (row.key, row.value) == ('user_id', context.user_id):
            return row, {each.key: each.value for each in found
                         if each.id == row.id}
    return None
