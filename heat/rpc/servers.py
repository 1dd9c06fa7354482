# SPDX-License-Identifier: Apache-2.0

"""The calls to the engine that list and manage servers."""

from typing import Any

from heat.common import context
from heat.rpc import namespaces

Context = context.RequestContext
Json = dict[str, Any]


def _call(cnxt: Context, method: str, **arguments: object) -> Any:
    return namespaces.call(cnxt, 'servers', method, **arguments)


def index(cnxt: Context, limit: int, **filters: object) -> list[Json]:
    return list(_call(cnxt, 'index', limit=limit, **filters))


def show(cnxt: Context, server_id: str) -> Json:
    return dict(_call(cnxt, 'show', server_id=server_id))


def register(cnxt: Context, name: str, tags: list[str]) -> Json:
    return dict(_call(cnxt, 'register', name=name, tags=tags))


def update(cnxt: Context, server_id: str, fields: Json) -> Json:
    return dict(_call(cnxt, 'update', server_id=server_id, fields=fields))


def delete(cnxt: Context, server_id: str) -> None:
    _call(cnxt, 'delete', server_id=server_id)


def replace_poll_url(cnxt: Context, server_id: str) -> Json:
    return dict(_call(cnxt, 'replace_poll_url', server_id=server_id))


def hold(cnxt: Context, server_id: str, reason: str | None) -> Json:
    return dict(_call(cnxt, 'hold', server_id=server_id, reason=reason))


def release(cnxt: Context, server_id: str) -> None:
    _call(cnxt, 'release', server_id=server_id)
