# SPDX-License-Identifier: Apache-2.0

"""A wait condition that sleeps until its handle is signalled."""

from typing import Any

from heat.engine import takeover
from heat.engine import watches

# Nothing announces a signal on these: the condition's check fetches it.
POLLED = ('TEMP_URL_SIGNAL', 'ZAQAR_SIGNAL', 'NO_SIGNAL')


def transport_of(handle: Any) -> str | None:
    transport: str | None = handle.properties.get('signal_transport')
    return transport


class Waiting(takeover.Yielding):
    def _subjects(self) -> list[watches.Subject]:
        return [*super()._subjects(), (self.stack.id, None)]

    def _may_have_news(self, handle: Any) -> bool:
        return self._worth_checking() or transport_of(handle) in POLLED
