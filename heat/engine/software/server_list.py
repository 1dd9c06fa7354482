# SPDX-License-Identifier: Apache-2.0

"""Describing a project's servers, in a fixed few queries for each page."""

from collections import abc
import datetime
from typing import Any

from oslo_config import cfg
from oslo_utils import timeutils as oslo_timeutils

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import timeutils
from heat.db.software import models
from heat.db.software import owed_runs
from heat.db.software import runs as db_runs
from heat.db.software import server_pages as db_pages
from heat.db.software import servers as db_servers
from heat.engine.software import holds
from heat.engine.software import reachability
from heat.engine.software.rules import derive
from heat.engine.software.rules import plan
from heat.engine.software.rules import tags

Context = context.RequestContext
Json = dict[str, Any]

# The most servers that are read at once, for a filter that SQL cannot apply.
_SCANNED = 1000
_DAY = 24 * 3600
# The resource data that gives each transport away.
_TRANSPORTS = {db_servers.SWIFT_URL: 'POLL_TEMP_URL',
               db_servers.ZAQAR_QUEUE: 'ZAQAR_MESSAGE',
               db_servers.POLL_URL: 'POLL_URL',
               'access_key': 'POLL_SERVER_CFN', 'password': 'POLL_SERVER_HEAT'}


def find(cnxt: Context, server_id: str) -> db_pages.Row:
    rows: list[db_pages.Row] = db_pages.page(cnxt, 1, id=server_id)
    if rows:
        return rows[0]
    raise exception.NotFound(_('Server with id %s not found') % server_id)


def show(cnxt: Context, server_id: str) -> Json:
    return _describe(cnxt, [find(cnxt, server_id)])[0]


def index(cnxt: Context, limit: int, marker: str | None = None,
          stack_id: str | None = None, **filters: Any) -> list[Json]:
    """List the servers whose tags match, and whose fields are as wanted."""
    selector = tags.Selector.given_in(filters)
    wanted = {name: filters[name] for name in filters.keys() - tags.FILTERS}
    try:
        after = find(cnxt, marker).Server if marker else None
    except exception.NotFound:
        raise exception.Invalid(
            reason=_('"marker" is not the ID of a server.')) from None
    size, conditions = limit, _conditions(selector, wanted)
    named = {'name': wanted['name']} if 'name' in wanted else {}
    found: list[Json] = []
    while len(found) < limit:
        rows = db_pages.page(cnxt, size, after, stack_id, conditions,
                             **named)
        tagged = [row for row in rows if selector.matches(row.Server.tags)]
        found += [server for server in _describe(cnxt, tagged)
                  if all(server[field] == wanted[field] for field in wanted)]
        if len(rows) < size:
            break
        after, size = rows[-1].Server, min(size * 4, _SCANNED)
    return found[:limit]


def select(cnxt: Context, project_id: str,
           selector: tags.Selector) -> dict[str, str | None]:
    """Map the IDs of all the servers that match to their names, in order."""
    return {row.id: row.name for row in db_pages.names_and_tags(
        cnxt, project_id, _conditions(selector, {}))
        if selector.matches(row.tags)}


def _conditions(selector: tags.Selector,
                wanted: Json) -> list[db_pages.Condition]:
    """Have the database rule out most of the servers that are not wanted."""
    conditions = db_pages.may_have_tags(selector.all_of, selector.any_of)
    if wanted.get('held'):
        conditions.append(db_pages.may_be_held(holds.PROPERTY))
    if wanted.get('behind'):
        conditions.append(db_pages.MAY_BE_BEHIND)
    lately = oslo_timeutils.utcnow() - datetime.timedelta(
        seconds=cfg.CONF.server_silent_after)
    by_reachability = {'ONLINE': db_pages.HAS_POLLED,
                       'BUSY': db_pages.MAY_BE_BUSY,
                       'SILENT': db_pages.last_polled_before(lately),
                       'NEVER_POLLED': ~db_pages.HAS_POLLED,
                       'UNKNOWN': ~db_servers.IS_STACKLESS}
    if 'reachability' in wanted:
        conditions.append(by_reachability[wanted['reachability']])
    return conditions


