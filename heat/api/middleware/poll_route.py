# SPDX-License-Identifier: Apache-2.0

"""The route of a server whose software_config_transport is POLL_URL."""

import contextlib
from typing import Any

import oslo_messaging
import webob

from heat.api.middleware import capabilities
from heat.rpc import namespaces

# The agent waits 10 s, which leaves time to ask again.
_FIRST_TRY_SECONDS = 4


def _call_twice(context: Any, kind: str, method: str, **arguments: Any) -> Any:
    """An engine that dies takes with it the calls that it had received."""
    with contextlib.suppress(oslo_messaging.MessagingException):
        return namespaces.client(kind, timeout=_FIRST_TRY_SECONDS).call(
            context, method, **arguments)
    return namespaces.call(context, kind, method, **arguments)


class PollRoute:
    methods: tuple[str, ...] = ('GET', 'HEAD')

    def answer(self, req: Any, kind: str, entity_id: str) -> Any:
        response = webob.Response(content_type='application/json',
                                  cache_control='no-store')
        # The agent sends HEAD first and ignores it, so that tells nothing.
        if req.method == 'GET':
            response.body = capabilities.ask_engine(
                req, kind, 'poll', _call_twice, entity_id=entity_id).encode()
        return response
