# SPDX-License-Identifier: Apache-2.0

"""Thousands of servers that poll at a steady pace, for little CPU time.

They make the requests that agents make, on bare asyncio streams.
"""

import asyncio
import base64
import collections
from collections import abc
import contextlib
import dataclasses
import json
import random
import secrets
import time
from typing import Any
from urllib import parse

from tools.benchmark import guest

# So many at a time make their first poll. A fleet does not boot all at once.
_JOINING = 4
_RESULT = json.dumps(guest.RESULT)


class _Failed(Exception):
    def __init__(self, status: int = 0) -> None:
        self.status = status  # 0 if there was no answer


@dataclasses.dataclass
class Tally:
    """The requests of one part of a soak."""

    requests: collections.Counter[str] = dataclasses.field(
        default_factory=collections.Counter)
    # Seconds for each verb.
    slowest: dict[str, float] = dataclasses.field(default_factory=dict)
    failures: collections.Counter[str] = dataclasses.field(
        default_factory=collections.Counter)


class _Connection:
    """It opens with the first request, and again if Heat has closed it."""

    def __init__(self, url: str, tally: Tally, header: str = '') -> None:
        self._url, self._tally = parse.urlsplit(url), tally
        self._header = header
        self.answer_headers: dict[bytes, bytes] = {}
        self._streams: tuple[asyncio.StreamReader,
                             asyncio.StreamWriter] | None = None

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None

    async def request(self, verb: str, patience: float,
                      body: str = '') -> bytes:
        tally, began = self._tally, time.monotonic()
        try:
            async with asyncio.timeout(patience):
                status, content = await self._exchange(verb, body)
        except (OSError, EOFError) as error:
            tally.failures[f'{verb} {type(error).__name__}'] += 1
            raise _Failed() from error
        finally:
            tally.requests[verb] += 1
            tally.slowest[verb] = max(tally.slowest.get(verb, 0),
                                      time.monotonic() - began)
        if status >= 300:
            tally.failures[f'{verb} {status}'] += 1
            # The agent does not look at the status of a HEAD.
            if verb != 'HEAD':
                raise _Failed(status)
        return content

    async def _exchange(self, verb: str, body: str) -> tuple[int, bytes]:
        url = self._url
        self._streams = reader, writer = (
            self._streams or await asyncio.open_connection(url.hostname,
                                                           url.port))
        about_body = ('Content-Type: application/json\r\n'
                      f'Content-Length: {len(body)}\r\n') if body else ''
        user, _at, host = url.netloc.rpartition('@')
        login = base64.b64encode(user.encode()).decode()
        writer.write(f'{verb} {url.path}?{url.query} HTTP/1.1\r\n'
                     f'Host: {host}\r\nAccept: */*\r\n'
                     f'Authorization: Basic {login}\r\n'
                     f'{self._header}{about_body}\r\n{body}'.encode())
        first, *lines = (await reader.readuntil(b'\r\n\r\n')).lower().split(
            b'\r\n')[:-2]
        headers = self.answer_headers = dict(line.split(b': ', 1)
                                             for line in lines)
        content = await reader.readexactly(
            0 if verb == 'HEAD' else int(headers.get(b'content-length', 0)))
        if headers.get(b'connection') == b'close':
            self.close()
        return int(first.split()[1]), content


