# SPDX-License-Identifier: Apache-2.0

"""The calls to the engine that concern runs, and the servers that do them."""

import contextlib
import dataclasses
from typing import Any

import oslo_messaging

from heat.common import capability
from heat.common import context
from heat.common import signal_body
from heat.rpc import namespaces

Context = context.RequestContext
Json = dict[str, Any]

# The agent waits 10 s for a poll, which leaves time to ask again.
_FIRST_TRY_SECONDS = 4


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


def signal_by_url(cnxt: Context, kind: str, entity_id: str,
                  proof: capability.Proof,
                  reading: signal_body.Reading) -> None:
    namespaces.call(cnxt, kind, 'signal', entity_id=entity_id, proof=proof,
                    reading=reading)


def poll_by_url(cnxt: Context, entity_id: str, proof: capability.Proof) -> str:
    """Ask twice: an engine that dies takes the calls that it had received."""
    arguments = {'entity_id': entity_id, 'proof': proof}
    with contextlib.suppress(oslo_messaging.MessagingException):
        return str(namespaces.client(
            'server_metadata', timeout=_FIRST_TRY_SECONDS
        ).call(cnxt, 'poll', **arguments))
    return str(namespaces.call(cnxt, 'server_metadata', 'poll', **arguments))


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
