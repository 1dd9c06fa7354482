# SPDX-License-Identifier: Apache-2.0

"""Finding servers, by what the lists print for them."""

import contextlib
import re

from heat_signals_client import api

_UUID = re.compile('[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}')
_MOST_CANDIDATES = 20


def path_of(server: api.Json) -> str | None:
    """Return STACK/PATH, for a server in a stack."""
    if not server['stack_name']:
        return None
    return '{stack_name}/{resource_path}'.format_map(server)


def resolve(heat: api.Heat, text: str) -> api.Json:
    """Return the one server with that ID, name or STACK/PATH."""
    if _UUID.fullmatch(text):
        with contextlib.suppress(api.NotFound):
            return heat.server(text)
    found = {server['id']: server
             for server in (*_named(heat, text), *_at_path(heat, text))}
    if len(found) == 1:
        return found.popitem()[1]
    if not found:
        raise api.NotFound(f'No server has the ID, name or path {text}.')
    lines = [f'  {server_id} {path_of(server) or "(registered)"}'
             for server_id, server in found.items()]
    if len(lines) > _MOST_CANDIDATES:
        lines[_MOST_CANDIDATES:] = ['  and more']
    raise api.Refused('\n'.join([
        f'{len(found)} servers are named {text}. Give an ID or a path:',
        *lines]))


def id_of(heat: api.Heat, text: str) -> str:
    """Like resolve(), but an ID may be of a server that Heat does not list."""
    return text if _UUID.fullmatch(text) else str(resolve(heat, text)['id'])


def _named(heat: api.Heat, name: str) -> list[api.Json]:
    return heat.servers(name=name) if 0 < len(name) <= 255 else []


def _at_path(heat: api.Heat, text: str) -> list[api.Json]:
    stack, _, path = text.partition('/')
    if not (stack.strip('.') and path):
        return []
    try:
        stack_id = heat.stack(stack)['id']
    except api.NotFound:
        return []
    return [server for server in heat.servers(stack_id=stack_id)
            if server['resource_path'] == path]
