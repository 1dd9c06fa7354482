# SPDX-License-Identifier: Apache-2.0

"""All that a poll needs to know of a server, in one query."""

from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models
from heat.db import row_filters

_resource, _stack = models.Resource.__table__, models.Stack.__table__
_url = models.ResourceData.__table__.alias()
_polls = models.ResourceData.__table__.alias()


def _data(table: Any, key: str) -> Any:
    return sqlalchemy.and_(table.c.resource_id == _resource.c.id,
                           table.c.key == sqlalchemy.bindparam(key))


_QUERY = sqlalchemy.select(
    _resource.c.id, _resource.c.nova_instance.label('server_id'),
    _resource.c.rsrc_metadata, _stack.c.tenant, _url.c.value.label('url'),
    _url.c.redact, _url.c.decrypt_method, _polls.c.value.label('polls'),
).select_from(
    _resource.join(_stack, _resource.c.stack_id == _stack.c.id)
    .join(_url, _data(_url, 'url_key'))
    .outerjoin(_polls, _data(_polls, 'polls_key'))
).where(_resource.c.uuid == sqlalchemy.bindparam('uuid'),
        _stack.c.deleted_at.is_(None), row_filters.UNDELETED)


@db_api.context_manager.reader.connection
def get(context: Any, uuid: str, url_key: str, polls_key: str) -> Any:
    return context.connection.execute(_QUERY, {
        'uuid': uuid, 'url_key': url_key, 'polls_key': polls_key}).first()
