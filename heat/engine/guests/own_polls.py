# SPDX-License-Identifier: Apache-2.0

"""A server's poll of its own resource, answered from its own row."""

import collections
from typing import Any

from oslo_config import cfg

from heat.common import context
from heat.db.deployments import resources as db_resources
from heat.engine import api
from heat.engine.guests import generations
from heat.engine.guests import polls
from heat.engine.resources import server_base
from heat.rpc import api as rpc_api

_MOST_REMEMBERED = 20000

# All of a description but the metadata needs the template. It is kept under
# everything that it depends on, so it cannot be out of date.
_descriptions: collections.OrderedDict[object, dict[str, Any]] = (
    collections.OrderedDict())


def answer(cnxt: context.RequestContext, stack: dict[str, str],
           name: str) -> dict[str, Any] | None:
    """Return None for any other request, which takes the usual way."""
    if cfg.CONF.heat_stack_user_role not in cnxt.roles or stack.get('path'):
        return None
    row = db_resources.own_row(cnxt, stack['stack_id'], stack['stack_name'],
                               name)
    if not (row and (description := _describe(cnxt, row))):
        return None
    # The database may compare names without regard to case.
    described_stack = description[rpc_api.RES_STACK_NAME].removesuffix('*')
    if (described_stack, description[rpc_api.RES_NAME]) != (
            stack['stack_name'], name):
        return None
    return {**description, rpc_api.RES_METADATA: polls.answer(cnxt, row)}


def _describe(cnxt: context.RequestContext,
              row: db_resources.Row) -> dict[str, Any] | None:
    state = (row.uuid, row.stack_id, row.physical_resource_id, row.action,
             row.status, row.status_reason, row.updated_at,
             row.current_template_id or row.raw_template_id)
    if description := _descriptions.get(state):
        return description
    loaded = generations.load(cnxt, row.id)
    if not (loaded and isinstance(loaded.resource, server_base.BaseServer)):
        return None
    description = api.format_stack_resource(loaded.resource, with_attr=False,
                                            with_required_by=False)
    del description[rpc_api.RES_METADATA]
    if loaded.resource.state == (row.action, row.status):
        _descriptions[state] = description
    if len(_descriptions) > _MOST_REMEMBERED:
        _descriptions.popitem(last=False)
    return dict(description)
