# SPDX-License-Identifier: Apache-2.0

"""Choosing among the old and new resources of one name."""

import dataclasses

from oslo_config import cfg

from heat.common import context
from heat.common import exception
from heat.db.software import resources as db_resources
from heat.engine import resource as engine_resource
from heat.engine import stack as parser
from heat.engine import stk_defn
from heat.objects import stack as stack_objects


@dataclasses.dataclass(frozen=True)
class Loaded:
    resource: engine_resource.Resource
    # The resource holds these weakly.
    definition: stk_defn.StackDefinition
    stack: parser.Stack


def load(cnxt: context.RequestContext, resource_id: int) -> Loaded | None:
    """Load one resource with its own definition, and none of the others."""
    try:
        return Loaded(*engine_resource.Resource.load(cnxt, resource_id, None,
                                                     False, {}))
    except (exception.NotFound, KeyError):
        return None  # the row or its template has just been purged


def addressee(cnxt: context.RequestContext, stack: stack_objects.Stack,
              name: str) -> db_resources.Row | None:
    """Choose the row of that name that a signal is for."""
    def likelihood(row: db_resources.Row) -> tuple[object, ...]:
        return (bool(cnxt.user_id) and row.user_id == cnxt.user_id,
                row.status == 'IN_PROGRESS',
                row.action != 'INIT',
                row.stack_id == stack.id
                and row.current_template_id in (stack.raw_template_id, None),
                row.id)
    return max(db_resources.generations(cnxt, stack.id, name), key=likelihood,
               default=None)


def own_row(cnxt: context.RequestContext, stack: stack_objects.Stack,
            name: str) -> db_resources.Row | None:
    """Return the row of that name whose credential the caller used."""
    if cfg.CONF.heat_stack_user_role not in cnxt.roles or not cnxt.user_id:
        return None
    return next((row for row in db_resources.generations(cnxt, stack.id, name)
                 if row.user_id == cnxt.user_id), None)
