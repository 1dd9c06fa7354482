# SPDX-License-Identifier: Apache-2.0

"""The calls to the engine that concern runs, and the servers that do them."""

import dataclasses
from typing import Any
from typing import cast
from typing import TypedDict

import oslo_messaging

from heat.common import capability
from heat.common import context
from heat.common import signal_body
from heat.rpc import namespaces

Context = context.RequestContext
Json = dict[str, Any]
# The ID in its path, and the digest of its token.
PollUrl = tuple[str, str]
# A server's ID, and its project's.
ServerKey = tuple[str, str]

# The agent waits 10 s for a poll, which is time for two tries.
_TRY_SECONDS = 4
# Even late news lets the servers that have a run through to an engine.
_LATE_NEWS_SECONDS = 15


def signal(cnxt: Context, deployment_id: str,
           reading: signal_body.Reading) -> None:
    namespaces.call(cnxt, 'deployments', 'signal',
                    deployment_id=deployment_id, reading=reading)


def list_deployments(cnxt: Context, filters: dict[str, str],
                     limit: int | None, marker: str | None) -> list[Json]:
    return list(namespaces.call(cnxt, 'deployment_pages', 'get',
                                filters=filters, limit=limit, marker=marker))


def create_with_run(cnxt: Context, request: Json) -> Json:
    return dict(namespaces.call(cnxt, 'standalone_runs', 'create',
                                request=request))


def rerun(cnxt: Context, deployment_id: str, request: Json) -> Json:
    return dict(namespaces.call(cnxt, 'standalone_runs', 'rerun',
                                deployment_id=deployment_id, request=request))


def list_runs(cnxt: Context, limit: int, **filters: str) -> list[Json]:
    return list(namespaces.call(cnxt, 'runs', 'index', limit=limit, **filters))


def show_run(cnxt: Context, run_id: str) -> Json:
    return dict(namespaces.call(cnxt, 'runs', 'show', run_id=run_id))


def erase_run(cnxt: Context, run_id: str) -> None:
    namespaces.call(cnxt, 'runs', 'erase', run_id=run_id)


def signal_by_url(cnxt: Context, kind: str, entity_id: str,
                  proof: capability.Proof,
                  reading: signal_body.Reading) -> None:
    namespaces.call(cnxt, kind, 'signal', entity_id=entity_id, proof=proof,
                    reading=reading)


def signal_by_credential(cnxt: Context, stack_id: str, name: str, digest: str,
                         reading: signal_body.Reading) -> None:
    namespaces.call(cnxt, 'handle_signals', 'signal_by_credential',
                    stack_id=stack_id, name=name, digest=digest,
                    reading=reading)


class PollAnswer(TypedDict):
    # JSON text, which RPC carries for less than it does a map.
    metadata: str
    # The name under which a change to this answer will be in the news.
    source: str
    # Given only if the API may give this answer again, until such a change.
    quiet_server: ServerKey | None


class PollNews(TypedDict):
    batch: int
    # Sources, or None if any answer may be out of date.
    changed: list[str] | None
    # For each URL that was in doubt.
    valid: list[bool]


def fetch_by_url(cnxt: Context, url: PollUrl) -> PollAnswer:
    """Ask twice: an engine that dies takes the calls that it had received."""
    try:
        answer = _within(_TRY_SECONDS, cnxt, 'fetch', url=url)
    except oslo_messaging.MessagingException:
        answer = _within(_TRY_SECONDS, cnxt, 'fetch', url=url)
    return cast(PollAnswer, answer)


def poll_news(cnxt: Context, batch: int | None, polled: list[ServerKey],
              seconds_ago: float, doubts: list[PollUrl],
              is_retry: bool) -> PollNews:
    """Report the polls that reached no engine, and learn what has changed."""
    news: PollNews = _within(
        _LATE_NEWS_SECONDS if is_retry else _TRY_SECONDS, cnxt, 'news',
        batch=batch, polled=polled, seconds_ago=seconds_ago, doubts=doubts)
    return news


def _within(seconds: int, cnxt: Context, method: str,
            **arguments: object) -> Any:
    return namespaces.client('server_metadata', timeout=seconds).call(
        cnxt, method, **arguments)


@dataclasses.dataclass(frozen=True)
class TwoReadings:
    """A signal whose body reads differently for different resources."""

    # For deployments and wait handles.
    strict: signal_body.Reading
    lenient: signal_body.Reading

    def send(self, cnxt: Context, **arguments: object) -> Json | None:
        # An older engine must refuse this, and not take it for the details.
        metadata: Json | None = namespaces.call(
            cnxt, 'stack_signals', 'signal', strict=self.strict,
            lenient=self.lenient, **arguments)
        return metadata
