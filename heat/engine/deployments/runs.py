# SPDX-License-Identifier: Apache-2.0

"""A run: one execution of a deployment on its server.

The agent runs each config once, so the ID of the deployment's config names
the run. A run ends once, by a signal or by being called off.
"""

import datetime
import functools
from typing import Any

from oslo_utils import timeutils

from heat.db import api as db_api
from heat.db import runs as db_runs
from heat.engine.deployments import outcome
from heat.engine.deployments import reasons
from heat.engine.waiting import wake_ups
from heat.rpc import api as rpc_api

# How the reason starts when Heat gives up on a run. A request to fail a
# deployment with such a reason leaves a result alone.
CANCELLED = 'Deployment cancelled.'
TIMED_OUT = 'Deployment timed out'


class Run:
    """The current run of a deployment, as it was when that was read."""

    def __init__(self, cnxt: Any, deployment: Any) -> None:
        self.cnxt = cnxt
        self.deployment = deployment
        self.config: dict[str, Any] = deployment.config.config

    @classmethod
    def load(cls, cnxt: Any, deployment_id: str) -> 'Run':
        return cls(cnxt, db_api.software_deployment_get(cnxt, deployment_id))

    @functools.cached_property
    def inputs(self) -> dict[str, Any]:
        return {item['name']: item.get('value')
                for item in self.config[rpc_api.SOFTWARE_CONFIG_INPUTS]}

    @property
    def waiting(self) -> bool:
        # The API stores no status unless it is given one.
        return (self.deployment.status or None) in (
            rpc_api.SOFTWARE_DEPLOYMENT_IN_PROGRESS, None)

    @property
    def expects_signal(self) -> bool:
        return (self.waiting
                or self.inputs.get('deploy_signal_transport') != 'NO_SIGNAL')

    @property
    def signalled(self) -> bool:
        """Tell a signal's result from a status that was set some other way."""
        row = self.deployment
        if self.waiting or not isinstance(row.output_values, dict):
            return False
        return bool(row.status_reason == outcome.SUCCEEDED or any(
            str(row.status_reason).startswith(f'{name} : ')
            for name in ('status', *row.output_values)))

    def judge(self, details: dict[str, Any] | None) -> outcome.Outcome:
        return outcome.judge(
            details or {}, self.config[rpc_api.SOFTWARE_CONFIG_OUTPUTS] or [])

    def finish(self, details: dict[str, Any] | None,
               at: str | None = None) -> str | None:
        """Store a signal. Return its summary, or None if the run had ended."""
        result = self.judge(details)
        if self._end(at, status=result.status,
                     status_reason=result.status_reason,
                     output_values=result.output_values):
            return f'deployment {self.deployment.id} {result.summary}'
        return None

    def call_off(self, reason: object) -> bool:
        """Fail the run without a signal, unless it has ended."""
        return self._end(None, status=rpc_api.SOFTWARE_DEPLOYMENT_FAILED,
                         status_reason=reasons.storable(reason))

    def keep_open(self) -> None:
        """Take a late signal after all, though Heat had given up on it."""
        row = self.deployment
        if is_cancellation(row.status, row.status_reason):
            db_runs.update_if(
                self.cnxt, row.id, row.config_id, row.status,
                {'status': rpc_api.SOFTWARE_DEPLOYMENT_IN_PROGRESS,
                 'status_reason': 'Deploy data available'})

    def _end(self, at: str | None, **values: object) -> bool:
        row = self.deployment
        ended = self.waiting and db_runs.update_if(
            self.cnxt, row.id, row.config_id, row.status,
            {**values, 'updated_at': _time(at)})
        if ended:
            self.wake_resource()
        return bool(ended)

    @property
    def resource(self) -> tuple[str, str] | None:
        """The stack's ID and the resource's name, if it is in a stack."""
        stack = self.inputs.get('deploy_stack_id')
        name = self.inputs.get('deploy_resource_name')
        if isinstance(stack, str) and isinstance(name, str):
            return stack.rpartition('/')[2], name
        return None

    def wake_resource(self) -> None:
        if self.resource:
            wake_ups.send(self.cnxt, *self.resource)


def is_cancellation(status: str | None, reason: object) -> bool:
    return (status == rpc_api.SOFTWARE_DEPLOYMENT_FAILED
            and str(reason).startswith((CANCELLED, TIMED_OUT)))


def _time(text: str | None) -> datetime.datetime:
    moment: datetime.datetime = (
        timeutils.normalize_time(timeutils.parse_isotime(text)) if text
        else timeutils.utcnow())
    return moment
