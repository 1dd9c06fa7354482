# SPDX-License-Identifier: Apache-2.0

"""The resources that the members of a wait condition may stand for."""

import datetime
from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models
from heat.db import row_filters


@db_api.context_manager.reader
def births(context: Any, root_stack_id: str) -> dict[str, datetime.datetime]:
    """Map each physical ID in a tree of stacks to when its row was made."""
    row = models.Resource
    return dict(context.session.execute(
        sqlalchemy.select(row.physical_resource_id,
                          sqlalchemy.func.min(row.created_at))
        .where(row.root_stack_id == root_stack_id,
               row.physical_resource_id.is_not(None), row_filters.UNDELETED)
        .group_by(row.physical_resource_id)).all())
