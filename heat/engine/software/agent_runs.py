# SPDX-License-Identifier: Apache-2.0

"""A run on Heat's own agent: its claim, its output so far, and its end.

The agent repeats a request until it is answered, so each is safe to repeat.
"""

import contextlib
from typing import Any

from heat.common import context
from heat.common import exception
from heat.common import excerpts
from heat.db.software import models
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.software import publishing
from heat.engine.software.rules import limits
from heat.engine.software.rules import outcome
from heat.engine.software.rules import states
from heat.engine.software import signals
from heat.engine.software import timeouts
from heat.engine.software import transactions

Context = context.RequestContext
Json = dict[str, Any]
Script, State, Code = states.Script, states.State, states.Code


class _TakesNoSignal(Exception):
    pass


def _find(cnxt: Context, server: models.Server,
          run_id: str) -> models.Run | None:
    # MySQL also matches an ID that was given in another case.
    return next((run for run in db_runs.by_id(cnxt, [run_id])
                 if (run.project_id, run.server_id.lower().rstrip())
                 == (server.project_id, server.id.lower())), None)


def _is_awaited(run: models.Run) -> bool:
    """Tell whether Heat has yet to hear how a run ended on its server."""
    if run.script_state:
        return run.script_state in states.BEING_RUN
    return run.state in states.OPEN or (run.code == Code.NO_SIGNAL
                                        and not run.served_at)


@transactions.retried
def claim(cnxt: Context, server: models.Server, run_id: str, name: str,
          takes_over: bool) -> Json:
    """Give a run's config to the first claim, and to no other.

    An agent that `takes_over` knows which runs the stock agents never began.
    """
    with transactions.begin(cnxt, db_servers.of_row(cnxt, server)) as change:
        if not (run := _find(cnxt, server, run_id)):
            return {'config': None, 'is_awaited': False}
        found = change.record(run.deployment_id)
        if run.is_latest and not limits.would_be_deferred(run):
            timeouts.time_out_in(change, found)
        is_free = (run.claim == name if run.claim
                   else takes_over or not run.served_at)
        is_wanted = run.is_latest and run.script_state != Script.STOPPING
        if not (is_free and is_wanted and _is_awaited(run)
                and found.deployment):
            return {'config': None, 'is_awaited': _is_awaited(run)}
        run.claim, run.script_state = name, Script.RUNNING
        run.served_at = run.served_at or change.now
        if run.state == State.PUBLISHED:
            change.move(run, State.SERVED, by=transactions.SERVER)
        return {'config': publishing.entry(found.deployment.config),
                'is_awaited': True}


@transactions.retried
def take_output(cnxt: Context, server: models.Server, run_id: str,
                outputs: Json) -> None:
    with transactions.begin(cnxt) as change:
        run = _find(cnxt, server, run_id)
        if run and run.script_state in states.BEING_RUN:
            _keep(change, run, outputs)


def _keep(change: transactions.Change, run: models.Run, outputs: Json) -> None:
    # Only its own config tells which of its values are secret.
    row = run.is_latest and change.record(run.deployment_id).deployment
    has_result = run.state in states.RESULTS and run.code != Code.NO_SIGNAL
    if row and outputs and not (has_result or run.erased_at):
        change.keep_output(run, change.masked(run, row, outputs))


def take_result(cnxt: Context, server: models.Server, run_id: str,
                outputs: Json, interruption: str | None) -> None:
    """Store how a script ended. One with an `interruption` has no verdict."""
    def admit(found: db_runs.Record) -> None:
        run = found.latest
        if not (run and run.id == run_id and _is_awaited(run)
                and signals.takes_signal(found)):
            raise _TakesNoSignal()
        run.script_state = Script.ENDED

    if not (run := _find(cnxt, server, run_id)):
        return
    if not interruption:
        with contextlib.suppress(_TakesNoSignal):
            with contextlib.suppress(exception.SignalRefused):
                signals.signal(cnxt, run.deployment_id, {'details': outputs},
                               transactions.SERVER, admit)
            return
    _end_without_signal(cnxt, server, run_id, outputs, interruption)


@transactions.retried
def _end_without_signal(cnxt: Context, server: models.Server, run_id: str,
                        outputs: Json, interruption: str | None) -> None:
    with transactions.begin(cnxt, db_servers.of_row(cnxt, server)) as change:
        run = _find(cnxt, server, run_id)
        if not (run and _is_awaited(run)):
            return
        is_stopped = interruption and run.script_state == Script.STOPPING
        run.script_state = Script.STOPPED if is_stopped else Script.ENDED
        _keep(change, run, outputs)
        if run.exit_code is None:
            run.exit_code = outcome.exit_code(outputs)
        if run.state not in states.OPEN:
            run.news_for = run.rollout_id  # its place is free
        elif interruption:
            change.end(change.record(run.deployment_id), State.LOST,
                       Code.INTERRUPTED,
                       f'Deployment lost: {excerpts.line(interruption)}. It '
                       f'is not started again.', transactions.SERVER)
