# SPDX-License-Identifier: Apache-2.0

"""The stored properties of servers, by their IDs."""

from collections import abc
from typing import Any

import sqlalchemy

from heat.common import crypt
from heat.db import models
from heat.db import physical_ids

_Resource, _Properties = models.Resource, models.ResourcePropertiesData


def values_of(context: Any, server_ids: abc.Collection[str],
              name: str) -> list[tuple[str, object]]:
    """List one property of the caller's resources that have those IDs."""
    query: Any = sqlalchemy.select(
        _Properties.data, _Properties.encrypted
    ).select_from(_Resource).outerjoin(
        _Properties, _Resource.rsrc_prop_data_id == _Properties.id)
    if not context.is_admin:
        query = query.join(models.Stack, _Resource.stack_id == models.Stack.id
                           ).where(models.Stack.tenant == context.project_id)
    return [(server_id, (crypt.decrypted_dict({name: data[name]})
                         if encrypted else data)[name])
            for data, encrypted, server_id
            in physical_ids.rows(context, query, server_ids)
            if name in (data or ())]
