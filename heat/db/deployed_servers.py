# SPDX-License-Identifier: Apache-2.0

"""Servers that only Heat knows of."""

from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models


@db_api.context_manager.reader
def exists(context: Any, server_id: str) -> bool:
    """Tell whether a DeployedServer has this ID, and is not being deleted."""
    row = models.Resource
    return context.session.scalar(sqlalchemy.select(row.id).where(
        row.uuid == server_id, row.physical_resource_id == server_id,
        row.action != 'DELETE')) is not None
