# SPDX-License-Identifier: Apache-2.0

"""Taking a signal for a run: it is stored, or the sender is told why not."""

from typing import Any

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.db import run_notes
from heat.engine.deployments import examiner
from heat.engine.deployments import runs
from heat.rpc import namespaces


def receive(run: runs.Run, reading: signal_body.Reading) -> str | None:
    """Store a signal. Return its summary, or None if it is a repeat."""
    examiner.Examiner.of(run).expire(run)
    if run.waiting and 'problem' in reading:
        run_notes.add(run.cnxt, run.deployment.config_id, run.deployment.id,
                      refusal=reading['problem'])
    details = signal_body.details(reading)
    if summary := run.finish(details):
        return summary

    sent = run.judge(details)
    now = runs.Run.load(run.cnxt, run.deployment.id).deployment
    if now.config_id != run.deployment.config_id:
        raise exception.SignalRefused(
            reason=_('a later run has replaced this one'))
    if ((now.status, now.status_reason, now.output_values)
            != (sent.status, sent.status_reason, sent.output_values)):
        reason = str(_('the run had already ended as %s') % now.status)
        if runs.is_cancellation(now.status, now.status_reason):
            run_notes.add(run.cnxt, now.config_id, now.id, refusal=reason)
        raise exception.SignalRefused(reason=reason)
    return None


class Endpoint:
    target = namespaces.target('deployments')

    @context.request_context
    def signal(self, cnxt: Any, deployment_id: str,
               reading: signal_body.Reading) -> None:
        receive(runs.Run.load(cnxt, deployment_id), reading)
