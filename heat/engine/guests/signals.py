# SPDX-License-Identifier: Apache-2.0

"""Who may signal a deployment, by its URL or by its resource's name."""

import hashlib
import json
import time

from oslo_config import cfg

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import change
from heat.engine.deployments import explain
from heat.engine.deployments import lookup
from heat.engine.deployments import run_urls
from heat.engine.deployments import service
from heat.engine.guests import generations
from heat.engine.resources.openstack.heat import software_deployment

_OUTDATED = _('it is from an earlier run of this deployment')
# A resource shows as in progress a moment before its deployment exists.
_PATIENCE = 5.0


class _Outdated(Exception):
    """The sender was given its URL for an earlier run."""


def receive_by_url(cnxt: context.RequestContext, deployment_id: str,
                   proof: capability.Proof,
                   reading: signal_body.Reading) -> None:
    def admit(record: db_runs.Record) -> None:
        url = run_urls.current(deployment_id, record)
        if not capability.grants(url, proof):
            raise (_Outdated() if capability.once_granted(url, proof)
                   else capability.unknown())

    cnxt.is_admin = True  # to find the rows; the proof is the authority
    receipt = hashlib.sha256(
        json.dumps([proof, reading], sort_keys=True).encode()).hexdigest()
    try:
        service.signal(cnxt, deployment_id, reading, change.SERVER, admit,
                       receipt=receipt)
    except exception.NotFound:
        # The agent sends a signal again if the answer is lost, by which time
        # a rollout may have deleted the deployment.
        if not db_runs.has_receipt(cnxt, deployment_id, receipt):
            raise
    except _Outdated:
        run = service.record(cnxt, deployment_id).latest
        row = run and run.stack_id and db_resources.of_deployment(
            cnxt, run.stack_id, deployment_id)
        loaded = generations.load(cnxt, row.id) if row else None
        if loaded and isinstance(loaded.resource,
                                 software_deployment.SoftwareDeployment):
            _report_outdated(loaded.resource)
        raise capability.unknown() from None


def receive_by_name(cnxt: context.RequestContext,
                    rsrc: software_deployment.SoftwareDeployment,
                    user_id: str | None, reading: signal_body.Reading) -> None:
    """Take a signal for a resource, whose own Keystone user is given."""
    def admit(record: db_runs.Record) -> None:
        if user_id and cnxt.user_id == user_id and run_urls.is_outdated(
                cnxt, deployment_id, record):
            raise _Outdated()

    deployment_id = lookup.deployment_id(rsrc)
    record = _await_first_run(cnxt, rsrc, deployment_id)
    if cfg.CONF.heat_stack_user_role in cnxt.roles and cnxt.user_id != user_id:
        _refuse_other_server(cnxt, rsrc.stack.id, record)
    try:
        summary = service.signal(cnxt, deployment_id, reading,
                                 explain.caller(cnxt), admit)
    except _Outdated:
        _report_outdated(rsrc)
        raise exception.SignalRefused(reason=_OUTDATED) from None
    if summary:
        rsrc.note(f'Signal: {summary}', 'SIGNAL')


def _await_first_run(cnxt: context.RequestContext,
                     rsrc: software_deployment.SoftwareDeployment,
                     deployment_id: str) -> db_runs.Record:
    starting = rsrc.state == (rsrc.CREATE, rsrc.IN_PROGRESS)
    deadline = time.monotonic() + (_PATIENCE if starting else 0)
    while not (record := service.record(cnxt, deployment_id)).deployment:
        if time.monotonic() >= deadline:
            break
        time.sleep(0.1)
    return record


def _refuse_other_server(cnxt: context.RequestContext, stack_id: str,
                         record: db_runs.Record) -> None:
    """All of a stack's users share a project, so Keystone cannot tell."""
    run, caller = record.latest, db_resources.of_user(cnxt, stack_id)
    if caller is None:
        # An earlier run's user is gone, but the API still trusts its token.
        raise exception.Forbidden()
    if not (run and caller.physical_resource_id):
        return
    theirs = service.record(cnxt, caller.physical_resource_id).latest
    servers = ([theirs.server_id] if theirs else
               [each.id for each in db_servers.of_resource(cnxt, caller.id)])
    # A user that a template made for itself is on no server that we know of.
    if servers and run.server_id not in servers:
        raise exception.Forbidden()


def _report_outdated(rsrc: software_deployment.SoftwareDeployment) -> None:
    rsrc.note(_('Signal refused: %s') % _OUTDATED, 'SIGNAL')
