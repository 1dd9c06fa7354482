# SPDX-License-Identifier: Apache-2.0

"""One config, run on many servers from here, for a cloud with no rollouts."""

from collections import abc
import contextlib
import dataclasses
import time
import uuid

from heat_signals_client import api
from heat_signals_client import results

WAITING, IN_PROGRESS = results.WAITING, results.IN_PROGRESS
FAILED, SKIPPED, CANCELLED = results.FAILED, results.SKIPPED, results.CANCELLED

# An input that marks a batch's deployments, to find one whose ID was lost.
BATCH_INPUT = 'deploy_batch_id'

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 2.0


@dataclasses.dataclass
class Run(results.Result):
    diagnosis: api.Json = dataclasses.field(default_factory=dict)

    def end(self, status: str, reason: str) -> None:
        self.status, self.reason = status, reason

    def follow(self, deployment: api.Json) -> None:
        self.deployment_id = deployment['id']
        self.outputs = deployment['output_values'] or {}
        self.status = deployment['status']
        self.reason = deployment['status_reason'] or ''
        self.diagnosis = deployment.get('diagnosis') or {}
        if _is_cancelled(deployment):
            self.status = CANCELLED


def _is_cancelled(deployment: api.Json) -> bool:
    if 'run_state' in deployment:
        return bool(deployment['run_state'] == 'CANCELLED')
    # Release signals.1 says so only in words.
    return str(deployment['status_reason']).startswith('Deployment cancelled')


@dataclasses.dataclass(frozen=True)
class Limits:
    parallel: int
    errors: int | None = None


class Batch:
    def __init__(self, heat: api.Heat, servers: abc.Iterable[str],
                 limits: Limits, keep: bool = False) -> None:
        self.runs = [Run(server) for server in dict.fromkeys(servers)]
        self._heat = heat
        self._limits = limits
        self._keep = keep
        self._id = str(uuid.uuid4())

    def having(self, *statuses: str) -> list[Run]:
        return [run for run in self.runs if run.status in statuses]

    def steps(self, request: api.Json) -> abc.Iterator[None]:
        """Run to the end, yielding wherever it is safe to stop."""
        request = {**request, 'input_values': {
            **request.get('input_values', {}), BATCH_INPUT: self._id}}
        pause = _FIRST_PAUSE
        while self.having(WAITING, IN_PROGRESS):
            yield
            if run := self._next_to_start():
                self._start(run, request)
                pause = _FIRST_PAUSE
            elif self.having(IN_PROGRESS):
                time.sleep(pause)
                pause = min(pause * 1.5, _LONGEST_PAUSE)
                self._collect()

    def close(self) -> None:
        """Cancel what has not finished, and delete what is not to be kept."""
        for run in self.having(WAITING):
            run.end(CANCELLED, 'Not started.')
        # One refusal must not leave the other servers' runs behind.
        for run in self.runs:
            with contextlib.suppress(api.Refused):
                if run.status == IN_PROGRESS:
                    self._update(run, self._heat.cancel)
            with contextlib.suppress(api.Refused):
                self._discard(run)

    def left_behind(self) -> list[str]:
        return [run.deployment_id for run in self.runs if run.deployment_id
                and (run.status == IN_PROGRESS or not self._keep)]

    def _next_to_start(self) -> Run | None:
        allowed = self._limits.errors
        if allowed is not None and len(self.having(FAILED)) > allowed:
            for run in self.having(WAITING):
                run.end(CANCELLED, f'Not started: more than {allowed} failed.')
        if len(self.having(IN_PROGRESS)) >= self._limits.parallel:
            return None
        return next(iter(self.having(WAITING)), None)

    def _start(self, run: Run, request: api.Json) -> None:
        try:
            run.follow(self._heat.create_deployment(
                {**request, 'server_id': run.server_id}))
        except api.Refused as error:
            run.end(SKIPPED if error.kind == 'ServerHeld' else FAILED,
                    str(error))
        except api.Unavailable as error:
            run.end(FAILED, str(error))
            self._adopt(run)
        if (run.status == IN_PROGRESS
                and run.diagnosis.get('code') == 'NO_ROUTE'):
            reason = run.diagnosis['message']
            self._update(run, self._heat.cancel)
            if run.status == CANCELLED:
                run.end(FAILED, reason)

    def _adopt(self, run: Run) -> None:
        """Look for a deployment that Heat made, though its answer was lost."""
        for found in self._heat.deployments(server_id=run.server_id):
            values = found['input_values']
            if (isinstance(values, dict)
                    and values.get(BATCH_INPUT) == self._id):
                run.follow(found)

    def _collect(self) -> None:
        # One request tells which have ended, however many servers there are.
        unfinished = {
            found['id'] for found in self._heat.deployments(status=IN_PROGRESS)
            if found['status'] == IN_PROGRESS}
        for run in self.having(IN_PROGRESS):
            if run.deployment_id not in unfinished:
                self._update(run, self._heat.deployment)
                # At once, so that a large fleet stays within the quota.
                with contextlib.suppress(api.Error):
                    self._discard(run)

    def _update(self, run: Run, ask: abc.Callable[[str], api.Json]) -> None:
        try:
            run.follow(ask(str(run.deployment_id)))
        except api.NotFound:
            run.deployment_id = None
            run.end(FAILED, 'Someone else deleted the deployment.')

    def _discard(self, run: Run) -> None:
        if run.deployment_id and run.status != IN_PROGRESS and not self._keep:
            self._heat.delete_deployment(run.deployment_id)
            run.deployment_id = None
