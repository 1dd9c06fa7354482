# SPDX-License-Identifier: Apache-2.0

"""The check for lost wake-ups, made for all of a stack's deployments at once.

So a thousand that wait cost no more queries than one does.
"""

import functools
import time

from oslo_config import cfg

from heat.common import context
from heat.db.deployments import resources as db_resources
from heat.engine.deployments import lookup

# An answer is used for this share of wait_check_interval.
_FRESH_FOR = 0.25


@functools.lru_cache(256)
def _awaited(stack_id: str, traversal: str | None, period: float) -> set[str]:
    return set(db_resources.awaited_deployments(context.get_admin_context(),
                                                stack_id, traversal))


def is_still_awaited(rsrc: lookup.Deployment) -> bool:
    period = time.monotonic() // (cfg.CONF.wait_check_interval * _FRESH_FOR)
    return rsrc.resource_id in _awaited(rsrc.stack.id,
                                        rsrc.stack.current_traversal, period)
