# SPDX-License-Identifier: Apache-2.0

"""The engine's side of the calls that servers make."""

import hashlib
import json
import threading
import time
import typing
from typing import Any
from typing import TYPE_CHECKING

import cachetools
from oslo_config import cfg

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.db.software import resources as db_resources
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine import api
from heat.engine.convergence import downtime
from heat.engine.convergence import generations
from heat.engine.convergence import heartbeat
from heat.engine.resources.openstack.heat import software_deployment
from heat.engine.resources import server_base
from heat.engine.resources import wait_condition
from heat.engine.software import explain
from heat.engine.software import facts
from heat.engine.software import polls
from heat.engine.software import signal_urls
from heat.engine.software import signals
from heat.engine.software import transactions
from heat.engine.wait_conditions import handle_signals
from heat.objects import stack as stack_objects
from heat.rpc import api as rpc_api
from heat.rpc import software as rpc

if TYPE_CHECKING:
    from heat.engine import service

Context = context.RequestContext

_OUTDATED = _('it is from an earlier run of this deployment')
# A resource shows as in progress a moment before its deployment exists.
_PATIENCE = 5.0

# All of a description but the metadata needs the template. It is kept under
# everything that it depends on, so it cannot be out of date.
_descriptions: cachetools.LRUCache[object, dict[str, Any]] = (
    cachetools.LRUCache(20000))
_lock = threading.Lock()


class Endpoint:
    target = rpc.TARGET

    def __init__(self, engine: 'service.EngineService') -> None:
        self._engine = engine

    @context.request_context
    def note_api(self, cnxt: Context, name: str) -> None:
        downtime.note_api(cnxt, name)

    @context.request_context
    def note_late(self, cnxt: Context) -> None:
        heartbeat.note_late(cnxt)

    @context.request_context
    def fetch_poll(self, cnxt: Context, url: rpc.PollUrl) -> rpc.PollAnswer:
        return polls.fetch(cnxt, *url)

    @context.request_context
    def poll_news(self, cnxt: Context, batch: int | None,
                  polled: list[rpc.ServerKey], seconds_ago: float,
                  unverified: list[rpc.PollUrl]) -> rpc.PollNews:
        """Take the polls that reached no engine, and say what has changed."""
        news = polls.news(cnxt, batch, unverified)
        polls.record_quiet(cnxt, polled, seconds_ago)
        return news

    @context.request_context
    def signal_resource(self, cnxt: Context, stack_identity: dict[str, str],
                        resource_name: str, strict: signal_body.Reading,
                        lenient: signal_body.Reading,
                        sync_call: bool) -> object:
        """Take a body that has two readings."""
        stack = self._engine.get_stack_row(cnxt, stack_identity)
        metadata = self.store(cnxt, stack, resource_name, strict, sync_call)
        if metadata is not None:
            return metadata if sync_call else None
        details = signal_body.details(strict if _is_hook(strict) else lenient)
        return self._engine.resource_signal(cnxt, stack_identity,
                                            resource_name, details, sync_call)

    def store(self, cnxt: Context, stack: stack_objects.Stack, name: str,
              reading: signal_body.Reading,
              sync_call: bool) -> dict[str, Any] | None:
        """Return the resource's metadata, or None for any other signal."""
        if _is_hook(reading):
            return None
        row = generations.addressee(cnxt, stack, name)
        if not (row and (loaded := generations.load(cnxt, row.id))):
            return None
        resource = loaded.resource
        if isinstance(resource, wait_condition.BaseWaitConditionHandle):
            handle_signals.receive(self._engine, resource, reading, sync_call)
        elif isinstance(resource, software_deployment.SoftwareDeployment):
            receive_by_name(cnxt, resource, row.user_id, reading)
        else:
            return None
        return resource.metadata_get() or {}


class RunUrl:
    target = rpc.RUN_URL

    @context.request_context
    def signal(self, cnxt: Context, entity_id: str, proof: capability.Proof,
               reading: signal_body.Reading) -> None:
        receive_by_url(cnxt, entity_id, proof, reading)


def _is_hook(reading: signal_body.Reading) -> bool:
    return 'unset_hook' in (reading.get('details') or ())


class _Outdated(Exception):
    """The sender was given its URL for an earlier run."""


