# SPDX-License-Identifier: Apache-2.0

"""Resuming a nested stack's resource without repeating its requests.

Its handler may run again from the top. Each request that had arrived is
skipped, so the wait after the first is a wait for the one that is under way.
"""

import time

from heat.common import exception
from heat.db.software import recoveries
from heat.engine import resource
from heat.objects import raw_template
from heat.objects import stack as stack_objects

# [how many updates have been sent, the template of the last request]
_NOTE = 'request'
# The last request was to roll back, so that is the action to wait for.
_ROLLS_BACK = 'rolls_back'


class Requests:
    """The creates and updates of a nested stack, in one action."""

    def __init__(self) -> None:
        self.updates = 0
        self._earlier: tuple[int, str | None] | None = None

    def sending(self, rsrc: resource.Resource, template_id: int | None,
                is_update: bool = False) -> None:
        self._arrived(rsrc)  # before the note is that of this worker
        self.updates += is_update
        rsrc.step.note(_NOTE, [self.updates, template_id])

    def arrived(self, rsrc: resource.Resource) -> None:
        rsrc.step.remember(_NOTE, [self.updates, None])
        rsrc.step.remember(_ROLLS_BACK, False)

    def rolling_back(self, rsrc: resource.Resource) -> None:
        self.updates += 1
        self.arrived(rsrc)
        rsrc.step.remember(_ROLLS_BACK, True)

    @staticmethod
    def last_cookie(rsrc: resource.Resource) -> dict[str, str] | None:
        return ({'target_action': 'ROLLBACK'} if rsrc.step.recall(_ROLLS_BACK)
                else None)

    def rest_between(self, rsrc: resource.Resource, seconds: float) -> bool:
        """Pause before the next update. Tell if that pause is over."""
        if self.replaying(rsrc) or not rsrc.step.can_rest:
            return self.replaying(rsrc)
        ends = rsrc.step.keep(f'pause_{self.updates}', time.time() + seconds)
        if ends > time.time():
            rsrc.step.rest(ends - time.time())
        return True

    def created(self, rsrc: resource.Resource) -> str | None:
        """Return the stack that an earlier engine's request has made."""
        return self._arrived(rsrc)[1]

    def replaying(self, rsrc: resource.Resource) -> bool:
        """Tell if an earlier engine has sent the next update."""
        return self.updates < self._arrived(rsrc)[0]

    def skip_to_last(self, rsrc: resource.Resource) -> None:
        self.updates = max(self._arrived(rsrc)[0] - 1, 0)

    def skip_update(self, rsrc: resource.Resource) -> bool:
        skip = self.replaying(rsrc)
        self.updates += skip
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
