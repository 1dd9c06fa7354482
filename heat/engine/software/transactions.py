# SPDX-License-Identifier: Apache-2.0

"""One transaction on runs. Every change of a run's state is made here."""

from collections import abc
import contextlib
import datetime
import functools
from typing import Any
from typing import ParamSpec
from typing import TypeVar

from oslo_config import cfg
from oslo_db import exception as db_exception
from oslo_log import log as logging
from oslo_utils import strutils
from oslo_utils import timeutils
from sqlalchemy import orm
import tenacity

from heat.common import context
from heat.common import storable
from heat.common import timeutils as heat_timeutils
from heat.db import api as db_api
from heat.db.software import models
from heat.db.software import published as db_published
from heat.db.software import runs as db_runs
from heat.db.software import server_changes as db_changes
from heat.db.software import servers as db_servers
from heat.engine.convergence import wake_ups
from heat.engine.software import holds
from heat.engine.software import notifications
from heat.engine.software import publishing
from heat.engine.software.rules import limits
from heat.engine.software.rules import outcome
from heat.engine.software.rules import states
from heat.engine.software import secrecy

cfg.CONF.import_opt('run_output_bytes', 'heat.common.config')

LOG = logging.getLogger(__name__)

# Who made a transition, where that is not a user.
HEAT, SERVER = 'heat', 'server'

_BETWEEN_PROGRESS_EVENTS = datetime.timedelta(seconds=30)

State = states.State
Code = states.Code
_P = ParamSpec('_P')
_T = TypeVar('_T')


def transition(state: State, code: Code | None, by: str | None,
               at: datetime.datetime) -> dict[str, str | None]:
    return {'state': state, 'code': code, 'by': by,
            'at': heat_timeutils.isotime(at)}


class Change:
    def __init__(self, cnxt: context.RequestContext, session: orm.Session,
                 servers: list[db_servers.Server]) -> None:
        self.cnxt = cnxt
        self.session = session
        self.servers = servers
        self.now: datetime.datetime = timeutils.utcnow()
        self.published: dict[str, db_servers.Server] = {}
        self.moves: list[tuple[models.Run, str | None, State]] = []
        self.wakes: list[models.Run] = []

    @functools.cached_property
    def _stored(self) -> dict[str, db_published.Stored]:
        """What the servers have stored, which their locks keep as it is."""
        found: dict[str, db_published.Stored] = db_published.stored(
            self.cnxt, self.servers[0].row.project_id,
            [server.row.id for server in self.servers], holds.PROPERTY)
        return found

    def is_held(self, server: db_servers.Server | None) -> bool:
        stored = self._stored.get(server.row.id) if server else None
        return stored is not None and bool(
            stored.is_held_by_api
            or strutils.bool_from_string(stored.property_value))

    def record(self, deployment_id: str) -> db_runs.Record:
        found: db_runs.Record = db_runs.record(self.cnxt, deployment_id)
        return found

    def records(self, deployment_ids: list[str]) -> list[db_runs.Record]:
        return list(db_runs.records_by_id(self.cnxt, deployment_ids))

    def move(self, run: models.Run, state: State, code: Code | None = None,
             reason: object = None, by: str | None = HEAT) -> None:
        """Make a transition. A run that is new is added to the history."""
        states.check(run.state, state, code)
        self.moves.append((run, run.state, state))
        if run.state in states.OPEN and state in states.FINAL:
            self.wakes.append(run)
        if run.state is None:
            run.created_at, run.transitions = self.now, []
            self.session.add(run)
        if run.state is None or state is State.PUBLISHED:
            if by != run.started_by:
                run.started_by_name = (self.cnxt.username
                                       if by == self.cnxt.user_id else None)
            run.started_at, run.started_by = self.now, by
        if state in states.FINAL:
            run.ended_at, run.ended_by = self.now, by
            run.news_for = run.rollout_id
        run.state, run.code = state, code
        run.reason = storable.text(reason) if reason else None
        run.transitions = [*run.transitions,
                           transition(state, code, by, self.now)]
        self.set_deadline(run)

    def end(self, record: db_runs.Record, state: State, code: Code,
            reason: object, by: str | None = HEAT,
            outputs: dict[str, object] | None = None,
            masked: dict[str, object] | None = None) -> None:
        """End a deployment's latest run, and say so in its row."""
        run, row = record.latest, record.deployment
        assert run and row
        self.move(run, state, code, reason, by)
        if isinstance(outputs, dict):
            self.keep_output(run, masked or self.masked(run, row, outputs))
        self.session.flush()  # every writer locks the run before the row
        row.status, row.updated_at = states.status_of(state), self.now
        if reason:
            row.status_reason = run.reason
        if outputs is not None:
            row.output_values = outputs
        if publishing.is_withdrawn(run):
            self.publish()

    def take_note(self, record: db_runs.Record, note: outcome.Note, by: str,
                  at: datetime.datetime | None) -> None:
        """Keep a progress note, in place of the last."""
        run = record.latest
        assert run
        if at and (at, note.text or run.progress) == (run.progress_at,
                                                      run.progress):
            return  # Swift shows the same one until the next is written
        run.progress = note.text or run.progress
        run.progress_at, run.times_served = at or self.now, 0
        run.refusal = None
        if note.output_so_far:
            self.keep_output(run, note.output_so_far)
        if run.state == State.PUBLISHED and by == SERVER:
            run.served_at = self.now  # on Swift and Zaqar, the first sign
            self.move(run, State.SERVED, by=by)
        self.set_deadline(run)
        last = run.progress_event_at
        if note.text and not (last
                              and self.now - last < _BETWEEN_PROGRESS_EVENTS):
            run.progress_event_at = self.now
            self.wakes.append(run)  # its resource adds the event

    def publish(self, may_grow: bool = True,
                servers: list[db_servers.Server] | None = None) -> None:
        """Rewrite the lists of these servers, or of all that are locked."""
        servers = self.servers if servers is None else servers
        if not servers:
            return
        self.session.flush()
        servers = [each for each in servers if each.row.id in self._stored]
        publishing.write(self.cnxt, servers, self._stored, may_grow)
        self.published.update((each.row.id, each) for each in servers)

    @staticmethod
    def set_deadline(run: models.Run) -> None:
        run.deadline = min(limits.deadlines(run).values(), default=None)

    def masked(self, run: models.Run, row: db_runs.Deployment | None,
               outputs: dict[str, Any]) -> dict[str, Any]:
        return secrecy.masked(secrecy.without_hook_log(outputs),
                              secrecy.masker(self.cnxt, run, row))

    @staticmethod
    def keep_output(run: models.Run, masked: dict[str, Any]) -> None:
        """Mask outputs first, since the cut could leave half of a secret."""
        kept, cut = outcome.tails(masked, cfg.CONF.run_output_bytes)
        run.output = {'values': kept, 'cut': cut}
        if cut and run.rollout_id:
            run.whole_output = masked
        run.exit_code = outcome.exit_code(masked)

    def order_stops(self) -> None:
        """Also stop an earlier run's script, which nothing else could."""
        codes = {run.deployment_id: run.code for run, old, new in self.moves
                 if states.stops_script(old, new, run.code)}
        for run in db_runs.being_run_of(self.cnxt, codes) if codes else ():
            # A stack deletes a deployment to go on without a held server.
            if codes[run.deployment_id] == Code.DEPLOYMENT_DELETED and (
                    holds.held_by(self.cnxt, [run.server_id], run.project_id)):
                continue
            run.script_state = states.Script.STOPPING
            db_changes.add(self.cnxt, [
                db_changes.source(server.row) for server in db_servers.get_all(
                    self.cnxt, run.project_id, [run.server_id])])

    def to_wake(self) -> set[tuple[str, str]]:
        return {(run.stack_id, run.resource_name) for run in self.wakes
                if run.stack_id and run.resource_name}

    def announce(self) -> None:
        """Do what must wait until the change is committed."""
        for run, old, new in self.moves:
            LOG.info('Run %(run)s on server %(server)r: %(old)s -> %(new)s '
                     '(%(code)s)',
                     {'run': run.id, 'server': run.server_id, 'new': new,
                      'old': old or 'new', 'code': run.code or run.action})
            if new in states.FINAL and run.config_id:
                notifications.run_ended(run)
        for stack_id in {stack_id for stack_id, _name in self.to_wake()}:
            wake_ups.send(self.cnxt, stack_id)


