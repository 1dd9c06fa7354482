# SPDX-License-Identifier: Apache-2.0

"""Choosing among the old and new resources of one name."""

from collections import abc
import dataclasses
from typing import Any

from oslo_config import cfg

from heat.common import exception
from heat.db import generations as db_generations
from heat.engine import resource as engine_resource


@dataclasses.dataclass(frozen=True)
class Loaded:
    resource: Any
    # The resource holds these weakly.
    definition: Any
    stack: Any


def load(cnxt: Any, resource_id: int) -> Loaded | None:
    """Load one resource with its own definition, and none of the others."""
    try:
        return Loaded(*engine_resource.Resource.load(cnxt, resource_id, None,
                                                     False, {}))
    except (exception.NotFound, KeyError):
        return None  # the row or its template has just been purged


def meant(rows: abc.Sequence[Any], user_id: str | None, stack: Any) -> Any:
    """Choose the row that a signal is for."""
    def likelihood(row: Any) -> tuple[object, ...]:
        return (bool(user_id) and row.user_id == user_id,
                row.status == 'IN_PROGRESS',
                row.action != 'INIT',
                row.stack_id == stack.id
                and row.current_template_id in (stack.raw_template_id, None),
                row.id)
    return max(rows, key=likelihood, default=None)


def own_row(cnxt: Any, stack: Any, name: str) -> Any:
    """Return the row of that name whose credential the caller used."""
    if cfg.CONF.heat_stack_user_role not in cnxt.roles or not cnxt.user_id:
        return None
    return next((row for row in db_generations.of(cnxt, stack, name)
                 if row.user_id == cnxt.user_id), None)
