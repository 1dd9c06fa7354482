# SPDX-License-Identifier: Apache-2.0

"""Carrying rollouts out, a step at a time.

A step keeps nothing in memory, so any engine can take the next one. Two that
overlap do no harm, since only one of them can take a run from the queue.
"""

import collections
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
from heat.db.deployments import models
from heat.db.deployments import rollouts as db_rollouts
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import derive
from heat.engine.deployments import diagnosis
from heat.engine.deployments import explain
from heat.engine.deployments import lanes
from heat.engine.deployments import quotas
from heat.engine.deployments import service
from heat.engine.deployments import standalone
from heat.engine.deployments import states
from heat.engine.guests import holds
from heat.engine.guests import reachability
from heat.engine.rollouts import queued
from heat.engine.rollouts import standing as standings
from heat.engine.rollouts import throttle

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

# Only the supervisor starts runs, so one process's throttle is the cloud's.
_throttle = throttle.Throttle()


class Rollouts:
    """The supervisor's duty to carry rollouts on, each project's apart."""

    def __init__(self) -> None:
        self._projects = lanes.Lanes()

    def __call__(self, cnxt: Context) -> None:
        due = db_rollouts.due(cnxt, timeutils.utcnow(), _history_start())
        # The first to start may use up what the throttle allows.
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


def _history_start() -> datetime.datetime:
    now: datetime.datetime = timeutils.utcnow()
    return now - datetime.timedelta(days=cfg.CONF.run_history_days)


