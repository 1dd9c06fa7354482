# SPDX-License-Identifier: Apache-2.0

"""Finding resources by their physical IDs, which no index covers."""

from collections import abc
from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models
from heat.db import row_filters

_Resource = models.Resource


@db_api.context_manager.reader
def rows(context: Any, query: Any, ids: abc.Collection[str]) -> list[Any]:
    """Run a query of undeleted resources. Each row gains `physical_id`.

    The ID of a DeployedServer or a deployment is its row's UUID, which has an
    index. Any other row with that ID merely refers to that one.
    """
    physical_id: Any = _Resource.physical_resource_id
    query = query.add_columns(physical_id.label('physical_id')).where(
        row_filters.UNDELETED)
    found = list(context.session.execute(query.where(
        _Resource.uuid.in_(ids), physical_id == _Resource.uuid)))
    if others := set(ids).difference(row.physical_id for row in found):
        found += context.session.execute(query.where(physical_id.in_(others)))
    return found


def resources(context: Any, physical_id: str) -> list[Any]:
    """List the ID and status of the rows with that ID, in every project."""
    found: list[Any] = rows(
        context, sqlalchemy.select(_Resource.id, _Resource.status),
        [physical_id])
    return found