@contextlib.contextmanager
def begin(cnxt: context.RequestContext, *servers: db_servers.Server | None,
          pushes: bool = True) -> abc.Iterator[Change]:
    """Begin a change. One that may alter a server's list must name it.

    The servers are of one project. Unless the change `pushes`, the supervisor
    sends their lists to Swift or Zaqar.
    """
    known = list(filter(None, servers))
    with db_api.context_manager.writer.using(cnxt) as session:
        if known:
            # Before any read, or MySQL would go on reading what came before.
            db_servers.lock(cnxt, *(server.row for server in known))
        change = Change(cnxt, session, known)
        yield change
        change.order_stops()
        wake_ups.note(cnxt, change.to_wake())
    change.announce()
    for server in change.published.values():
        if server.is_pushed and pushes:
            publishing.push(cnxt, server.row)
        elif server.is_pushed:
            db_servers.update(cnxt, server.row, {'push_at': change.now})


def retried(operation: abc.Callable[_P, _T]) -> abc.Callable[_P, _T]:
    """Start an operation again if a rival wrote one of its runs first."""
    again: abc.Callable[_P, _T] = db_api.retry_on_db_error(tenacity.retry(
        retry=_has_lost_race, reraise=True,
        wait=tenacity.wait_random(max=0.05),
        stop=tenacity.stop_after_attempt(20))(operation))
    return functools.wraps(operation)(again)


def _has_lost_race(attempt: tenacity.RetryCallState) -> bool:
    assert attempt.outcome
    return isinstance(attempt.outcome.exception(), (
        orm.exc.StaleDataError, db_exception.DBDuplicateEntry)
    ) and not db_api.in_transaction(attempt.args[0])


def server_of(cnxt: context.RequestContext,
              deployment_id: str) -> db_servers.Server | None:
    run = db_runs.record(cnxt, deployment_id).latest
    return db_servers.get(cnxt, run.project_id, run.server_id) if run else None
