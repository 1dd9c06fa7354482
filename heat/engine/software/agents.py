# SPDX-License-Identifier: Apache-2.0

"""Which machine is a server, when it runs Heat's own agent.

A machine exchanges the poll URL for a key. At each boot it exchanges that key
for a session, and only one session at a time can poll or claim a run.
"""

import hmac
from typing import Any

from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common import timeutils as heat_timeutils
from heat.db import api as db_api
from heat.db.software import models
from heat.db.software import resources as db_resources
from heat.db.software import servers as db_servers
from heat.engine.software import agent_runs
from heat.engine.software import reachability
from heat.rpc import software as rpc

LOG = logging.getLogger(__name__)

Context = context.RequestContext
Json = dict[str, Any]


@db_api.context_manager.reader
def _addressed(cnxt: Context, uuid: str) -> tuple[models.Server, str]:
    """Return the server that a poll URL names, and its token's digest."""
    if server := db_servers.registered(cnxt, uuid):
        return server, server.token_digest or ''
    row, url = db_resources.with_url(cnxt, uuid,
                                     db_servers.POLL_URL) or (None, '')
    if not (row and row.Server):
        raise capability.unknown()
    return row.Server, capability.digest_of(url)


def _same(stored: str | None, given: str) -> bool:
    return hmac.compare_digest(stored or '', given)


def greet(cnxt: Context, url: rpc.PollUrl, hello: Json) -> float | None:
    """Make a machine the server. Return how long ago it displaced a session.

    That one is normally of its last boot. If it is of a machine that is still
    up, that will notice, and take the server back.
    """
    server, _digest = _addressed(cnxt, url[0])
    agent = _greet(cnxt, server, url, hello, is_absent=bool(
        reachability.absent(cnxt, server.project_id, [server.id])))
    if agent is None:
        raise exception.ServerTaken(server=server.id)
    at = agent['displaced_at']
    return timeutils.utcnow_ts(microsecond=True) - at if at else None


@db_api.retry_on_db_error
@db_api.context_manager.writer
def _greet(cnxt: Context, server: models.Server, url: rpc.PollUrl,
           hello: Json, is_absent: bool) -> Json | None:
    """Return None for a duplicate. Raising would undo the note of it."""
    db_servers.lock(cnxt, server)
    server, token_digest = _addressed(cnxt, url[0])
    has_key = _same(server.agent_key, hello['key'])
    if not (has_key or _same(token_digest, url[1])):
        raise capability.unknown()
    old = server.agent or {}
    agent = {'duplicate': None, 'displaced_at': None, **old,
             'version': hello['version'], 'hostname': hello['hostname']}
    if not has_key:
        # A rebuilt Nova server has nothing but the URL in its user data.
        if server.agent_key and not (server.resource_id and is_absent):
            return _refuse(cnxt, server, hello)
        agent.update(duplicate=None, displaced_at=None)
    elif server.agent_session != hello['session']:
        if hello['was_serving']:
            agent.update(displaced_at=None, duplicate=_duplicate(
                old['hostname'], server.agent_session))
        elif is_absent:
            agent.update(duplicate=None, displaced_at=None)
        elif (old['duplicate'] or {}).get('session') == hello['session']:
            return _refuse(cnxt, server, hello)
        else:
            agent['displaced_at'] = timeutils.utcnow_ts(microsecond=True)
    db_servers.update_for_polls(cnxt, server, {
        'agent_key': hello['key'], 'agent_session': hello['session'],
        'agent': agent, 'last_poll_at': timeutils.utcnow(),
        'last_poll_served': False})
    return agent


def _duplicate(hostname: str, session: str | None) -> Json:
    return {'hostname': hostname, 'session': session,
            'seen_at': heat_timeutils.isotime(timeutils.utcnow())}


def _refuse(cnxt: Context, server: models.Server, hello: Json) -> Json | None:
    assert server.agent
    if not server.agent['duplicate']:
        LOG.warning('A second machine, %(host)a, claims to be server %(id)s',
                    {'host': hello['hostname'], 'id': server.id})
    db_servers.update(cnxt, server, {'agent': {
        **server.agent,
        'duplicate': _duplicate(hello['hostname'], hello['session'])}})
    return None


def _server_of(cnxt: Context, url: rpc.PollUrl) -> models.Server:
    server: models.Server = _addressed(cnxt, url[0])[0]
    if not _same(server.agent_session, url[1]):
        raise capability.unknown()
    cnxt.is_admin = True  # to find the rows; the session is the authority
    return server


class Endpoint:
    target = rpc.TARGET

    @context.request_context
    def greet_agent(self, cnxt: Context, url: rpc.PollUrl,
                    hello: Json) -> float | None:
        return greet(cnxt, url, hello)

    @context.request_context
    def claim_run(self, cnxt: Context, url: rpc.PollUrl, run_id: str,
                  claim: str, takes_over: bool) -> Json:
        return agent_runs.claim(cnxt, _server_of(cnxt, url), run_id, claim,
                                takes_over)

    @context.request_context
    def take_output(self, cnxt: Context, url: rpc.PollUrl, run_id: str,
                    outputs: Json) -> None:
        agent_runs.take_output(cnxt, _server_of(cnxt, url), run_id, outputs)

    @context.request_context
    def take_result(self, cnxt: Context, url: rpc.PollUrl, run_id: str,
                    outputs: Json, interruption: str | None) -> None:
        agent_runs.take_result(cnxt, _server_of(cnxt, url), run_id, outputs,
                               interruption)
