# SPDX-License-Identifier: Apache-2.0

"""Signals to a stack's deployments and wait handles, by resource name."""

import time
from typing import Any

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.db import generations as db_generations
from heat.engine.deployments import outdated
from heat.engine.deployments import runs
from heat.engine.deployments import signals
from heat.engine import generations
from heat.engine.resources.openstack.heat import software_deployment
from heat.engine.resources import wait_condition
from heat.engine.wait_conditions import handle_signals
from heat.rpc import namespaces

# A resource shows as in progress a moment before its deployment exists.
_PATIENCE = 5.0


class Endpoint:
    target = namespaces.target('stack_signals')

    def __init__(self, engine: Any) -> None:
        self._engine = engine

    @context.request_context
    def signal(self, cnxt: Any, stack_identity: Any, resource_name: str,
               strict: signal_body.Reading, lenient: signal_body.Reading,
               sync_call: bool) -> Any:
        """Take a body that has two readings."""
        stack = self._engine._get_stack(cnxt, stack_identity)
        metadata = self.store(cnxt, stack, resource_name, strict, sync_call)
        if metadata is not None:
            return metadata if sync_call else None
        details = signal_body.details(strict if _is_hook(strict) else lenient)
        return self._engine.resource_signal(cnxt, stack_identity,
                                            resource_name, details, sync_call)

    def store(self, cnxt: Any, stack: Any, name: str,
              reading: signal_body.Reading, sync_call: bool) -> Any:
        """Return the resource's metadata, or None for any other signal."""
        if _is_hook(reading):
            return None
        row = generations.meant(db_generations.of(cnxt, stack, name),
                                cnxt.user_id, stack)
        loaded = row and generations.load(cnxt, row.id)
        resource = loaded and loaded.resource
        if isinstance(resource, wait_condition.BaseWaitConditionHandle):
            handle_signals.receive(self._engine, resource, reading, sync_call)
        elif isinstance(resource, software_deployment.SoftwareDeployment):
            _signal_deployment(cnxt, resource, reading)
        else:
            return None
        return resource.metadata_get() or {}


def _is_hook(reading: signal_body.Reading) -> bool:
    return 'unset_hook' in (reading.get('details') or ())


def _signal_deployment(cnxt: Any, resource: Any,
                       reading: signal_body.Reading) -> None:
    run = _current_run(cnxt, resource)
    if outdated.signed_for_earlier(cnxt, run):
        outdated.report(run)
        raise exception.SignalRefused(reason=outdated.REASON)
    if summary := signals.receive(run, reading):
        resource._add_event('SIGNAL', resource.status, f'Signal: {summary}')


def _current_run(cnxt: Any, resource: Any) -> runs.Run:
    starting = resource.state == (resource.CREATE, resource.IN_PROGRESS)
    deadline = time.monotonic() + (_PATIENCE if starting else 0)
    while True:
        try:
            return runs.Run.load(cnxt, resource.resource_id or resource.uuid)
        except exception.NotFound:
            if time.monotonic() >= deadline:
                raise exception.NotFound(
                    _('This deployment has no run to signal.')) from None
        time.sleep(0.1)
