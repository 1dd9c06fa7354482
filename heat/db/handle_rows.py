# SPDX-License-Identifier: Apache-2.0

"""Reading a wait handle's URL without loading its stack."""

from typing import Any

import sqlalchemy

from heat.common import crypt
from heat.db import api as db_api
from heat.db import models


@db_api.context_manager.reader
def endpoint(context: Any, uuid: str) -> tuple[int, str] | None:
    """Return the row ID and the URL of a handle that has not been deleted."""
    row, data = models.Resource, models.ResourceData
    found = context.session.execute(
        sqlalchemy.select(row.id, data.decrypt_method, data.value)
        .join(data, data.resource_id == row.id)
        .where(row.uuid == uuid, row.action != 'DELETE',
               data.key == 'endpoint', data.redact)).first()
    if found is None:
        return None
    return found.id, crypt.decrypt(found.decrypt_method, found.value)
