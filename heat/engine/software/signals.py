# SPDX-License-Identifier: Apache-2.0

"""Taking a signal: it is stored, or the sender is told why not."""

from collections import abc
import contextlib
import datetime

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.common import storable
from heat.db.software import runs as db_runs
from heat.engine.software.rules import outcome
from heat.engine.software.rules import states
from heat.engine.software import secrecy
from heat.engine.software import transactions

Code = states.Code
Context = context.RequestContext


def signal(cnxt: Context, deployment_id: str, reading: signal_body.Reading,
           by: str, admit: abc.Callable[[db_runs.Record], None] | None = None,
           at: datetime.datetime | None = None,
           receipt: str | None = None) -> str | None:
    """Store a signal, and return its summary if it ends the run.

    `admit` refuses a sender by raising. It sees the very run that is ended.
    """
    summary, refusal = _signal(cnxt, deployment_id, reading, by, admit, at,
                               receipt)
    signal_body.details(reading)  # raises if the body could not be read
    if refusal:
        raise exception.SignalRefused(reason=refusal)
    return summary and f'deployment {deployment_id} {summary}'


@transactions.retried
def _signal(cnxt: Context, deployment_id: str, reading: signal_body.Reading,
            by: str, admit: abc.Callable[[db_runs.Record], None] | None,
            at: datetime.datetime | None,
            receipt: str | None) -> tuple[str | None, str | None]:
    """Return a summary or a refusal. Raising would undo the note of it."""
    with transactions.begin(cnxt) as change:
        found = change.record(deployment_id)
        if admit:
            admit(found)
        run, row = found.latest, found.deployment
        if not (run and row):
            raise exception.NotFound(_('This deployment has no run to '
                                       'signal.'))
        is_taken = takes_signal(found, by)
        if 'problem' in reading:
            if is_taken:
                run.refusal = storable.text(reading['problem'])
            return None, reading['problem']
        details = secrecy.without_hook_log(reading['details'] or {})
        shown = change.masked(run, row, details)
        declared = row.config.config['outputs'] or []
        if note := outcome.note_in(shown, declared):
            if run.state not in states.OPEN:
                return None, str(_('the run has ended as %s') % run.state)
            change.take_note(found, note, by, at)
            return None, None
        # Other resources read the outputs, so only the words are masked.
        result, told = (outcome.judge(each, declared)
                        for each in (details, shown))
        if is_taken:
            code = (Code.SIGNAL if run.state in states.OPEN
                    else Code.LATE_SIGNAL)
            run.receipt = receipt if run.rollout_id else None
            change.end(found, result.state, code, told.reason, by,
                       result.output_values, told.output_values)
            row.updated_at = at or change.now
            owed = found.deferred
            if (owed and result.state is states.State.SUCCEEDED
                    and run.content and run.is_last_attempt
                    and (owed.action, owed.content) == (run.action,
                                                        run.content)):
                change.move(owed, states.State.SKIPPED, Code.NOT_NEEDED)
            return told.summary, None
        if (run.state, row.output_values) == (result.state,
                                              result.output_values):
            return None, None
        refusal = str(_('the run had already ended as %s') % row.status)
        if run.state in states.UNANSWERED:
            run.refusal = refusal
            if by == transactions.SERVER:
                change.keep_output(run, told.output_values)
        return None, refusal


def take_fetched_signal(cnxt: Context, deployment_id: str,
                        reading: signal_body.Reading,
                        at: datetime.datetime | None = None) -> None:
    """Store a signal from Swift or Zaqar, where a refusal reaches nobody."""
    with contextlib.suppress(exception.SignalRefused):
        signal(cnxt, deployment_id, reading, transactions.SERVER, at=at)


def takes_signal(found: db_runs.Record, by: str = transactions.SERVER) -> bool:
    run, row = found.latest, found.deployment
    if not (run and row):
        return False
    if run.state in states.UNANSWERED:
        # A script that Heat gave up on goes on, and its result is the truth.
        # But a status that a user has set stands.
        return bool(by == transactions.SERVER and run.code != Code.SET_BY_USER
                    or found.deferred and run.is_last_attempt)
    # A user may have given the deployment a status of their own.
    return run.state in states.OPEN and (row.status or 'IN_PROGRESS') == (
        'IN_PROGRESS')
