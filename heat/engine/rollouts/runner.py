# SPDX-License-Identifier: Apache-2.0

"""Carrying rollouts out, a step at a time.

A step keeps nothing in memory, so any engine can take the next one. Two that
overlap do no harm, since only one of them can take a run from the queue.
"""

import collections
import datetime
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
from heat.db.deployments import models
from heat.db.deployments import rollouts as db_rollouts
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import derive
from heat.engine.deployments import diagnosis
from heat.engine.deployments import explain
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
# How long rollouts may keep the supervisor from its other duties.
_TURN_SECONDS = 2
_TRY_AGAIN = datetime.timedelta(seconds=5)
WHOLE_OUTPUTS_KEPT = datetime.timedelta(hours=1)
_NEXT_TURN = datetime.timedelta(seconds=0.5)

# Only the supervisor starts runs, so one process's throttle is the cloud's.
_throttle = throttle.Throttle()


def carry_on(cnxt: Context) -> None:
    """Take steps in turn, for the rollouts that have something to do."""
    until = time.monotonic() + _TURN_SECONDS
    due = db_rollouts.due(cnxt, timeutils.utcnow(), _history_start())
    random.shuffle(due)  # there may not be time for them all
    line = collections.deque(due)
    while line and time.monotonic() < until:
        rollout_id = line.popleft()
        try:
            if step(cnxt, rollout_id):
                line.append(rollout_id)
        except Exception:
            LOG.exception('Rollout %s will be tried again', rollout_id)


def _history_start() -> datetime.datetime:
    now: datetime.datetime = timeutils.utcnow()
    return now - datetime.timedelta(days=cfg.CONF.run_history_days)


def step(cnxt: Context, rollout_id: str) -> bool:
    """Do a batch of a rollout's work, and tell whether there is more now."""
    now = timeutils.utcnow()
    rollout = db_rollouts.get(cnxt, rollout_id)
    if rollout is None:
        return False
    if rollout.ended_at:
        if rollout.due_at and rollout.due_at <= now:
            db_rollouts.drop_whole_outputs(cnxt, rollout.id)
            db_rollouts.update(cnxt, rollout.id, {'due_at': None})
        elif not rollout.due_at and rollout.ended_at < _history_start():
            db_rollouts.delete(cnxt, rollout.id)  # its runs are pruned later
        return False
    # Should this engine die in the step, another takes it again.
    if not db_rollouts.update(cnxt, rollout.id, {'due_at': now + _TRY_AGAIN},
                              version=rollout.version):
        return True
    changes = _Step(rollout).take()
    is_stored = db_rollouts.update(cnxt, rollout.id, changes,
                                   version=rollout.version + 1)
    return not is_stored or bool(
        changes['due_at'] and changes['due_at'] <= timeutils.utcnow())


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
        has_more = self._retire() == _BATCH
        # Read before the counts, so that an overlapping step, which makes them
        # out of date, has started these very runs.
        waiting = db_rollouts.in_order(cnxt, rollout.id, [State.QUEUED],
                                       _BATCH)
        counts = db_rollouts.counts(cnxt, rollout.id)
        standing = standings.Standing(self._settings, counts)
        code: str | None = (
            Code(rollout.code)
            if rollout.code not in (None, standings.WAITING_FOR_QUOTA)
            else standing.reason_to_stop())
        if not (standing.queued or standing.running
                or db_rollouts.news(cnxt, rollout.id, 1)):
            return self._ending(code, standing, counts)
        pause = None
        if code:
            has_more |= self._stop(Code(code), standing)
        elif next_up := waiting[:standing.room()]:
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

    def _retire(self) -> int:
        ended = db_rollouts.news(self._cnxt, self._rollout.id, _BATCH)
        if ended and not self._settings['keep']:
            service.retire(self._cnxt, ended)
        if ended:
            db_rollouts.clear_news(self._cnxt, ended)
        return len(ended)

    def _ending(self, code: str | None, standing: standings.Standing,
                counts: collections.Counter[str]) -> dict[str, Any]:
        now = timeutils.utcnow()
        status = (standings.CANCELLED if code == Code.ROLLOUT_CANCELLED else
                  standings.FAILED if standing.failed else standings.COMPLETE)
        LOG.info('Rollout %(id)s is %(status)s',
                 {'id': self._rollout.id, 'status': status})
        can_retry = counts[State.SUCCEEDED] < standing.total
        return {'status': status, 'code': code, 'counts': counts,
                'ended_at': now, 'due_at': now + WHOLE_OUTPUTS_KEPT,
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
        found = reachability.judge_all(self._cnxt, self._rollout.project_id,
                                       [run.server_id for run in runs])
        silent = [run.id for run in runs
                  if found.get(run.server_id) in ('SILENT', 'NEVER_POLLED')]
        if silent:
            self._end(silent, State.SKIPPED, Code.SILENT,
                      _('The server is not polling.'))
        return bool(silent)

    def _start_routed(self, runs: list[Queued], work: dict[str, Any]) -> None:
        """Start runs up to one with no route, which fails once it is first."""
        project_id = self._rollout.project_id
        servers = {server.row.id: server for server in db_servers.get_all(
            self._cnxt, project_id, [run.server_id for run in runs])}
        batch = []
        for run in itertools.takewhile(
                lambda run: explain.route(servers.get(run.server_id))
                is not diagnosis.Route.NONE, runs):
            target = service.Target(project_id, run.deployment_id,
                                    run.server_id)
            batch.append(service.Queued(run.id, target, servers[run.server_id],
                                        prepare(target, self._settings, work)))
        if batch:
            _throttle.spend(len(batch))
            self._publish(batch)
        else:
            cause = diagnosis.diagnose(diagnosis.Facts(
                runs[0].server_id, None, diagnosis.Route.NONE,
                self._rollout.created_at))['message']
            self._end([runs[0].id], State.FAILED, Code.NO_ROUTE, cause)

    def _publish(self, batch: list[service.Queued]) -> bool:
        """Publish or skip runs until one is refused. Tell whether none was."""
        try:
            held = service.start_queued(self._cnxt, batch)
        except (exception.Invalid, exception.ServerListTooLarge) as refusal:
            if half := len(batch) // 2:
                return (self._publish(batch[:half])
                        and self._publish(batch[half:]))
            self._end([batch[0].run_id], State.FAILED, Code.REFUSED, refusal)
            return False
        for each in held:
            self._end([each.run_id], State.SKIPPED, Code.HELD,
                      holds.refusal(each.target.server_id))
        return True

    def _end(self, run_ids: list[str], state: State, code: Code,
             reason: object) -> None:
        queued.end(self._cnxt, self._rollout, state, code, reason, run_ids)


def prepare(target: service.Target, settings: dict[str, Any],
            work: dict[str, Any]) -> service.Request:
    return standalone.prepare(
        derive.Config(**work['source']), target, db_runs.Record(),
        {**settings, 'input_values': work['input_values']},
        work['signal_base'])
