# SPDX-License-Identifier: Apache-2.0

"""A signal whose body reads differently for different kinds of resource."""

import dataclasses
from typing import Any

from heat.common import signal_body
from heat.rpc import namespaces


@dataclasses.dataclass(frozen=True)
class Body:
    # For deployments and wait handles.
    strict: signal_body.Reading
    lenient: signal_body.Reading

    def send(self, context: Any, **arguments: Any) -> Any:
        # An older engine must refuse this, and not take it for the details.
        return namespaces.call(context, 'stack_signals', 'signal',
                               strict=self.strict, lenient=self.lenient,
                               **arguments)
