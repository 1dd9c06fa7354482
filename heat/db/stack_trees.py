# SPDX-License-Identifier: Apache-2.0

"""Where a root stack and the stacks under it keep their secrets."""

import datetime

import sqlalchemy

from heat.common import context
from heat.db import api as db_api
from heat.db import models

_Resource, _Stack, _Template = (models.Resource, models.Stack,
                                models.RawTemplate)
_ROOT: sqlalchemy.BindParameter[str] = sqlalchemy.bindparam('root')
_STACKS = sqlalchemy.union(
    sqlalchemy.select(_Resource.stack_id).where(
        _Resource.root_stack_id == _ROOT),
    sqlalchemy.select(_Stack.id).where(_Stack.id == _ROOT)).subquery()
# During an update, convergence keeps the old template as the previous one,
# and the legacy engine the new.
_TEMPLATES = sqlalchemy.union_all(*(
    sqlalchemy.select(_Stack.id, _Template.id, _Template.updated_at)
    .select_from(_STACKS).join(_Stack, _Stack.id == _STACKS.c[0])
    .join(_Template, _Template.id == column)
    for column in (_Stack.raw_template_id, _Stack.prev_raw_template_id)))


@db_api.context_manager.reader
def templates(cnxt: context.RequestContext, root_stack_id: str
              ) -> list[tuple[str, int, datetime.datetime | None]]:
    """List the stack, the ID and the time of last change of each."""
    return list(cnxt.session.execute(_TEMPLATES, {'root': root_stack_id}))


@db_api.context_manager.reader
def root(cnxt: context.RequestContext, stack_id: str) -> str:
    """Find the root, also of a stack that has been deleted."""
    while owner := cnxt.session.scalar(
            sqlalchemy.select(_Stack.owner_id).where(_Stack.id == stack_id)):
        stack_id = owner
    return stack_id
