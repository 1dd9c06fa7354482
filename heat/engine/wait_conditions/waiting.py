# SPDX-License-Identifier: Apache-2.0

"""A wait condition that sleeps until its handle is signalled."""

import datetime

from oslo_utils import timeutils

from heat.engine.recovery import downtime
from heat.engine import resource
from heat.engine.waiting import takeover

# Nothing announces a signal on these: the condition's check fetches it.
POLLED = ('TEMP_URL_SIGNAL', 'ZAQAR_SIGNAL', 'NO_SIGNAL')


def transport_of(handle: resource.Resource) -> str | None:
    transport: str | None = handle.properties.get('signal_transport')
    return transport


class Waiting(takeover.Yielding):
    def _start_time(self) -> datetime.datetime:
        """Return when the wait began, on this engine or an earlier one."""
        now = timeutils.utcnow()
        return datetime.datetime.fromisoformat(
            self.step.keep('began', now.isoformat()))

    def _is_excused(self, started_at: datetime.datetime) -> bool:
        """Tell if servers are still owed time, because Heat was down."""
        return downtime.excuses(self.context, started_at)

    def _may_have_news(self, handle: resource.Resource,
                       started_at: datetime.datetime, timeout: float) -> bool:
        if self._watch:
            self._watch.follow((self.stack.id, handle.name))
        if self._worth_checking() or transport_of(handle) in POLLED:
            return True
        began = started_at.replace(tzinfo=datetime.UTC).timestamp()
        self._deadline = began + timeout
        self._rest()
        return False