def step(cnxt: Context, rollout_id: str) -> bool:
    """Do a batch of a rollout's work, and tell whether there is more now."""
    now = timeutils.utcnow()
    rollout = db_rollouts.get(cnxt, rollout_id)
    if rollout is None:  # a late result has come for a run that was kept
        db_rollouts.clear_news(cnxt,
                               db_rollouts.news(cnxt, rollout_id, _BATCH))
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
        standing = standings.Standing(self._settings, counts)
        overruns = []
        if standing.failed:
            overruns = db_rollouts.overruns(cnxt, rollout.id)
            standing = standings.Standing(
                self._settings, counts,
                db_rollouts.count_unfetched(cnxt, rollout.id), len(overruns))
        is_blocked = bool(overruns and standing.queued
                          and not (standing.running or standing.room()))
        code: str | None = (
            Code(rollout.code) if rollout.code not in (None, *standings.PAUSES)
            else standing.reason_to_stop())
        if is_blocked and max(overruns) < (timeutils.utcnow()
                                           - _LONGEST_OVERRUN):
            code = code or Code.SCRIPTS_STILL_RUNNING
        if not (standing.queued or standing.running
                or db_rollouts.news(cnxt, rollout.id, 1)):
            now = timeutils.utcnow()
            return {**self._outcome(code, counts), 'code': code,
                    'ended_at': now, 'due_at': now + WHOLE_OUTPUTS_KEPT}

        # No news tells of a server that has polled, and so freed its place.
        pause = _TRY_AGAIN if overruns else None
        if code:
            has_more |= self._stop(Code(code), standing)
        elif is_blocked:
            code = standings.WAITING_FOR_SCRIPTS
        elif next_up := waiting[:standing.room()]:
            if standing.needs_canaries:
                next_up = self._first_present(len(next_up)) or next_up
            allowed = next_up[:_throttle.room()]
            if allowed and not self._start(allowed):
                code, pause = standings.WAITING_FOR_QUOTA, _TRY_AGAIN
            elif len(allowed) < len(next_up):
                pause = _NEXT_TURN
            else:
                has_more = True
        now = timeutils.utcnow()
        return {'code': code,
                'due_at': now if has_more else pause and now + pause}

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
        ended = db_rollouts.news(cnxt, rollout_id, _BATCH)
        over = [] if self._settings['keep'] else [
            *(run for run in ended if run.state not in states.UNANSWERED),
            *db_rollouts.with_deployments(cnxt, rollout_id, _BATCH,
                                          only_abandoned=not all_of_them)]
        if over:
            service.retire(cnxt, over)
        if ended:
            db_rollouts.clear_news(cnxt, ended)
        return max(len(ended), len(over)) >= _BATCH

    def tidy_up(self, now: datetime.datetime) -> bool:
        """See to a rollout that has ended, and tell whether there is more."""
        cnxt, rollout = self._cnxt, self._rollout
        is_due = rollout.due_at is None or rollout.due_at <= now
        if db_rollouts.news(cnxt, rollout.id, 1):  # a late result
            db_rollouts.update(cnxt, rollout.id, self._outcome(
                rollout.code, db_rollouts.counts(cnxt, rollout.id)))
        if is_due and (rollout.ended_at or now) < _history_start():
            self.delete()
        elif self._retire():
            return True
        elif is_due:
            db_rollouts.drop_whole_outputs(cnxt, rollout.id)
            db_rollouts.update(cnxt, rollout.id, {'due_at': (
                now + WHOLE_OUTPUTS_KEPT
                if db_rollouts.overruns(cnxt, rollout.id) else None)})
        return False

    def delete(self) -> None:
        while self._retire(all_of_them=True):
            pass
        db_rollouts.drop_whole_outputs(self._cnxt, self._rollout.id)
        # Its runs are pruned later, like any others.
        db_rollouts.delete(self._cnxt, self._rollout.id)

    def _outcome(self, code: str | None,
                 counts: collections.Counter[str]) -> dict[str, Any]:
        standing = standings.Standing(self._settings, counts)
        has_failed = code or standing.failed or not counts[State.SUCCEEDED]
        status = (standings.CANCELLED if code == Code.ROLLOUT_CANCELLED else
                  standings.FAILED if has_failed else standings.COMPLETE)
        LOG.info('Rollout %(id)s is %(status)s',
                 {'id': self._rollout.id, 'status': status})
        can_retry = counts[State.SUCCEEDED] < standing.total
        return {'status': status, 'counts': counts,
                **({} if can_retry else {'work': None})}

    def _stop(self, code: Code, standing: standings.Standing) -> bool:
        """End what will not run, and tell whether there was any."""
        cnxt, rollout = self._cnxt, self._rollout
        by = rollout.cancelled_by or 'heat'
        if standing.queued:
            # From here on, the runs cancelled would pass for failures.
            db_rollouts.update(cnxt, rollout.id, {'code': code},
                               cancelled_by=None)
            queued.end(cnxt, rollout, State.CANCELLED, code,
                       f'Not started. {standings.REASONS[code]}', by=by)
        running = (db_rollouts.in_order(cnxt, rollout.id, states.OPEN, _BATCH)
                   if code is Code.ROLLOUT_CANCELLED else [])
        for run in running:
            service.cancel(cnxt, run.deployment_id, code, service.CANCELLED,
                           by, pushes=False)
        return bool(standing.queued or running)

    def _start(self, runs: list[Queued]) -> bool:
        """Start runs until one fails. Tell whether the quotas let any."""
        cnxt = self._cnxt
        if self._settings['skip_silent'] and self._skip_silent(runs):
            return True
        fitting = runs[:quotas.room_for_runs(cnxt, len(runs))]
        if not fitting and self._settings['keep']:
            # No run that ends will make room.
            self._end([runs[0].id], State.FAILED, Code.REFUSED, _(
                "The project's quota of software configs or deployments is "
                "full."))
            return True
        if work := fitting and db_rollouts.work(cnxt, self._rollout.id):
            self._start_routed(fitting, work)
        return bool(fitting)

    def _skip_silent(self, runs: list[Queued]) -> bool:
        absent = reachability.absent(self._cnxt, self._rollout.project_id,
                                     [run.server_id for run in runs])
        silent = [run.id for run in runs if run.server_id in absent]
        if silent:
            self._end(silent, State.SKIPPED, Code.SILENT,
                      _('The server is not polling.'))
        return bool(silent)

    def _start_routed(self, runs: list[Queued], work: dict[str, Any]) -> None:
        """Start runs up to one with no route, which fails once it is first."""
        project_id = self._rollout.project_id
        servers = {server.row.id: server for server in db_servers.get_all(
            self._cnxt, project_id, [run.server_id for run in runs])}
        if routed := list(itertools.takewhile(
                lambda run: explain.route(servers.get(run.server_id))
                is not diagnosis.Route.NONE, runs)):
            _throttle.spend(len(routed))
            self._publish([(run, servers[run.server_id]) for run in routed],
                          work)
        else:
            cause = diagnosis.diagnose(diagnosis.Facts(
                runs[0].server_id, None, diagnosis.Route.NONE,
                self._rollout.created_at))['message']
            self._end([runs[0].id], State.FAILED, Code.NO_ROUTE, cause)

    def _publish(self, runs: list[tuple[Queued, db_servers.Server]],
                 work: dict[str, Any]) -> bool:
        """Publish or skip runs until one is refused. Tell whether none was."""
        try:
            batch = []
            for run, server in runs:
                target = service.Target(self._rollout.project_id,
                                        run.deployment_id, run.server_id)
                batch.append(service.Queued(
                    run.id, target, server,
                    prepare(target, self._settings, work)))
            held = service.start_queued(self._cnxt, batch)
        except Exception as error:
            if outages.caused(error):
                raise
            if half := len(runs) // 2:
                return (self._publish(runs[:half], work)
                        and self._publish(runs[half:], work))
            self._end([runs[0][0].id], State.FAILED, Code.REFUSED,
                      _refusal(error))
            return False
        for each in held:
            self._end([each.run_id], State.SKIPPED, Code.HELD,
                      holds.refusal(each.target.server_id))
        return True

    def _end(self, run_ids: list[str], state: State, code: Code,
             reason: object) -> None:
        queued.end(self._cnxt, self._rollout, state, code, reason, run_ids)


def _refusal(error: Exception) -> object:
    if isinstance(error, exception.HeatException):
        return error
    LOG.error('A run could not be started', exc_info=error)
    return _('Heat could not start this run, and has logged why.')


def prepare(target: service.Target, settings: dict[str, Any],
            work: dict[str, Any]) -> service.Request:
    return standalone.prepare(
        derive.Config(**work['source']), target, db_runs.Record(),
        {**settings, **work}, work['signal_base'])
