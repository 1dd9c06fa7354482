# SPDX-License-Identifier: Apache-2.0

"""A wait condition that sleeps until its handle is signalled."""

import datetime
from typing import Any

from heat.engine.waiting import takeover

# Nothing announces a signal on these: the condition's check fetches it.
POLLED = ('TEMP_URL_SIGNAL', 'ZAQAR_SIGNAL', 'NO_SIGNAL')


def transport_of(handle: Any) -> str | None:
    transport: str | None = handle.properties.get('signal_transport')
    return transport


class Waiting(takeover.Yielding):
    def _may_have_news(self, handle: Any, started_at: datetime.datetime,
                       timeout: float) -> bool:
        if self._watch:
            self._watch.follow((self.stack.id, handle.name))
        if self._worth_checking() or transport_of(handle) in POLLED:
            return True
        began = started_at.replace(tzinfo=datetime.UTC).timestamp()
        self._deadline = began + timeout
        self._rest()
        return False
