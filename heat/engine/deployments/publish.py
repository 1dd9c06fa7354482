# SPDX-License-Identifier: Apache-2.0

"""The only writer of a server's list of deployments."""

import datetime
import json
from typing import Any

from oslo_config import cfg
from oslo_log import log as logging
from oslo_utils import timeutils
import requests
from zaqarclient.queues.v2 import queues

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db.deployments import lists as db_lists
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.db import refusals
from heat.engine import api
from heat.engine.deployments import derive
from heat.engine.deployments import states
from heat.objects import resource as resource_objects
from heat.objects import stack as stack_objects

cfg.CONF.import_opt('metadata_put_timeout', 'heat.common.config')
cfg.CONF.import_opt('max_deployment_bytes_per_server', 'heat.common.config')

LOG = logging.getLogger(__name__)

PUSH_RETRY = datetime.timedelta(seconds=10)
# The longest text that libxml2 parses in one element.
_MOST_XML = 10_000_000


def is_withdrawn(run: models.Run | db_lists.Row) -> bool:
    """Tell whether a run that ended unanswered must not start hours later."""
    return run.state in states.UNANSWERED and (
        run.is_standalone or run.code == states.Code.UNREACHABLE)


def entry(config: db_runs.Config | db_lists.Row) -> dict[str, Any]:
    formatted: dict[str, Any] = api.format_software_config(config)
    return {**formatted,
            'inputs': derive.for_hook(config.group, formatted['inputs'])}


def write(cnxt: context.RequestContext, server: db_servers.Server,
          metadata: dict[str, Any], configs: list[db_lists.Row],
          may_grow: bool) -> None:
    """Store the list, in a transaction that has locked the server's row."""
    row = server.row
    listed = [entry(config) for config in configs if not is_withdrawn(config)]
    _check_room(cnxt, row, metadata, listed, may_grow)
    metadata['deployments'] = listed
    db_servers.write_metadata(cnxt, row, metadata)
    db_servers.update(cnxt, row, {
        'revision': models.Server.revision + 1, 'has_news': True,
        'push_at': (timeutils.utcnow() + PUSH_RETRY if server.is_pushed
                    else None)})


def _check_room(cnxt: context.RequestContext, server: models.Server,
                metadata: dict[str, Any], listed: list[dict[str, Any]],
                may_grow: bool) -> None:
    """Refuse a longer list that could not be stored, or read by the agent.

    Some room is kept for the runs that `may_grow` it, which are DELETE's.
    """
    size, limit = (len(json.dumps(listed)),
                   cfg.CONF.max_deployment_bytes_per_server)
    if (size <= min(limit, refusals.SURELY_FITS)
            or size <= len(json.dumps(metadata.get('deployments')))):
        return
    if size > limit and not may_grow:
        raise exception.ServerListTooLarge(server=server.id, limit=_(
            'max_deployment_bytes_per_server, which is %d bytes') % limit)
    whole, share = (json.dumps({**metadata, 'deployments': listed}),
                    1 if may_grow else 0.99)
    agent = metadata.get('os-collect-config') or {}
    if 'cfn' in agent.get('collectors', ()) and len(whole) > _MOST_XML * share:
        raise exception.ServerListTooLarge(server=server.id, limit=_(
            'the 10 MB that its agent reads on POLL_SERVER_CFN'))
    try:
        with db_api.context_manager.writer.using(cnxt) as session:
            refusals.require_room(session.connection(), [whole], share)
    except exception.RequestLimitExceeded:
        raise exception.ServerListTooLarge(server=server.id, limit=_(
            "the database's max_allowed_packet")) from None


def push(cnxt: context.RequestContext, server: models.Server) -> None:
    """Send a server's metadata to Swift or Zaqar. A failure is retried."""
    failure = None
    try:
        # The revision is read first, so what is sent is at least that new.
        current = db_servers.get(cnxt, server.project_id, server.id)
        if current:
            _send(cnxt, server)
    except Exception as error:
        failure = type(error).__name__
    if failure:
        # The error's own text may hold the URL, with its signature, and
        # oslo.log adds that text to whatever is logged while it is handled.
        LOG.error('Failed to deliver deployment data to server %(id)s: '
                  '%(kind)s', {'id': server.id, 'kind': failure})
        return
    revision = (current.row if current else server).revision
    if not db_servers.update(cnxt, server, {'push_at': None},
                             revision=revision):
        # This may have overtaken the push of a later change.
        db_servers.update(cnxt, server, {'push_at': timeutils.utcnow()})


def _send(cnxt: context.RequestContext, server: models.Server) -> None:
    row = resource_objects.Resource.get_obj(cnxt, server.resource_id)
    data = db_api.resource_data_get_all(cnxt, server.resource_id)
    if url := data.get(db_servers.SWIFT_URL):
        requests.put(url, json.dumps(row.rsrc_metadata),
                     timeout=cfg.CONF.metadata_put_timeout).raise_for_status()
    if queue_name := data.get(db_servers.ZAQAR_QUEUE):
        stack = stack_objects.Stack.get_by_id(cnxt, row.stack_id,
                                              eager_load=False)
        project_id = stack.stack_user_project_id
        token = cnxt.clients.client('keystone').stack_domain_user_token(
            data['user_id'], project_id, data['password'])
        zaqar = cnxt.clients.client_plugin('zaqar')
        queue = zaqar.create_for_tenant(project_id, token).queue(queue_name)
        _take_back(queue, {
            config.id for config, run
            in db_runs.configs_for(cnxt, server.project_id, server.id)
            if run and is_withdrawn(run)})
        queue.post({'body': row.rsrc_metadata, 'ttl': zaqar.DEFAULT_TTL})


def _take_back(queue: queues.Queue, config_ids: set[str]) -> None:
    """Delete the lists that have these configs. An agent reads every list."""
    if not config_ids:
        return
    for message in list(queue.messages(echo=True).stream()):
        if any(config['id'] in config_ids
               for config in message.body.get('deployments', ())):
            message.delete()
