# SPDX-License-Identifier: Apache-2.0

"""Resuming a nested stack's resource without repeating its requests.

Its handler runs again from the top. Each request that had arrived is skipped,
so the wait after the first of them is a wait for the one that is under way.
"""

from heat.common import exception
from heat.db import recoveries
from heat.engine import resource
from heat.objects import raw_template
from heat.objects import stack as stack_objects

# [how many updates have been sent, the template of the last request]
_NOTE = 'request'


class Requests:
    """The creates and updates of a nested stack, in one action."""

    def __init__(self) -> None:
        self._updates = 0
        self._earlier: tuple[int, str | None] | None = None

    def sending(self, rsrc: resource.Resource, template_id: int | None,
                is_update: bool = False) -> None:
        self._updates += is_update
        rsrc.step.note(_NOTE, [self._updates, template_id])

    def created(self, rsrc: resource.Resource) -> str | None:
        """Return the stack that an earlier engine's request has made."""
        return self._arrived(rsrc)[1]

    def replaying(self, rsrc: resource.Resource) -> bool:
        """Tell if an earlier engine has sent the next update."""
        return self._updates < self._arrived(rsrc)[0]

    def skip_update(self, rsrc: resource.Resource) -> bool:
        skip = self.replaying(rsrc)
        self._updates += skip
        return skip

    def _arrived(self, rsrc: resource.Resource) -> tuple[int, str | None]:
        """Count the earlier updates, and name the last request's stack."""
        if self._earlier is None:
            updates, template_id = rsrc.step.recall(_NOTE) or (0, None)
            stack_id = template_id and recoveries.stack_with_template(
                rsrc.context, template_id)
            if template_id and not stack_id:
                # It may yet arrive. Without its template, it can do nothing.
                raw_template.RawTemplate.delete(rsrc.context, template_id)
                updates = max(updates - 1, 0)
            self._earlier = updates, stack_id
        return self._earlier


def has_begun(rsrc: resource.Resource) -> bool:
    """Tell if an earlier engine has set the nested stack to this action."""
    if not rsrc.step.resumed:
        return False
    try:
        status = stack_objects.Stack.get_status(rsrc.context, rsrc.resource_id)
    except exception.NotFound:
        return False
    return bool(status[0] == rsrc.action)
