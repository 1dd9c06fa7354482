# SPDX-License-Identifier: Apache-2.0

"""Carrying rollouts out, a step at a time.

A step keeps nothing in memory, so any engine can take the next one. Two that
overlap do no harm, since only one of them can take a run from the queue.
"""

import collections
import dataclasses
import datetime
import functools
import itertools
import random
import time
from typing import Any

from oslo_config import cfg
from oslo_log import log as logging
from oslo_utils import timeutils
import sqlalchemy

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import outages
from heat.db.software import models
from heat.db.software import rollouts as db_rollouts
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.convergence import pace
from heat.engine.convergence import supervisor
from heat.engine.software import explain
from heat.engine.software import holds
from heat.engine.software import notifications
from heat.engine.software import queued_runs
from heat.engine.software import quotas
from heat.engine.software import reachability
from heat.engine.software.rules import batches
from heat.engine.software.rules import derive
from heat.engine.software.rules import diagnosis
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import standalone

cfg.CONF.import_opt('run_history_days', 'heat.common.config')

LOG = logging.getLogger(__name__)

Context = context.RequestContext
State = states.State
Code = states.Code
Queued = sqlalchemy.Row[Any]

# The most runs that one step starts, cancels or retires.
_BATCH = 50
# How long one project's rollouts may keep a thread from other projects'.
_TURN_SECONDS = 2
_TRY_AGAIN = datetime.timedelta(seconds=5)
WHOLE_OUTPUTS_KEPT = datetime.timedelta(hours=1)
_LONGEST_OVERRUN = datetime.timedelta(hours=1)
_NEXT_TURN = datetime.timedelta(seconds=0.5)

