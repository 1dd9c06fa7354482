# SPDX-License-Identifier: Apache-2.0

"""The only writer of a server's list of deployments."""

from collections import abc
import datetime
import json
from typing import Any

from oslo_config import cfg
from oslo_log import log as logging
from oslo_utils import timeutils
import requests
from zaqarclient.queues.v2 import queues
from zaqarclient.transport import errors as zaqar_errors

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db import refusals
from heat.db.software import models
from heat.db.software import published as db_published
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine import api
from heat.engine.software.rules import derive
from heat.engine.software.rules import states
from heat.objects import resource as resource_objects
from heat.objects import stack as stack_objects

cfg.CONF.import_opt('metadata_put_timeout', 'heat.common.config')
cfg.CONF.import_opt('max_deployment_bytes_per_server', 'heat.common.config')

LOG = logging.getLogger(__name__)

PUSH_RETRY = datetime.timedelta(seconds=10)
# The longest text that libxml2 parses in one element.
_MOST_XML = 10_000_000


def is_withdrawn(run: models.Run | db_published.Row) -> bool:
    """Tell whether a run that ended unanswered must not start hours later."""
    return run.state in states.UNANSWERED and (
        run.is_standalone
        or run.code in (states.Code.UNREACHABLE, states.Code.REFUSED))


def entry(config: db_runs.Config | db_published.Row) -> dict[str, Any]:
    formatted: dict[str, Any] = api.format_software_config(config)
    return {**formatted,
            'inputs': derive.for_hook(config.group, formatted['inputs'])}


def write(cnxt: context.RequestContext, servers: list[db_servers.Server],
          stored: abc.Mapping[str, db_published.Stored],
          may_grow: bool) -> None:
    """Store servers' lists, in a transaction that has locked their rows."""
    rows = [server.row for server in servers]
    if not rows:
        return
    configs = db_published.configs(cnxt, rows[0].project_id,
                                   [row.id for row in rows])
    for row in rows:
        listed = [entry(config) for config in configs[row.id]
                  if not is_withdrawn(config)]
        _check_room(cnxt, row, stored[row.id].metadata, listed, may_grow)
        stored[row.id].metadata['deployments'] = listed
    db_servers.write_metadata(cnxt, {row: stored[row.id].metadata
                                     for row in rows})
    db_servers.note_new_lists(
        cnxt, [each.row for each in servers if not each.is_pushed], None)
    db_servers.note_new_lists(
        cnxt, [each.row for each in servers if each.is_pushed],
        timeutils.utcnow() + PUSH_RETRY)


def _size(listed: object) -> int:
    """As the broker gets it: Heat, oslo.messaging and kombu each encode it."""
    return len(json.dumps(json.dumps(json.dumps(listed))))


def _check_room(cnxt: context.RequestContext, server: models.Server,
                metadata: dict[str, Any], listed: list[dict[str, Any]],
                may_grow: bool) -> None:
    """Refuse a longer list that could not be stored, or read by the agent.

    Some room is kept for the runs that `may_grow` it, which are DELETE's.
    """
    size, limit = _size(listed), cfg.CONF.max_deployment_bytes_per_server
    if (size <= min(limit, refusals.SURELY_FITS)
            or size <= _size(metadata.get('deployments'))):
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


def push(cnxt: context.RequestContext, server: models.Server) -> bool:
    """Send a server's metadata to Swift or Zaqar. A failure is retried.

    Return False if Zaqar has refused it, as it does one that is too large.
    """
    failure = None
    try:
        # The revision is read first, so what is sent is at least that new.
        current = db_servers.get(cnxt, server.project_id, server.id)
        if current:
            _send(cnxt, server)
    except Exception as error:
        failure = type(error)
    if failure:
        # The error's own text may hold the URL, with its signature, and
        # oslo.log adds that text to whatever is logged while it is handled.
        LOG.error('Failed to deliver deployment data to server %(id)s: '
                  '%(kind)s', {'id': server.id, 'kind': failure.__name__})
        return failure is not zaqar_errors.MalformedRequest
    revision = (current.row if current else server).revision
    if not db_servers.update(cnxt, server, {'push_at': None},
                             revision=revision):
        # This may have overtaken the push of a later change.
        db_servers.update(cnxt, server, {'push_at': timeutils.utcnow()})
    return True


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
