# SPDX-License-Identifier: Apache-2.0

"""Finding resource rows without loading their stack."""

from typing import Any

import sqlalchemy
from sqlalchemy import orm

from heat.db import api as db_api
from heat.db import models

_Resource = models.Resource


@db_api.context_manager.reader
def by_physical_id(context: Any, physical_id: str) -> list[Any]:
    """List the undeleted rows with that ID, in every project.

    No index covers the physical ID. Where it is the row's own UUID, one does,
    and any other row with that ID merely refers to this one.
    """
    query = sqlalchemy.select(_Resource).where(
        _Resource.physical_resource_id == physical_id,
        sqlalchemy.not_(sqlalchemy.and_(_Resource.action == 'DELETE',
                                        _Resource.status == 'COMPLETE')),
    ).options(orm.joinedload(_Resource.data),
              orm.joinedload(_Resource.stack).load_only(
                  models.Stack.tenant, models.Stack.stack_user_project_id))
    return (_all(context, query.where(_Resource.uuid == physical_id))
            or _all(context, query))


def _all(context: Any, query: Any) -> list[Any]:
    return list(context.session.scalars(query).unique())