class Fleet:
    """Plays the stock agents."""

    def __init__(self, urls: abc.Mapping[str, str], interval: float) -> None:
        self._urls, self._interval = urls, interval
        self._tasks: list[asyncio.Task[None]] = []
        self.tally = Tally()
        # The configs that each server has run.
        self.ran: dict[str, set[str]] = {server: set() for server in urls}
        # Those whose results Heat answered with 2xx.
        self.accepted: set[str] = set()

    async def join(self) -> None:
        """Start each server, and return when all have polled."""
        # Were their turns in the order of a rollout, all that it had started
        # in one interval would poll within a few seconds.
        servers = enumerate(random.Random(1).sample(list(self._urls),
                                                    len(self._urls)))

        async def start_some() -> None:
            for number, server in servers:
                await self._poll(server)
                self._tasks.append(asyncio.create_task(self._play(
                    server, self._interval * number / len(self._urls))))
        await asyncio.gather(*(start_some() for _ in range(_JOINING)))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        for task in self._tasks:
            with contextlib.suppress(asyncio.CancelledError):
                await task

    async def _play(self, server: str, turn: float) -> None:
        """Keep to a timetable, so that slow answers do not ease the load."""
        while True:
            await asyncio.sleep((turn - time.monotonic()) % self._interval)
            for config in await self._poll(server):
                if config['id'] not in self.ran[server]:
                    self.ran[server].add(config['id'])
                    await self._signal(config)

    async def _poll(self, server: str) -> list[guest.Config]:
        with contextlib.suppress(_Failed), self._to(self._urls[server]) as to:
            await to.request('HEAD', guest.POLL_TIMEOUT)
            metadata: Any = json.loads(
                await to.request('GET', guest.POLL_TIMEOUT))
            return list(metadata['deployments'])
        return []

    async def _signal(self, config: guest.Config) -> None:
        verb, url, pauses = guest.signal_request(config)
        for pause in pauses:
            await asyncio.sleep(pause)
            try:
                with self._to(url) as to:
                    await to.request(verb, guest.SIGNAL_TIMEOUT, _RESULT)
            except _Failed as failure:
                if 0 < failure.status < 500:
                    return
            else:
                self.accepted.add(config['id'])
                return

    def _to(self, url: str) -> contextlib.closing[_Connection]:
        return contextlib.closing(_Connection(url, self.tally))


class OwnFleet(Fleet):
    """Plays Heat's own agent, which polls when it is told to."""

    _PATIENCE = 70

    def __init__(self, urls: abc.Mapping[str, str], interval: float) -> None:
        super().__init__(urls, interval)
        self._sessions: dict[str, str] = {}
        self._pauses = dict.fromkeys(urls, interval)

    async def _play(self, server: str, turn: float) -> None:
        while True:
            await asyncio.sleep(self._pauses[server])
            for run in await self._poll(server):
                if run['config_id'] not in self.ran[server]:
                    await self._run(server, run)

    async def _poll(self, server: str) -> list[guest.Config]:
        if server not in self._sessions:
            url, session = self._urls[server], secrets.token_hex(32)
            await self._tell(url, '', key=session, session=session,
                             was_serving=False, version='0', hostname=server)
            self._sessions[server] = url.replace(
                str(parse.urlsplit(url).password), session)
        with contextlib.suppress(_Failed), contextlib.closing(_Connection(
                self._sessions[server], self.tally,
                'X-Heat-Longest-Pause: 3600\r\n')) as to:
            answer = json.loads(await to.request('GET', self._PATIENCE))
            self._pauses[server] = float(to.answer_headers[b'x-heat-pause'])
            return list(answer['runs'])
        return []

    async def _run(self, server: str, run: guest.Config) -> None:
        url, path = self._sessions[server], f'/runs/{run["id"]}'
        if (await self._tell(url, f'{path}/claim', takes_over=False,
                             claim=secrets.token_hex(16)))['config']:
            self.ran[server].add(run['config_id'])
            await self._tell(url, f'{path}/result', outputs=guest.RESULT,
                             interruption=None)
            self.accepted.add(run['config_id'])

    async def _tell(self, url: str, path: str, **body: object) -> Any:
        url = url.replace('/server_metadata/', '/server_agents/') + path
        for pause in (1, 2, 4, 8, 16, *[30] * 20):
            with contextlib.suppress(_Failed), self._to(url) as to:
                return json.loads(await to.request('POST', self._PATIENCE,
                                                   json.dumps(body)))
            await asyncio.sleep(pause)
        raise _Failed()
