# SPDX-License-Identifier: Apache-2.0

"""How a rollout stands, from its settings and the counts of its runs."""

import collections
from collections import abc
from typing import Any

from heat.common.i18n import _
from heat.engine.deployments import rollout_policy as policy
from heat.engine.deployments import states

State = states.State
Code = states.Code

STATUSES = IN_PROGRESS, COMPLETE, FAILED, CANCELLED = (
    'IN_PROGRESS', 'COMPLETE', 'FAILED', 'CANCELLED')
# The codes of a rollout that do not stop it.
PAUSES = WAITING_FOR_QUOTA, WAITING_FOR_SCRIPTS = ('WAITING_FOR_QUOTA',
                                                   'WAITING_FOR_SCRIPTS')

REASONS: dict[str | None, str] = {
    WAITING_FOR_QUOTA: _("Waiting for room in the project's quotas of "
                         "software configs and deployments."),
    WAITING_FOR_SCRIPTS: _('Waiting for scripts that are past their time '
                           'limits, but may still be running.'),
    Code.SCRIPTS_STILL_RUNNING: _('Scripts that may still be running took up '
                                  'all of max_parallel for an hour.'),
    Code.ROLLOUT_CANCELLED: _('The rollout was cancelled.'),
    Code.CANARY_FAILED: _('A canary failed.'),
    Code.TOO_MANY_ERRORS: _('More runs failed than max_errors allows.'),
}

_FAILURES = states.FINAL - {State.SUCCEEDED, State.SKIPPED}
_STOPS = {policy.Verdict.CANARY_FAILED: Code.CANARY_FAILED,
          policy.Verdict.OVER_BUDGET: Code.TOO_MANY_ERRORS}


class Standing:
    def __init__(self, settings: abc.Mapping[str, Any],
                 counts: collections.Counter[str], unfetched: int = 0,
                 overruns: int = 0) -> None:
        """Of the failures, some were never fetched and some still run."""
        canary, parallel, errors = (
            None if settings[name] is None
            else policy.Amount.parse(settings[name], name)
            for name in ('canary', 'max_parallel', 'max_errors'))
        self._pace = policy.Pace(canary or (), parallel or policy.EVERYONE)
        self._budget = errors
        self.total = counts.total()
        self.queued = counts[State.QUEUED]
        self.running = sum(counts[state] for state in states.OPEN)
        self.failed = sum(counts[state] for state in _FAILURES)
        self._overruns = overruns
        # A run that was never fetched says nothing about the script.
        self._errors = self.failed - unfetched
        self._started = (self.total - self.queued - counts[State.SKIPPED]
                         - unfetched)

    @property
    def needs_canaries(self) -> bool:
        return self._started < self._pace.canary_count(self.total)

    def room(self) -> int:
        return self._pace.room(self.total, self._started,
                               self.running + self._overruns)

    def reason_to_stop(self) -> Code | None:
        only_canaries = self._started <= self._pace.canary_count(self.total)
        return _STOPS.get(policy.verdict(
            self._budget, self.total, self._errors,
            canary_failed=only_canaries and self._errors > 0))