IN_PROGRESS, COMPLETE, FAILED, CANCELLED = states.ROLLOUT_STATUSES
FAILURES = states.FINAL - {State.SUCCEEDED, State.SKIPPED}
# The codes of a rollout that do not stop it.
_PAUSES = WAITING_FOR_QUOTA, WAITING_FOR_SCRIPTS = ('WAITING_FOR_QUOTA',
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


def jobs() -> list[supervisor.Job]:
    return [supervisor.Job(Rollouts(), only_if=db_rollouts.ANY_DUE),
            supervisor.Job(prune, 3600)]


class Rollouts:
    """The supervisor's job to carry rollouts on, each project's apart."""

    def __init__(self) -> None:
        self._projects = supervisor.Lanes()

    def __call__(self, cnxt: Context) -> None:
        due = db_rollouts.due(cnxt, timeutils.utcnow())
        # The first to start may use up what the pace allows.
        for project_id in random.sample(list(due), len(due)):
            self._projects.start(project_id,
                                 functools.partial(_carry_on, due[project_id]))


def _carry_on(rollout_ids: list[str], cnxt: Context) -> None:
    until = time.monotonic() + _TURN_SECONDS
    # There may not be time for them all.
    line = collections.deque(random.sample(rollout_ids, len(rollout_ids)))
    while line and time.monotonic() < until:
        rollout_id = line.popleft()
        with outages.passed_over('rollout %s', rollout_id):
            if step(cnxt, rollout_id):
                line.append(rollout_id)


def prune(cnxt: Context) -> None:
    for rollout in db_rollouts.ended_before(cnxt, _history_start(), 10000):
        with outages.passed_over('rollout %s', rollout.id):
            delete(rollout)


def _history_start() -> datetime.datetime:
    now: datetime.datetime = timeutils.utcnow()
    return now - datetime.timedelta(days=cfg.CONF.run_history_days)


def step(cnxt: Context, rollout_id: str) -> bool:
    """Do a batch of a rollout's work, and tell whether there is more now."""
    now = timeutils.utcnow()
    rollout = db_rollouts.get(cnxt, rollout_id)
    if rollout is None:  # a late result has come for a run that was kept
        db_rollouts.mark_noticed(
            cnxt, db_rollouts.newly_ended(cnxt, rollout_id, _BATCH))
        return False
    if rollout.ended_at:
        return _Step(rollout).tidy_up(now)
    # Should this engine die in the step, another takes it again.
    if not db_rollouts.update(cnxt, rollout.id, {'due_at': now + _TRY_AGAIN},
                              version=rollout.version):
        return True
    changes = _Step(rollout).take()
    is_stored = db_rollouts.update(cnxt, rollout.id, changes,
                                   version=rollout.version + 1)
    if is_stored and 'ended_at' in changes:
        notifications.rollout_ended(rollout, changes)
    return not is_stored or bool(
        changes['due_at'] and changes['due_at'] <= timeutils.utcnow())


def delete(rollout: models.Rollout) -> None:
    _Step(rollout).delete()


class _Step:
    def __init__(self, rollout: models.Rollout) -> None:
        self._rollout = rollout
        self._settings = rollout.settings
        self._cnxt = Context(
            project_id=rollout.project_id, user_id=rollout.started_by,
            username=self._settings.get('started_by_name'),
            is_admin=self._settings['has_no_quota'], overwrite=False)

    def take(self) -> dict[str, Any]:
        """Return the changes to make to the rollout's row."""
        cnxt, rollout = self._cnxt, self._rollout
        has_more = self._retire()
        # Read before the counts, so that an overlapping step, which makes them
        # out of date, has started these very runs.
        waiting = db_rollouts.in_order(cnxt, rollout.id, [State.QUEUED],
                                       _BATCH)
        counts = db_rollouts.counts(cnxt, rollout.id)
        queued, policy = counts[State.QUEUED], self._policy()
        overruns, unfetched = [], 0
        if failed := _sum(counts, FAILURES):
            overruns = [run.ended_at for run in db_rollouts.overruns(
                cnxt, rollout_id=rollout.id)]
            # A run that was never fetched says nothing about the script.
            unfetched = db_rollouts.count_unfetched(cnxt, rollout.id)
        progress = batches.Progress(
            counts.total(), running=_sum(counts, states.OPEN),
            started=(counts.total() - queued - counts[State.SKIPPED]
                     - unfetched),
            overruns=len(overruns), errors=failed - unfetched)
        is_blocked = bool(overruns and queued
                          and not (progress.running or policy.room(progress)))
        code: str | None = (
            Code(rollout.code) if rollout.code not in (None, *_PAUSES)
            else policy.reason_to_stop(progress))
        if is_blocked and max(overruns) < (timeutils.utcnow()
                                           - _LONGEST_OVERRUN):
            code = code or Code.SCRIPTS_STILL_RUNNING
        if not (queued or progress.running
                or db_rollouts.newly_ended(cnxt, rollout.id, 1)):
            now = timeutils.utcnow()
            return {**self._outcome(code, counts), 'code': code,
                    'ended_at': now, 'due_at': now + WHOLE_OUTPUTS_KEPT}

        # Nothing tells of a server that has polled, and so freed its place.
        pause = _TRY_AGAIN if overruns else None
        if code:
            has_more |= self._stop(Code(code), queued)
        elif is_blocked:
            code = WAITING_FOR_SCRIPTS
        elif next_up := waiting[:policy.room(progress)]:
            if policy.needs_canaries(progress):
                next_up = self._first_present(len(next_up)) or next_up
            allowed = next_up[:pace.take(cnxt, len(next_up))]
            if allowed and not self._start(allowed):
                code, pause = WAITING_FOR_QUOTA, _TRY_AGAIN
            elif len(allowed) < len(next_up):
                pause = _NEXT_TURN
            else:
                has_more = True
        now = timeutils.utcnow()
        return {'code': code,
                'due_at': now if has_more else pause and now + pause}

    def _policy(self) -> batches.Policy:
        canary, parallel, errors = (
            None if self._settings[name] is None
            else batches.Amount.parse(self._settings[name], name)
            for name in ('canary', 'max_parallel', 'max_errors'))
        return batches.Policy(canary or batches.NOBODY,
                              parallel or batches.EVERYONE, max_errors=errors)

    def _first_present(self, count: int) -> list[Queued]:
        """Choose queued runs whose servers are likely to fetch them."""
        rollout = self._rollout
        waiting = db_rollouts.in_order(self._cnxt, rollout.id, [State.QUEUED])
        found: list[Queued] = []
        while waiting and len(found) < count:
            some, waiting = waiting[:10 * _BATCH], waiting[10 * _BATCH:]
            absent = reachability.absent(self._cnxt, rollout.project_id,
                                         [run.server_id for run in some])
            found += [run for run in some if run.server_id not in absent]
        return found[:count]

    def _retire(self, all_of_them: bool = False) -> bool:
        """Delete ended runs' deployments. Tell whether there may be more.

        One whose script may still be running stays, to take its late result.
        """
        cnxt, rollout_id = self._cnxt, self._rollout.id
        ended = db_rollouts.newly_ended(cnxt, rollout_id, _BATCH)
        over = [] if self._settings['keep'] else [
            *(run for run in ended if run.state not in states.UNANSWERED),
            *db_rollouts.with_deployments(cnxt, rollout_id, _BATCH,
                                          only_abandoned=not all_of_them)]
        if over:
            runs.retire(cnxt, over)
        if ended:
            db_rollouts.mark_noticed(cnxt, ended)
        return max(len(ended), len(over)) >= _BATCH

    def tidy_up(self, now: datetime.datetime) -> bool:
        """See to a rollout that has ended, and tell whether there is more."""
        cnxt, rollout = self._cnxt, self._rollout
        is_due = rollout.due_at is None or rollout.due_at <= now
        if db_rollouts.newly_ended(cnxt, rollout.id, 1):  # a late result
            db_rollouts.update(cnxt, rollout.id, self._outcome(
                rollout.code, db_rollouts.counts(cnxt, rollout.id)))
        if is_due and (rollout.ended_at or now) < _history_start():
            self.delete()
        elif self._retire():
            return True
        elif is_due:
            db_rollouts.drop_whole_outputs(cnxt, rollout.id)
            overruns = db_rollouts.overruns(cnxt, rollout_id=rollout.id)
            db_rollouts.update(cnxt, rollout.id, {
                'due_at': now + WHOLE_OUTPUTS_KEPT if overruns else None})
        return False

    def delete(self) -> None:
        while self._retire(all_of_them=True):
            pass
        db_rollouts.drop_whole_outputs(self._cnxt, self._rollout.id)
        # Its runs are pruned later, like any others.
        db_rollouts.delete(self._cnxt, self._rollout.id)

    def _outcome(self, code: str | None,
                 counts: collections.Counter[str]) -> dict[str, Any]:
        has_failed = (code or _sum(counts, FAILURES)
                      or not counts[State.SUCCEEDED])
        status = (CANCELLED if code == Code.ROLLOUT_CANCELLED else
                  FAILED if has_failed else COMPLETE)
        LOG.info('Rollout %(id)s is %(status)s',
                 {'id': self._rollout.id, 'status': status})
        can_retry = counts[State.SUCCEEDED] < counts.total()
        return {'status': status, 'counts': counts,
                **({} if can_retry else {'work': None})}

    def _stop(self, code: Code, queued: int) -> bool:
        """End what will not run, and tell whether there was any."""
        cnxt, rollout = self._cnxt, self._rollout
        by = rollout.cancelled_by or 'heat'
        if queued:
            # From here on, the runs cancelled would pass for failures.
            db_rollouts.update(cnxt, rollout.id, {'code': code},
                               cancelled_by=None)
            queued_runs.end(cnxt, rollout, State.CANCELLED, code,
                            f'Not started. {REASONS[code]}', by=by)
        running = (db_rollouts.in_order(cnxt, rollout.id, states.OPEN, _BATCH)
                   if code is Code.ROLLOUT_CANCELLED else [])
        for run in running:
            runs.cancel(cnxt, run.deployment_id, code, runs.CANCELLED,
                        by, pushes=False)
        return bool(queued or running)

    def _start(self, batch: list[Queued]) -> bool:
        """Start runs until one fails. Tell whether the quotas let any."""
        cnxt = self._cnxt
        if self._settings['skip_silent'] and self._skip_silent(batch):
            return True
        fitting = batch[:quotas.room_for_runs(cnxt, len(batch))]
        if not fitting and self._settings['keep']:
            # No run that ends will make room.
            self._end([batch[0].id], State.FAILED, Code.REFUSED, _(
                "The project's quota of software configs or deployments is "
                "full."))
            return True
        if work := fitting and db_rollouts.work(cnxt, self._rollout.id):
            self._start_routed(fitting, work)
        return bool(fitting)

    def _skip_silent(self, batch: list[Queued]) -> bool:
        absent = reachability.absent(self._cnxt, self._rollout.project_id,
                                     [run.server_id for run in batch])
        silent = [run.id for run in batch if run.server_id in absent]
        if silent:
            self._end(silent, State.SKIPPED, Code.SILENT,
                      _('The server is not polling.'))
        return bool(silent)

    def _start_routed(self, batch: list[Queued], work: dict[str, Any]) -> None:
        """Start runs up to one with no route, which fails once it is first."""
        servers = {server.row.id: server for server in db_servers.get_all(
            self._cnxt, self._rollout.project_id,
            [run.server_id for run in batch])}
        if routed := list(itertools.takewhile(
                lambda run: explain.route(servers.get(run.server_id))
                is not diagnosis.Route.NONE, batch)):
            self._publish(routed, work)
        else:
            cause = diagnosis.diagnose(diagnosis.Facts(
                batch[0].server_id, None, diagnosis.Route.NONE,
                self._rollout.created_at))['message']
            self._end([batch[0].id], State.FAILED, Code.NO_ROUTE, cause)

    def _publish(self, batch: list[Queued], work: dict[str, Any]) -> bool:
        """Publish or skip runs until one is refused. Tell whether none was."""
        try:
            starts = []
            for run in batch:
                target = runs.Target(self._rollout.project_id,
                                     run.deployment_id, run.server_id)
                starts.append(runs.Start(
                    target, prepare(target, self._settings, work), run.id))
            held = runs.start_all(self._cnxt, starts, pushes=False)
        except Exception as error:
            if outages.caused(error):
                raise
            if half := len(batch) // 2:
                return (self._publish(batch[:half], work)
                        and self._publish(batch[half:], work))
            self._end([batch[0].id], State.FAILED, Code.REFUSED,
                      _refusal(error))
            return False
        for each in held:
            self._end([str(each.queued_id)], State.SKIPPED, Code.HELD,
                      holds.refusal(each.target.server_id))
        return True

    def _end(self, run_ids: list[str], state: State, code: Code,
             reason: object) -> None:
        queued_runs.end(self._cnxt, self._rollout, state, code, reason,
                        run_ids)


def _sum(counts: collections.Counter[str], among: frozenset[State]) -> int:
    return sum(counts[state] for state in among)


def _refusal(error: Exception) -> object:
    if isinstance(error, exception.HeatException):
        return error
    LOG.error('A run could not be started', exc_info=error)
    return _('Heat could not start this run, and has logged why.')


def prepare(target: runs.Target, settings: dict[str, Any],
            work: dict[str, Any]) -> runs.Request:
    own = work.get('server_input_values', {})
    values = {**work['input_values'], **own.get(target.server_id, {})}
    # A secret that only other servers are given is no mistake.
    secret = [name for name in work.get('secret_inputs', ())
              if name in values or not any(name in each
                                           for each in own.values())]
    return dataclasses.replace(standalone.prepare(
        derive.Config(**work['source']), target, db_runs.Record(),
        {**settings, 'input_values': values, 'secret_inputs': secret},
        work['signal_base']
    ), keeps_values=bool(settings.get('keep_input_values')))