def receive_by_url(cnxt: context.RequestContext, deployment_id: str,
                   proof: capability.Proof,
                   reading: signal_body.Reading) -> None:
    def admit(record: db_runs.Record) -> None:
        url = signal_urls.current(deployment_id, record)
        if not capability.grants(url, proof):
            raise (_Outdated() if capability.once_granted(url, proof)
                   else capability.unknown())

    cnxt.is_admin = True  # to find the rows; the proof is the authority
    receipt = hashlib.sha256(
        json.dumps([proof, reading], sort_keys=True).encode()).hexdigest()
    try:
        signals.signal(cnxt, deployment_id, reading, transactions.SERVER,
                       admit, receipt=receipt)
    except exception.NotFound:
        # The agent sends a signal again if the answer is lost, by which time
        # a rollout may have deleted the deployment.
        if not db_runs.has_receipt(cnxt, deployment_id, receipt):
            raise
    except _Outdated:
        run = db_runs.record(cnxt, deployment_id).latest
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
        if user_id and cnxt.user_id == user_id and signal_urls.is_outdated(
                cnxt, deployment_id, record):
            raise _Outdated()

    deployment_id = facts.deployment_id(rsrc)
    record = _await_first_run(cnxt, rsrc, deployment_id)
    if cfg.CONF.heat_stack_user_role in cnxt.roles and cnxt.user_id != user_id:
        _refuse_other_server(cnxt, rsrc.stack.id, record)
    try:
        summary = signals.signal(cnxt, deployment_id, reading,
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
    while not (record := db_runs.record(cnxt, deployment_id)).deployment:
        if time.monotonic() >= deadline:
            break
        time.sleep(0.1)
    return typing.cast(db_runs.Record, record)


def _refuse_other_server(cnxt: context.RequestContext, stack_id: str,
                         record: db_runs.Record) -> None:
    """All of a stack's users share a project, so Keystone cannot tell."""
    run, caller = record.latest, db_resources.of_user(cnxt, stack_id)
    if caller is None:
        # An earlier run's user is gone, but the API still trusts its token.
        raise exception.Forbidden()
    if not (run and caller.physical_resource_id):
        return
    theirs = db_runs.record(cnxt, caller.physical_resource_id).latest
    servers = ([theirs.server_id] if theirs else
               [each.id for each in db_servers.of_resource(cnxt, caller.id)])
    # A user that a template made for itself is on no server that we know of.
    if servers and run.server_id not in servers:
        raise exception.Forbidden()


def _report_outdated(rsrc: software_deployment.SoftwareDeployment) -> None:
    rsrc.note(_('Signal refused: %s') % _OUTDATED, 'SIGNAL')


def own_poll(cnxt: Context, stack: dict[str, str],
             name: str) -> dict[str, Any] | None:
    """Answer a server's poll of its own resource, and no other request."""
    if cfg.CONF.heat_stack_user_role not in cnxt.roles or stack.get('path'):
        return None
    row = db_resources.own_row(cnxt, stack['stack_id'], stack['stack_name'],
                               name)
    if not (row and (description := _describe(cnxt, row))):
        return None
    # The database may compare names without regard to case.
    described_stack = description[rpc_api.RES_STACK_NAME].removesuffix('*')
    if (described_stack, description[rpc_api.RES_NAME]) != (
            stack['stack_name'], name):
        return None
    return {**description, rpc_api.RES_METADATA: polls.answer(cnxt, row)}


def _describe(cnxt: context.RequestContext,
              row: db_resources.Row) -> dict[str, Any] | None:
    state = (row.uuid, row.stack_id, row.physical_resource_id, row.action,
             row.status, row.status_reason, row.updated_at,
             row.current_template_id or row.raw_template_id)
    with _lock:
        if description := _descriptions.get(state):
            return description
    loaded = generations.load(cnxt, row.id)
    if not (loaded and isinstance(loaded.resource, server_base.BaseServer)):
        return None
    description = api.format_stack_resource(loaded.resource, with_attr=False,
                                            with_required_by=False)
    del description[rpc_api.RES_METADATA]
    if loaded.resource.state == (row.action, row.status):
        with _lock:
            _descriptions[state] = description
    return dict(description)
