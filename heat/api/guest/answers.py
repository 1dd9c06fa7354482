# SPDX-License-Identifier: Apache-2.0

"""The rules by which one API process answers polls from its memory.

Nothing here locks, waits, reads a clock or calls an engine.
"""

import collections
import dataclasses

import cachetools

from heat.common import capability
from heat.common import exception
from heat.common.i18n import _
from heat.rpc import software as rpc

Url = rpc.PollUrl

# An answer is served only on news that is no older than this.
CURRENT_SECONDS = 2.0
# For changes that no engine of ours logged, such as an edit of the database.
LIFETIME_SECONDS = 3600.0
MOST_VALID, MOST_REFUSED, MOST_UNVERIFIED = 200000, 20000, 2000
# How many URLs that prove wrong may reach an engine: at once, and a second.
WRONG_BURST, WRONG_RATE = 100.0, 5.0
# What an answer takes beyond its body.
_OVERHEAD_BYTES = 1024


@dataclasses.dataclass(frozen=True, slots=True)
class _Kept:
    url: Url
    server: rpc.ServerKey
    body: bytes
    kept_at: float


@dataclasses.dataclass(eq=False)
class Fetch:
    """A call to an engine. News may overtake its answer."""

    url: Url
    is_on_trust: bool
    # What has changed since it began: None if anything may have.
    changed: set[str] | None = dataclasses.field(default_factory=set)


@dataclasses.dataclass(frozen=True)
class Question:
    asked_at: float
    batch: int | None
    polled: list[rpc.ServerKey]
    seconds_ago: float
    unverified: list[Url]


class Answers:
    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        # By the row that each came from, oldest first.
        self._kept: collections.OrderedDict[str, _Kept] = (
            collections.OrderedDict())
        # Apart, so that wrong URLs cannot crowd out right ones.
        self._sources = cachetools.LRUCache[Url, str](MOST_VALID)
        self._refused = cachetools.LRUCache[Url, bool](MOST_REFUSED)
        self._fetches: set[Fetch] = set()
        self._trust, self._trust_at = WRONG_BURST, 0.0
        self._batch: int | None = None
        self._news_at = float('-inf')
        # For the next question.
        self._polls: dict[rpc.ServerKey, float] = {}
        self._unverified: set[Url] = set()

    def is_valid(self, url: Url) -> bool:
        return url in self._sources

    def must_await_news(self, url: Url, polled_at: float) -> bool:
        return (polled_at - self._news_at > CURRENT_SECONDS
                and self._answer_to(url) is not None)

    def serve(self, url: Url, polled_at: float) -> bytes | None:
        """Answer a poll, if that takes no engine."""
        kept = self._answer_to(url)
        if kept is None or polled_at - self._news_at > CURRENT_SECONDS:
            return None
        self._polls[kept.server] = polled_at
        return kept.body

    def _answer_to(self, url: Url) -> _Kept | None:
        kept = self._kept.get(self._sources.get(url) or '')
        return kept if kept and kept.url == url else None

    def begin(self, url: Url, now: float) -> Fetch:
        """Let a poll go to an engine, or raise its refusal."""
        self._trust = min(WRONG_BURST,
                          self._trust + (now - self._trust_at) * WRONG_RATE)
        self._trust_at = now
        is_stranger = url not in self._sources
        is_refused = self._refused.get(url)
        if is_refused or (is_stranger and self._trust < 1):
            # If it is right after all, the next news says so.
            if len(self._unverified) < MOST_UNVERIFIED:
                self._unverified.add(url)
            raise capability.unknown() if is_refused else (
                exception.ServiceUnavailable(reason=_(
                    'Too many unknown URLs are being polled.')))
        self._trust -= is_stranger
        self._fetches.add(fetch := Fetch(url, is_stranger))
        return fetch

    def answered(self, fetch: Fetch, answer: rpc.PollAnswer,
                 now: float) -> None:
        self.abandoned(fetch)
        source, server = answer['source'], answer['quiet_server']
        self._admit(fetch.url, source)
        self._drop(source)
        if not server or fetch.changed is None or source in fetch.changed:
            return
        body = answer['metadata'].encode()
        # Servers poll in turn, so making room would evict the next to poll.
        if len(body) + _OVERHEAD_BYTES <= self._room:
            self._room -= len(body) + _OVERHEAD_BYTES
            self._kept[source] = _Kept(fetch.url, (server[0], server[1]),
                                       body, now)

    def refused(self, fetch: Fetch) -> None:
        self._fetches.remove(fetch)
        self._refuse(fetch.url)

    def abandoned(self, fetch: Fetch) -> None:
        self._fetches.remove(fetch)
        self._trust += fetch.is_on_trust

    def question(self, now: float) -> Question:
        return Question(now, self._batch, list(self._polls),
                        now - min(self._polls.values(), default=now),
                        list(self._unverified))

    def learn(self, question: Question, news: rpc.PollNews) -> None:
        changed = news['changed']
        for source in list(self._kept) if changed is None else changed:
            self._drop(source)
        for fetch in self._fetches:
            if changed is None:
                fetch.changed = None
            elif fetch.changed is not None:
                fetch.changed.update(changed)
        self._batch, self._news_at = news['batch'], question.asked_at

        for server in question.polled:
            if self._polls[server] <= question.asked_at:
                del self._polls[server]
        self._unverified.difference_update(question.unverified)
        for url, is_valid in zip(question.unverified, news['valid']):
            if is_valid:
                self._admit(url, '')
            else:
                self._refuse(url)
        self._expire(question.asked_at)

    def _admit(self, url: Url, source: str) -> None:
        self._refused.pop(url, None)
        if source or url not in self._sources:
            self._sources[url] = source

    def _refuse(self, url: Url) -> None:
        self._sources.pop(url, None)
        self._refused[url] = True

    def _drop(self, source: str) -> None:
        if kept := self._kept.pop(source, None):
            self._room += len(kept.body) + _OVERHEAD_BYTES

    def _expire(self, now: float) -> None:
        """Drop a few, so that servers do not all go to the engine at once."""
        for _count in range(len(self._kept) // 300 + 1):
            oldest = next(iter(self._kept.items()), None)
            if oldest and now - oldest[1].kept_at > LIFETIME_SECONDS:
                self._drop(oldest[0])
