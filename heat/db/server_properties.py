# SPDX-License-Identifier: Apache-2.0

"""The stored properties of servers, by their IDs."""

from collections import abc
from typing import Any

import sqlalchemy

from heat.common import crypt
from heat.db import api as db_api
from heat.db import models

_Resource, _Properties = models.Resource, models.ResourcePropertiesData


@db_api.context_manager.reader
def values_of(context: Any, server_ids: abc.Collection[str],
              name: str) -> list[tuple[str, object]]:
    """List one property of the caller's resources that have those IDs."""
    query: Any = sqlalchemy.select(
        _Resource.physical_resource_id, _Properties.data, _Properties.encrypted
    ).outerjoin(_Properties, _Resource.rsrc_prop_data_id == _Properties.id
                ).where(sqlalchemy.or_(_Resource.action != 'DELETE',
                                       _Resource.status != 'COMPLETE'))
    if not context.is_admin:
        query = query.join(models.Stack, _Resource.stack_id == models.Stack.id
                           ).where(models.Stack.tenant == context.project_id)

    # Only the UUID has an index, and a DeployedServer's ID is its UUID.
    rows = list(context.session.execute(query.where(
        _Resource.uuid.in_(server_ids),
        _Resource.physical_resource_id == _Resource.uuid)))
    if others := set(server_ids).difference(row[0] for row in rows):
        rows += context.session.execute(
            query.where(_Resource.physical_resource_id.in_(others)))
    return [(server_id, (crypt.decrypted_dict({name: data[name]})
                         if encrypted else data)[name])
            for server_id, data, encrypted in rows if name in (data or ())]
