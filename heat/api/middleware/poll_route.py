# SPDX-License-Identifier: Apache-2.0

"""The route of a server whose software_config_transport is POLL_URL."""

from typing import Any

import webob

from heat.api.middleware import capabilities


class PollRoute:
    methods: tuple[str, ...] = ('GET', 'HEAD')

    def answer(self, req: Any, kind: str, entity_id: str) -> Any:
        response = webob.Response(content_type='application/json',
                                  cache_control='no-store')
        # The agent sends HEAD first and ignores it, so that tells nothing.
        if req.method == 'GET':
            response.body = capabilities.ask_engine(
                req, kind, 'poll', entity_id=entity_id).encode()
        return response
