# SPDX-License-Identifier: Apache-2.0

"""Answering a server's own poll, and keeping a record of it."""

import datetime
import hmac
import json
from typing import Any

from oslo_config import cfg
from oslo_db import exception as db_exception
from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import capability
from heat.common import context
from heat.common import request_timing
from heat.db import api as db_api
from heat.db.software import models
from heat.db.software import published as db_published
from heat.db.software import resources as db_resources
from heat.db.software import runs as db_runs
from heat.db.software import server_changes as db_changes
from heat.db.software import servers as db_servers
from heat.engine import resource
from heat.engine import rsrc_defn
from heat.engine.software import reachability
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.rpc import software as rpc

LOG = logging.getLogger(__name__)

KIND = 'server_metadata'

# os-collect-config waits this long for an answer.
_AGENT_PATIENCE = 10
# An answer that is ready sooner than this can be expected to reach it. A poll
# that the API has asked about twice is older.
_PROMPT = 4
# MariaDB uses no index for an UPDATE that lists 1,000 IDs or more.
_POLLS_IN_A_STATEMENT = 500


def url_of(server: resource.Resource) -> str:
    """Return a server's poll URL, which it keeps for life once it has one."""
    url, uuid = server.data().get(db_servers.POLL_URL), str(server.uuid)
    if not capability.is_for(url, KIND, uuid):
        url = capability.issue(capability.api_url(server.context), KIND, uuid)
        # The URL serves what is stored, which an older Heat may have written.
        for row in db_servers.of_resource(server.context, server.id):
            runs.republish(server.context, row)
        server.data_set(db_servers.POLL_URL, url, redact=True)
    return str(url)


def url_is_newly_named(server: resource.Resource,
                       definition: rsrc_defn.ResourceDefinition) -> bool:
    """Notice a switch that is hidden because POLL_URL is now the default."""
    after = definition.properties(
        server.properties_schema,  # type: ignore[attr-defined]
        server.context)
    return bool(after.get_user_value('software_config_transport') == 'POLL_URL'
                and db_servers.POLL_URL not in server.data())


def fetch(cnxt: context.RequestContext, uuid: str,
          token_digest: str) -> rpc.PollAnswer:
    """Answer a poll URL, and say whether the API may keep the answer."""
    server, source, metadata = _polled_by(cnxt, uuid, token_digest)
    quiet = None
    if server and server.agent_session:
        metadata = _for_own_agent(cnxt, server)
        if _record(cnxt, server, {})[1]:
            quiet = server.id, server.project_id
    elif server:
        metadata, is_settled = _record(cnxt, server, metadata)
        if is_settled and not _may_be_withdrawn(cnxt, server, metadata):
            quiet = server.id, server.project_id
    return {'metadata': json.dumps(metadata), 'source': source,
            'quiet_server': quiet}


@db_api.context_manager.reader
def _polled_by(cnxt: context.RequestContext, uuid: str, token_digest: str
               ) -> tuple[models.Server | None, str, dict[str, Any]]:
    row, url = db_resources.with_url(cnxt, uuid,
                                     db_servers.POLL_URL) or (None, None)
    session = row and row.Server and row.Server.agent_session
    if row is not None and (hmac.compare_digest(session, token_digest)
                            if session
                            else capability.has_digest(url, token_digest)):
        return row.Server, str(row.id), row.rsrc_metadata or {}
    if server := db_servers.with_token(cnxt, uuid, token_digest):
        return server, db_changes.source(server), server.own_metadata or {}
    raise capability.unknown()


def _for_own_agent(cnxt: context.RequestContext,
                   server: models.Server) -> dict[str, Any]:
    """Only name the runs. The agent gets a config when it claims one."""
    # In this order, a run that is claimed meanwhile is not missed.
    waiting = db_published.unclaimed(cnxt, server)
    return {'runs': [
        *({'id': run.id, 'config_id': run.config_id,
           'stop': run.script_state == states.Script.STOPPING} for run
          in db_runs.being_run_on(cnxt, server.project_id, [server.id])),
        *({'id': run.id, 'config_id': run.config_id, 'stop': False}
          for run in waiting)]}


def _may_be_withdrawn(cnxt: context.RequestContext, server: models.Server,
                      metadata: dict[str, Any]) -> bool:
    """Tell if a run that has been served could yet be taken back."""
    return bool(metadata.get('deployments')) and any(
        run.is_standalone and run.state in states.OPEN
        for run in db_runs.latest_on(cnxt, server.project_id, server.id))


def answer(cnxt: context.RequestContext,
           row: db_resources.Row) -> dict[str, Any]:
    """Record a poll of a resource, and return the metadata to serve."""
    stored = row.rsrc_metadata or {}
    return _record(cnxt, row.Server, stored)[0] if row.Server else stored


def _record(cnxt: context.RequestContext, server: models.Server,
            stored: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """Return what to serve, and whether a next poll would add but its time."""
    seconds = int(request_timing.elapsed(cnxt) or 0)
    slow = seconds if seconds >= _AGENT_PATIENCE else None
    poll = {'slow_poll_seconds': slow}
    # With nothing listed there is no run to serve, as at most first polls.
    if server.has_news and stored.get('deployments'):
        if found := db_servers.of_row(cnxt, server):
            return runs.serve(cnxt, found, poll, seconds < _PROMPT), False
    now = timeutils.utcnow()
    # The poll after one that served a run shows that its script is over.
    if (server.has_news or server.last_poll_served
            or bool(slow) != bool(server.slow_poll_seconds)
            or not server.last_poll_at
            or server.last_poll_at <= now - _recording_interval()):
        values = {**poll, 'last_poll_at': now, 'last_poll_served': False}
        if not stored.get('deployments'):
            values['has_news'] = False
        try:
            is_recorded = db_servers.update(cnxt, server, values,
                                            revision=server.revision)
        except db_exception.DBError:
            LOG.exception('Could not record a poll by server %s', server.id)
            is_recorded = False
        return stored, is_recorded and not slow
    return stored, not slow


def _recording_interval() -> datetime.timedelta:
    return datetime.timedelta(seconds=reachability.recording_interval(
        cfg.CONF.server_silent_after))


def record_quiet(cnxt: context.RequestContext, servers: list[rpc.ServerKey],
                 seconds_ago: float) -> None:
    """Record the polls that an API process has answered by itself."""
    at = timeutils.utcnow() - datetime.timedelta(seconds=seconds_ago)
    try:
        for first in range(0, len(servers), _POLLS_IN_A_STATEMENT):
            db_servers.note_polls(
                cnxt, servers[first:first + _POLLS_IN_A_STATEMENT], at,
                at - _recording_interval())
    except db_exception.DBError:
        LOG.exception('Could not record the polls of %d servers', len(servers))


def news(cnxt: context.RequestContext, batch: int | None,
         unverified: list[rpc.PollUrl]) -> rpc.PollNews:
    """Say what has changed since a batch, and which of these URLs are good."""
    newest, changed = db_changes.since(cnxt, batch)
    digests = {}
    if ids := {uuid for uuid, _digest in unverified}:
        digests = db_servers.token_digests(cnxt, ids)
        for uuid, url in db_resources.urls(cnxt, ids,
                                           db_servers.POLL_URL).items():
            digests[uuid] = capability.digest_of(url)
        digests.update(db_servers.agent_sessions(cnxt, ids))
    return {'batch': newest,
            'changed': None if changed is None else list(changed),
            'valid': [hmac.compare_digest(digests.get(uuid, ''), digest)
                      for uuid, digest in unverified]}