def _describe(cnxt: Context, rows: list[db_pages.Row]) -> list[Json]:
    if not rows:
        return []
    ids = [row.Server.id for row in rows]
    stacks = db_pages.stacks(cnxt, {
        stack_id for row in rows
        for stack_id in (row.stack_id, row.root_stack_id) if stack_id})
    transports = _transports(cnxt, [row.Server for row in rows])
    held_by = holds.held_by(cnxt, ids, cnxt.project_id)
    reach = reachability.judge_all(cnxt, str(cnxt.project_id), ids)
    owed = _owed(cnxt, ids)

    def describe(row: db_pages.Row) -> Json:
        server = row.Server
        root = stacks.get(row.root_stack_id or row.stack_id)
        return {
            'id': server.id, 'name': server.name,
            'stack_id': root and root.id, 'stack_name': root and root.name,
            'resource_path': _path(row, stacks), 'tags': server.tags or [],
            'transport': transports.get(server.id),
            **_agent(server.agent or {}),
            'last_poll_at': _time(server.last_poll_at),
            'reachability': str(reach[server.id].reachability),
            'held': server.id in held_by,
            'held_by': held_by.get(server.id, []),
            'hold_reason': server.hold_reason,
            'held_at': _time(server.held_at),
            'hold_user_id': server.hold_user_id,
            'behind': server.id in owed,
            'behind_because': owed.get(server.id, [])}
    return [describe(row) for row in rows]


def _agent(agent: Json) -> Json:
    other = agent.get('duplicate')
    if other and oslo_timeutils.is_older_than(other['seen_at'], _DAY):
        other = None
    return {'agent_version': agent.get('version'),
            'hostname': agent.get('hostname'),
            'duplicate': other and {'hostname': other['hostname'],
                                    'seen_at': other['seen_at']}}


def _time(moment: datetime.datetime | None) -> str | None:
    return timeutils.isotime(moment) if moment else None


def _path(row: db_pages.Row,
          stacks: abc.Mapping[str, db_pages.Row]) -> str | None:
    path: str | None = row.resource_name
    stack = stacks.get(row.stack_id)
    while stack and stack.owner_id:
        if not stack.backup:
            path = f'{stack.parent_resource_name}/{path}'
        stack = stacks.get(stack.owner_id)
    return path


def _transports(cnxt: Context,
                servers: list[models.Server]) -> dict[str, object]:
    """Name each transport: the default may have changed since it applied."""
    keys = db_pages.data_keys(cnxt, [
        server.resource_id for server in servers if server.resource_id])

    def set_up(server: models.Server) -> str | None:
        if server.resource_id is None:
            return 'POLL_URL'
        return next((_TRANSPORTS[key]
                     for key in keys.get(server.resource_id, ())
                     if key in _TRANSPORTS), None)
    return {server.id: stated or set_up(server) for server, stated
            in db_servers.with_property(cnxt, cnxt.project_id,
                                        [server.id for server in servers],
                                        'software_config_transport')}


def _owed(cnxt: Context, server_ids: list[str]) -> dict[str, list[Json]]:
    histories = db_pages.records(cnxt, server_ids)
    # Only for these is it worth reading which actions they run on.
    runs = [run for history in histories.values()
            if plan.behind(history, (*plan.LASTING, plan.RESUME))
            and (run := history.deferred or history.last_attempt
                 or history.latest)]
    found = owed_runs.with_properties(cnxt, runs, ('actions', 'config'))
    components = db_runs.components(cnxt, {
        str(each.properties.get('config')) for each in found}) if found else {}
    owed: dict[str, list[Json]] = {}
    for each in found:
        run, config = each.run, str(each.properties.get('config'))
        actions = each.properties.get('actions')
        history = histories[run.server_id, run.deployment_id]
        if action := plan.behind(history, (
                derive.component_actions(components[config])
                if config in components else actions
                if isinstance(actions, list) else (plan.CREATE, plan.UPDATE))):
            owed.setdefault(run.server_id, []).append(
                {'deployment_id': run.deployment_id, 'action': action,
                 'code': plan.cause(history)})
    return owed
