# SPDX-License-Identifier: Apache-2.0

"""How a deployment resource limits its wait, and explains its end."""

import time
from typing import Any

from heat.common.i18n import _
from heat.db import run_notes
from heat.engine import constraints
from heat.engine.deployments import debts
from heat.engine.deployments import examiner
from heat.engine.deployments import holdable
from heat.engine.deployments import holds
from heat.engine.deployments import runs
from heat.engine import properties


def _seconds(description: str) -> Any:
    return properties.Schema(
        properties.Schema.INTEGER, description, update_allowed=True,
        constraints=[constraints.Range(min=1, max=10 ** 9)],
        strict_number=True,
        support_status=holds.SUPPORT)


SCHEMA = {
    examiner.TIMEOUT: _seconds(
        _('Seconds to wait for the signal, from when a run is published.')),
    examiner.DELIVERY_TIMEOUT: _seconds(
        _('Seconds to wait for the server to fetch a run, from when it is '
          'published. The server must poll Heat, and not Swift or Zaqar.')),
}


def without_unset(values: dict[str, Any]) -> dict[str, Any]:
    """Keep a group's members as they were before these properties."""
    return {name: value for name, value in values.items()
            if name not in SCHEMA or value is not None}


class TimeLimited(holdable.Holdable):
    _explanation: str | None = None

    def _limits(self) -> dict[str, int | None]:
        return {name: self.properties[name] for name in SCHEMA}

    def _check_limits(self) -> None:
        if self.properties[examiner.DELIVERY_TIMEOUT]:
            examiner.Examiner(self.context, self.properties[self.SERVER],
                              self.stack.tenant_id).check_delivery_is_seen()

    def _issuing(self, action: str, config: dict[str, Any],
                 config_id: str) -> None:
        super()._issuing(action, config, config_id)
        if any(self._limits().values()):
            run_notes.add(self.context, config_id,
                          self.resource_id or self.uuid, **self._limits())

    def _relimit(self, limits: dict[str, int | None]) -> None:
        """Give a run that is still out other limits than it began with."""
        run = self._run()
        if run and run.waiting:
            notes = run_notes.of(run.deployment)
            if any(notes.get(name) != limits[name] for name in limits):
                run_notes.add(self.context, run.deployment.config_id,
                              run.deployment.id, **limits)

    def _catch_up(self, *args: Any) -> Any:
        if waiting_for := super()._catch_up(*args):
            self._relimit(self._limits())
        return waiting_for

    def _defer(self, debt: debts.Debt) -> None:
        super()._defer(debt)
        self._relimit(dict.fromkeys(SCHEMA))

    def _worth_checking(self) -> bool:
        if not (super()._worth_checking() or time.time() >= self._deadline):
            return False
        run = self._run()
        if run is None or not run.waiting:
            return True
        # Showing a run that is past its deadline ends it.
        left = examiner.Examiner.of(run).seconds_left(run).values()
        self._deadline = time.time() + min(left, default=float('inf'))
        return self.action == self.DELETE or time.time() >= self._deadline

    def _cancellation(self, deployment: dict[str, Any]) -> str:
        self._explanation = deployment.get('diagnosis', {}).get('message')
        return ' '.join(filter(None, (runs.CANCELLED, self._explanation)))

    def state_set(self, action: str, status: str,
                  reason: Any = 'state changed', *args: Any,
                  **kwargs: Any) -> None:
        # An event keeps 255 characters, so the cause goes first.
        if status == self.FAILED and self._explanation:
            reason, self._explanation = f'{self._explanation} {reason}', None
        super().state_set(action, status, reason, *args, **kwargs)
