# SPDX-License-Identifier: Apache-2.0

"""The requests that the agent makes of Heat."""

from __future__ import annotations

import base64
from http import client as http_client
import json
import os
import pathlib
import ssl
from typing import Any
from urllib import parse
from urllib import request

from heat.agent import settings

Json = dict[str, Any]

# Longer than Heat waits for its engine, so that Heat gets to say so.
_SECONDS_TO_ANSWER = 70


class Error(Exception):
    """Its text holds no credential. With no status, Heat did not answer."""

    def __init__(self, text: str, status: int | None = None) -> None:
        super().__init__(text)
        self.status = status


def encode(body: object) -> bytes:
    return json.dumps(body, ensure_ascii=False).encode(errors='replace')


class Link:
    """The Heat that issued a URL, which ends in /KIND/ID and has a token."""

    def __init__(self, prefix: pathlib.Path, url: str) -> None:
        parts = parse.urlsplit(url)
        self._origin = f'{parts.scheme}://{parts.netloc.rpartition("@")[2]}'
        self._base, self.kind, self.id = parts.path.rsplit('/', 2)
        self._is_in_query = not parts.password
        self.token = parts.password or parts.query.removeprefix('token=')
        # No handler follows a redirect, which would take the token along.
        self._opener = request.OpenerDirector()
        self._opener.add_handler(request.ProxyHandler())
        if parts.scheme == 'https':
            own = prefix / settings.CERTIFICATES
            self._opener.add_handler(request.HTTPSHandler(
                context=ssl.create_default_context(
                    cafile=own if own.exists()
                    else os.environ.get('REQUESTS_CA_BUNDLE'))))
        self._opener.add_handler(request.HTTPHandler())

    def send(self, path: str, token: str, body: Json | None = None,
             headers: dict[str, str] | None = None) -> tuple[Json, float]:
        """Return the answer, and the pause that Heat asks for after it."""
        url = f'{self._origin}{self._base}/{path}'
        headers = {'Content-Type': 'application/json',
                   'Accept': 'application/json', **(headers or {})}
        if self._is_in_query:
            url += f'?token={token}'
        else:
            headers['Authorization'] = 'Basic ' + base64.b64encode(
                f'heat:{token}'.encode()).decode()
        try:
            with self._opener.open(
                    request.Request(url, body and encode(body) or None,
                                    headers),
                    timeout=_SECONDS_TO_ANSWER) as response:
                content = response.read()
            if response.status != 200:
                raise Error(f'{_message(content)} (HTTP {response.status})',
                            response.status)
            return (json.loads(content),
                    float(response.headers.get('X-Heat-Pause', 10)))
        except (OSError, ValueError, http_client.HTTPException) as error:
            # The text of other errors can quote the URL.
            cause = (getattr(error, 'reason', error)
                     if isinstance(error, OSError) else type(error).__name__)
            raise Error(f'No answer from {self._origin}: {cause}') from None


def _message(content: bytes) -> str:
    try:
        text = str(json.loads(content)['error']['message'])
    except (ValueError, LookupError, TypeError):
        return 'The request was refused.'
    return ''.join(filter(str.isprintable, text))


class Heat:
    """Heat, as one enrolled machine speaks to it."""

    def __init__(self, prefix: pathlib.Path, chosen: settings.Settings,
                 version: str) -> None:
        self._link = Link(prefix, chosen.poll_url)
        self._longest_pause = chosen.longest_pause
        self._version = version
        self._key = settings.key(prefix, chosen.poll_url)
        self._session = settings.session(prefix, self._key)

    def greet(self, was_serving: bool = False) -> float:
        """Become the server's agent. Return how long to wait for a rival."""
        answer, _pause = self._link.send(
            f'server_agents/{self._link.id}', self._link.token, {
                'key': self._key, 'session': self._session,
                'was_serving': was_serving, 'version': self._version,
                'hostname': os.uname().nodename})
        return float(answer['wait'])

    def poll(self) -> tuple[list[Json], float]:
        answer, pause = self._link.send(
            f'server_metadata/{self._link.id}', self._session, headers={
                'X-Heat-Longest-Pause': str(self._longest_pause or 3600)})
        return answer['runs'], pause

    def tell(self, run_id: str, step: str, body: Json) -> tuple[Json, float]:
        return self._link.send(
            f'server_agents/{self._link.id}/runs/{run_id}/{step}',
            self._session, body)
