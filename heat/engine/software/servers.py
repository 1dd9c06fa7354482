# SPDX-License-Identifier: Apache-2.0

"""Registering, changing, holding and deleting servers."""

from typing import Any
import uuid

from oslo_config import cfg
from oslo_log import log as logging

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common import excerpts
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db.software import models
from heat.db.software import server_pages as db_pages
from heat.db.software import servers as db_servers
from heat.db.software import tag_groups as db_tag_groups
from heat.engine.software import polls
from heat.engine.software import quotas
from heat.engine.software import runs
from heat.engine.software import server_list
from heat.rpc import software as software_rpc

cfg.CONF.import_opt('max_software_servers_per_tenant', 'heat.common.config')

LOG = logging.getLogger(__name__)

Context = context.RequestContext

Json = dict[str, Any]

_NO_AGENT = dict.fromkeys(('agent_key', 'agent_session', 'agent'))


def register(cnxt: Context, name: str, tags: list[str]) -> tuple[str, str]:
    """Return a new server's ID and poll URL, whose token is not stored."""
    server_id = str(uuid.uuid4())
    url = _new_url(cnxt, server_id)
    add(cnxt, server_id, url, name, tags)
    return server_id, url


@db_api.retry_on_db_error
def add(cnxt: Context, server_id: str, url: str, name: str,
        tags: list[str]) -> None:
    limit = cfg.CONF.max_software_servers_per_tenant
    if not quotas.room(cnxt, db_pages.count_registered, limit):
        raise exception.RequestLimitExceeded(message=_(
            'You have reached the maximum registered servers per tenant, %d. '
            'Please delete some servers.') % limit)
    with db_api.context_manager.writer.using(cnxt):
        db_servers.register(
            cnxt, str(cnxt.project_id), server_id, None, name=name, tags=tags,
            token_digest=capability.digest_of(url),
            own_metadata={'deployments': []})
        db_tag_groups.note_change(cnxt, str(cnxt.project_id))


def _new_url(cnxt: Context, entity_id: str) -> str:
    return capability.issue(capability.api_url(cnxt), polls.KIND, entity_id)


@db_api.retry_on_db_error
def update(cnxt: Context, server: models.Server,
           fields: dict[str, Any]) -> None:
    if server.resource_id and fields.get('name', server.name) != server.name:
        raise exception.Invalid(reason=_(
            '"name" of a server in a stack comes from its template.'))
    with db_api.context_manager.writer.using(cnxt):
        db_servers.update(cnxt, server, fields)
        db_tag_groups.note_change(cnxt, server.project_id)


def delete(cnxt: Context, server: models.Server) -> None:
    if server.resource_id:
        raise exception.Invalid(reason=_(
            'server %s belongs to a stack, so only a stack operation can '
            'delete it.') % server.id)
    if stacks := db_pages.stacks_deploying_to(cnxt, server):
        raise exception.ServerInUse(server=server.id,
                                    stacks=excerpts.first_few(stacks, 20))
    runs.delete_server(cnxt, server)


def replace_poll_url(cnxt: Context, server: models.Server) -> str:
    if server.resource_id is None:
        url = _new_url(cnxt, server.id)
        db_servers.update_for_polls(cnxt, server, {
            'token_digest': capability.digest_of(url), **_NO_AGENT})
    else:
        url = _new_url(cnxt,
                       db_api.resource_get(cnxt, server.resource_id).uuid)
        _replace_in_resource(cnxt, server, url)
    # Only now, or the old poll URL could have fetched the new ones.
    runs.replace_signal_urls(cnxt, server, capability.api_url(cnxt))
    LOG.info('Replaced the poll URL of server %s', server.id)
    return url


@db_api.retry_on_db_error
@db_api.context_manager.writer
def _replace_in_resource(cnxt: Context, server: models.Server,
                         url: str) -> None:
    db_servers.lock(cnxt, server)
    try:
        old = db_api.resource_data_get(cnxt, server.resource_id,
                                       db_servers.POLL_URL)
    except exception.NotFound:
        raise exception.Invalid(reason=_(
            'server %s has no poll URL, since its software_config_transport '
            'is not POLL_URL.') % server.id) from None
    db_api.resource_data_set(cnxt, server.resource_id, db_servers.POLL_URL,
                             url, redact=True)
    db_servers.update(cnxt, server, _NO_AGENT)
    # An agent takes its settings from what it is served.
    metadata = db_servers.metadata(cnxt, server)
    request = (metadata.get('os-collect-config') or {}).get('request') or {}
    if request.get('metadata_url') == old:
        request['metadata_url'] = url
    # Even unchanged, since that makes the API forget its answer to the old.
    db_servers.write_metadata(cnxt, {server: metadata})


def release(cnxt: Context, server: models.Server) -> None:
    db_servers.update(cnxt, server, dict.fromkeys(
        ('held_at', 'hold_user_id', 'hold_reason')))
    LOG.info('Released server %s', server.id)


class Endpoint:
    target = software_rpc.TARGET

    @context.request_context
    def list_servers(self, cnxt: Context, **filters: Any) -> list[Json]:
        return server_list.index(cnxt, **filters)

    @context.request_context
    def show_server(self, cnxt: Context, server_id: str) -> Json:
        return server_list.show(cnxt, server_id)

    @context.request_context
    def register_server(self, cnxt: Context, name: str,
                        tags: list[str]) -> Json:
        server_id, url = register(cnxt, name, tags)
        return {**server_list.show(cnxt, server_id), 'poll_url': url}

    @context.request_context
    def update_server(self, cnxt: Context, server_id: str,
                      fields: Json) -> Json:
        update(cnxt, server_list.find(cnxt, server_id).Server, fields)
        return server_list.show(cnxt, server_id)

    @context.request_context
    def delete_server(self, cnxt: Context, server_id: str) -> None:
        delete(cnxt, server_list.find(cnxt, server_id).Server)

    @context.request_context
    def replace_poll_url(self, cnxt: Context, server_id: str) -> Json:
        url = replace_poll_url(
            cnxt, server_list.find(cnxt, server_id).Server)
        return {**server_list.show(cnxt, server_id), 'poll_url': url}

    @context.request_context
    def hold_server(self, cnxt: Context, server_id: str,
                    reason: str | None) -> Json:
        runs.hold_server(cnxt, server_list.find(cnxt, server_id).Server,
                         reason)
        LOG.info('Held server %s', server_id)
        return server_list.show(cnxt, server_id)

    @context.request_context
    def release_server(self, cnxt: Context, server_id: str) -> None:
        release(cnxt, server_list.find(cnxt, server_id).Server)
