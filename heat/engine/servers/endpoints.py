# SPDX-License-Identifier: Apache-2.0

"""The engine's side of the calls that users make about servers."""

from typing import Any

from heat.common import context
from heat.engine.servers import inventory
from heat.engine.servers import management
from heat.rpc import namespaces

Context = context.RequestContext
Json = dict[str, Any]


class Servers:
    target = namespaces.target('servers')

    @context.request_context
    def index(self, cnxt: Context, **filters: Any) -> list[Json]:
        return inventory.index(cnxt, **filters)

    @context.request_context
    def show(self, cnxt: Context, server_id: str) -> Json:
        return inventory.show(cnxt, server_id)

    @context.request_context
    def register(self, cnxt: Context, name: str, tags: list[str]) -> Json:
        server_id, url = management.register(cnxt, name, tags)
        return {**inventory.show(cnxt, server_id), 'poll_url': url}

    @context.request_context
    def update(self, cnxt: Context, server_id: str, fields: Json) -> Json:
        management.update(cnxt, inventory.find(cnxt, server_id).Server, fields)
        return inventory.show(cnxt, server_id)

    @context.request_context
    def delete(self, cnxt: Context, server_id: str) -> None:
        management.delete(cnxt, inventory.find(cnxt, server_id).Server)

    @context.request_context
    def replace_poll_url(self, cnxt: Context, server_id: str) -> Json:
        url = management.replace_poll_url(
            cnxt, inventory.find(cnxt, server_id).Server)
        return {**inventory.show(cnxt, server_id), 'poll_url': url}

    @context.request_context
    def hold(self, cnxt: Context, server_id: str, reason: str | None) -> Json:
        management.hold(cnxt, inventory.find(cnxt, server_id).Server, reason)
        return inventory.show(cnxt, server_id)

    @context.request_context
    def release(self, cnxt: Context, server_id: str) -> None:
        management.release(cnxt, inventory.find(cnxt, server_id).Server)
