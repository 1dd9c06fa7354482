# SPDX-License-Identifier: Apache-2.0

"""A server's route from Heat, and the record of its polls."""

from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models
from heat.db import physical_ids

_Resource, _Data = models.Resource, models.ResourceData


def data_of(context: Any, server_id: str, project_id: str,
            keys: tuple[str, ...]) -> dict[str, str]:
    """Return those of a server's resource data, if it is in the project."""
    query: Any = sqlalchemy.select(_Data.key, _Data.value).join(
        _Resource, _Data.resource_id == _Resource.id).join(
        models.Stack, models.Stack.id == sqlalchemy.func.coalesce(
            _Resource.root_stack_id, _Resource.stack_id)
    ).where(_Resource.action != 'DELETE', models.Stack.tenant == project_id,
            _Data.key.in_(keys))
    return {row.key: row.value
            for row in physical_ids.rows(context, query, [server_id])}


@db_api.context_manager.writer
def store(context: Any, resource_id: int, key: str, value: str) -> None:
    # Two first polls may each add a row. From then on they stay alike.
    if not context.session.execute(sqlalchemy.update(_Data).values(
            value=value).where(_Data.resource_id == resource_id,
                               _Data.key == key)).rowcount:
        db_api.resource_data_set(context, resource_id, key, value)
