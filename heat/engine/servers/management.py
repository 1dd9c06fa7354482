# SPDX-License-Identifier: Apache-2.0

"""Registering, changing, holding and deleting servers."""

from typing import Any
import uuid

from oslo_config import cfg
from oslo_log import log as logging

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import listing
from heat.common import storable
from heat.db import api as db_api
from heat.db.deployments import inventory as db_inventory
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import change as changes
from heat.engine.deployments import explain
from heat.engine.deployments import quotas
from heat.engine.deployments import service
from heat.engine.deployments import states
from heat.engine.guests import polls
from heat.engine.waiting import wake_ups

cfg.CONF.import_opt('max_software_servers_per_tenant', 'heat.common.config')

LOG = logging.getLogger(__name__)

Context = context.RequestContext


def register(cnxt: Context, name: str, tags: list[str]) -> tuple[str, str]:
    """Return a new server's ID and poll URL, whose token is not stored."""
    limit = cfg.CONF.max_software_servers_per_tenant
    if not quotas.room(cnxt, db_inventory.count_registered, limit):
        raise exception.RequestLimitExceeded(message=_(
            'You have reached the maximum registered servers per tenant, %d. '
            'Please delete some servers.') % limit)
    server_id = str(uuid.uuid4())
    url = _new_url(cnxt, server_id)
    db_servers.register(cnxt, str(cnxt.project_id), server_id, None, name=name,
                        tags=tags, token_digest=capability.digest_of(url),
                        own_metadata={'deployments': []})
    return server_id, url


def _new_url(cnxt: Context, entity_id: str) -> str:
    return capability.issue(capability.api_url(cnxt), polls.KIND, entity_id)


def update(cnxt: Context, server: models.Server,
           fields: dict[str, Any]) -> None:
    if server.resource_id and fields.get('name', server.name) != server.name:
        raise exception.Invalid(reason=_(
            '"name" of a server in a stack comes from its template.'))
    db_servers.update(cnxt, server, fields)


def delete(cnxt: Context, server: models.Server) -> None:
    if server.resource_id:
        raise exception.Invalid(reason=_(
            'server %s belongs to a stack, so only a stack operation can '
            'delete it.') % server.id)
    if stacks := db_inventory.stacks_deploying_to(cnxt, server):
        raise exception.ServerInUse(server=server.id,
                                    stacks=listing.first_few(stacks, 20))
    service.delete_server(cnxt, server)


def replace_poll_url(cnxt: Context, server: models.Server) -> str:
    if server.resource_id is None:
        url = _new_url(cnxt, server.id)
        db_servers.update_for_polls(
            cnxt, server, {'token_digest': capability.digest_of(url)})
    else:
        url = _new_url(cnxt,
                       db_api.resource_get(cnxt, server.resource_id).uuid)
        _replace_in_resource(cnxt, server, url)
    # Only now, or the old poll URL could have fetched the new ones.
    service.replace_signal_urls(cnxt, server, capability.api_url(cnxt))
    LOG.info('Replaced the poll URL of server %s', server.id)
    return url


@db_api.retry_on_db_error
@db_api.context_manager.writer
def _replace_in_resource(cnxt: Context, server: models.Server,
                         url: str) -> None:
    db_servers.lock(cnxt, server)
    try:
        old = db_api.resource_data_get(cnxt, server.resource_id, polls.URL_KEY)
    except exception.NotFound:
        raise exception.Invalid(reason=_(
            'server %s has no poll URL, since its software_config_transport '
            'is not POLL_URL.') % server.id) from None
    db_api.resource_data_set(cnxt, server.resource_id, polls.URL_KEY, url,
                             redact=True)
    # An agent takes its settings from what it is served.
    metadata = db_servers.metadata(cnxt, server)
    request = (metadata.get('os-collect-config') or {}).get('request') or {}
    if request.get('metadata_url') == old:
        request['metadata_url'] = url
    # Even unchanged, since that makes the API forget its answer to the old.
    db_servers.write_metadata(cnxt, server, metadata)


@changes.retried
def hold(cnxt: Context, server: models.Server, reason: str | None) -> None:
    """Hold a server. If it is held already, only a new reason is taken."""
    with changes.begin(cnxt) as change:
        # A run that is being started either sees the hold or is listed below.
        db_servers.lock(cnxt, server)
        db_servers.update(cnxt, server, {
            'held_at': change.now, 'hold_user_id': explain.caller(cnxt)},
            held_at=None)
        if reason:
            db_servers.update(cnxt, server,
                              {'hold_reason': storable.text(reason)})
    LOG.info('Held server %s', server.id)
    for run in db_runs.latest_on(cnxt, server.project_id, server.id):
        if run.state in states.OPEN and run.stack_id and run.resource_name:
            wake_ups.send(cnxt, run.stack_id, run.resource_name)


def release(cnxt: Context, server: models.Server) -> None:
    db_servers.update(cnxt, server, dict.fromkeys(
        ('held_at', 'hold_user_id', 'hold_reason')))
    LOG.info('Released server %s', server.id)
