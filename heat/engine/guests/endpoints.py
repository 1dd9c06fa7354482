# SPDX-License-Identifier: Apache-2.0

"""The engine's side of the calls that servers make."""

from typing import Any
from typing import TYPE_CHECKING

from heat.common import capability
from heat.common import context
from heat.common import signal_body
from heat.engine.deployments import run_urls
from heat.engine.guests import generations
from heat.engine.guests import polls
from heat.engine.guests import signals
from heat.engine.recovery import downtime
from heat.engine.resources.openstack.heat import software_deployment
from heat.engine.resources import wait_condition
from heat.engine.wait_conditions import handle_signals
from heat.objects import stack as stack_objects
from heat.rpc import deployments as rpc
from heat.rpc import namespaces

if TYPE_CHECKING:
    from heat.engine import service

Context = context.RequestContext


class RunUrls:
    target = namespaces.target(run_urls.KIND)

    @context.request_context
    def signal(self, cnxt: Context, entity_id: str, proof: capability.Proof,
               reading: signal_body.Reading) -> None:
        signals.receive_by_url(cnxt, entity_id, proof, reading)


class PollUrls:
    target = namespaces.target(polls.KIND)

    @context.request_context
    def note_api(self, cnxt: Context, name: str) -> None:
        downtime.note_api(cnxt, name)

    @context.request_context
    def fetch(self, cnxt: Context, url: rpc.PollUrl) -> rpc.PollAnswer:
        return polls.fetch(cnxt, *url)

    @context.request_context
    def news(self, cnxt: Context, batch: int | None,
             polled: list[rpc.ServerKey], seconds_ago: float,
             doubts: list[rpc.PollUrl]) -> rpc.PollNews:
        news = polls.news(cnxt, batch, doubts)
        polls.record_quiet(cnxt, polled, seconds_ago)
        return news


class StackSignals:
    """Signals to deployments and wait handles, by resource name."""

    target = namespaces.target('stack_signals')

    def __init__(self, engine: 'service.EngineService') -> None:
        self._engine = engine

    @context.request_context
    def signal(self, cnxt: Context,
               stack_identity: dict[str, str], resource_name: str,
               strict: signal_body.Reading, lenient: signal_body.Reading,
               sync_call: bool) -> object:
        """Take a body that has two readings."""
        stack = self._engine.get_stack_row(cnxt, stack_identity)
        metadata = self.store(cnxt, stack, resource_name, strict, sync_call)
        if metadata is not None:
            return metadata if sync_call else None
        details = signal_body.details(strict if _is_hook(strict) else lenient)
        return self._engine.resource_signal(cnxt, stack_identity,
                                            resource_name, details, sync_call)

    def store(self, cnxt: Context, stack: stack_objects.Stack, name: str,
              reading: signal_body.Reading,
              sync_call: bool) -> dict[str, Any] | None:
        """Return the resource's metadata, or None for any other signal."""
        if _is_hook(reading):
            return None
        row = generations.addressee(cnxt, stack, name)
        if not (row and (loaded := generations.load(cnxt, row.id))):
            return None
        resource = loaded.resource
        if isinstance(resource, wait_condition.BaseWaitConditionHandle):
            handle_signals.receive(self._engine, resource, reading, sync_call)
        elif isinstance(resource, software_deployment.SoftwareDeployment):
            signals.receive_by_name(cnxt, resource, row.user_id, reading)
        else:
            return None
        return resource.metadata_get() or {}


def _is_hook(reading: signal_body.Reading) -> bool:
    return 'unset_hook' in (reading.get('details') or ())
