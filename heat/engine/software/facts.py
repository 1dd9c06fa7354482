# SPDX-License-Identifier: Apache-2.0

"""What Heat has stored about a deployment resource and its server.

The resources of a batch share these facts. Each kind is then read once for
them all, and their new runs are published together.
"""

from collections import abc
import contextlib
import dataclasses
import functools
import json

from oslo_log import log as logging
from oslo_utils import strutils

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common import outages
from heat.db.software import resources as db_resources
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.convergence import waiter
from heat.engine import hidden_values
from heat.engine.software import definitions
from heat.engine.software import holds
from heat.engine.software import reachability
from heat.engine.software.rules import plan
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import schema
from heat.engine import stack as parser
from heat.engine import template
from heat.objects import resource as resource_objects
from heat.objects import stack as stack_objects

LOG = logging.getLogger(__name__)

Deployment = definitions.Deployment
Properties = definitions.Properties

# A group's resource data: its Turn.
TURN = 'turn'
_UPDATING = ('UPDATE', 'IN_PROGRESS'), ('ROLLBACK', 'IN_PROGRESS')


@dataclasses.dataclass(frozen=True)
class Turn:
    """What a group that is rolling out tells its members.

    Their definitions could not carry this: Heat updates a member that has
    failed whether its definition changes or not.
    """

    # Members that have work to do, but are not in this batch.
    waiting: list[str] = dataclasses.field(default_factory=list)
    # A member whose run fails leaves it for the group to judge.
    tolerates_failure: bool = False

    def dumps(self) -> str:
        return json.dumps({'version': 1, **dataclasses.asdict(self)})

    @classmethod
    def loads(cls, text: str | None) -> 'Turn':
        stored = json.loads(text or '{}')
        stored.pop('version', None)
        return cls(**stored)


def deployment_id(rsrc: Deployment) -> str:
    # An ID that is the resource's UUID is known before its first run.
    return str(rsrc.resource_id or rsrc.uuid)


def of(rsrc: Deployment) -> 'Facts':
    batch = rsrc.step.batch
    return batch.shared(Facts) if batch else Facts([rsrc])


class Facts:
    def __init__(self, members: abc.Sequence[Deployment]) -> None:
        self._members = members
        self._cnxt, self._stack = members[0].context, members[0].stack
        self._root_id = members[0].root_stack_id or self._stack.id
        self._sources: dict[str, definitions.Source] = {}
        self._starts: list[tuple[Deployment, runs.Start]] = []

    # Their stack

    @functools.cached_property
    def project_id(self) -> str:
        return str(self._stack.owner_id and db_resources.project_of(
            self._cnxt, self._root_id) or self._stack.tenant_id)

    @functools.cached_property
    def turn(self) -> Turn:
        return Turn.loads(self._stack.owner_id and db_resources.parent_data(
            self._cnxt, self._stack.id, TURN))

    @functools.cached_property
    def hidden(self) -> hidden_values.Hidden:
        return hidden_values.of_tree(self._cnxt, self._root_id)

    @functools.cached_property
    def api_url(self) -> str:
        return capability.api_url(self._cnxt)

    def target(self, rsrc: Deployment, server_id: object) -> runs.Target:
        return runs.Target(self.project_id, deployment_id(rsrc),
                           str(server_id or ''), self._stack.id, self._root_id,
                           rsrc.name)

    def config(self, props: Properties) -> definitions.Source:
        if (config_id := props['config']) not in self._sources:
            self._sources[config_id] = self._members[0].load_config(config_id)
        return self._sources[config_id]

    def config_if_any(self, props: Properties) -> definitions.Source | None:
        with contextlib.suppress(exception.NotFound):
            return self.config(props)
        return None

    # Their runs

    @functools.cached_property
    def _records(self) -> dict[str, db_runs.Record]:
        return dict(db_runs.records_of(
            self._cnxt, list(map(deployment_id, self._members))))

    def record(self, rsrc: Deployment) -> db_runs.Record:
        if (its_id := deployment_id(rsrc)) not in self._records:
            self._records[its_id] = db_runs.record(self._cnxt, its_id)
        return self._records[its_id]

    def forget(self, rsrc: Deployment) -> None:
        """Have a deployment's runs read again, since they are to change."""
        vars(self).get('_records', {}).pop(deployment_id(rsrc), None)

    def start(self, rsrc: Deployment, start: runs.Start) -> None:
        """Publish a run: now, or with its batch if it is to be waited for."""
        self.forget(rsrc)
        if rsrc.step.batch and start.request.waits and not rsrc.replaces:
            self._starts.append((rsrc, start))
            return
        try:
            runs.start(self._cnxt, start.target, start.request)
        except exception.ServerHeld:
            self._holds.pop(start.target.server_id, None)
            raise

    def flush(self) -> None:
        refused = batch = [start for _rsrc, start in self._starts]
        try:
            refused = batch and runs.start_all(self._cnxt, batch)
        except Exception as error:
            if outages.caused(error):
                raise
            LOG.info('The runs of a batch will be started one by one')
        # Alone, each meets its own error or hold, and deals with it as usual.
        for rsrc, start in self._starts:
            if start in refused:
                rsrc.step.batch = None
                rsrc.step.claim.notes.pop(waiter.COOKIE, None)
                rsrc.step.prepare_to_rest(0)

    # Their servers

    @functools.cached_property
    def _holds(self) -> dict[object, list[str]]:
        server_ids = []
        for rsrc in self._members if len(self._members) > 1 else ():
            with contextlib.suppress(ValueError):
                server_ids.append(rsrc.properties['server'])
        return self._read_holds(server_ids) if server_ids else {}

    def _read_holds(self, server_ids: list[object]) -> dict[object, list[str]]:
        found = holds.held_by(self._cnxt, server_ids, self.project_id)
        return {each: found.get(str(each), []) for each in server_ids}

    def held_by(self, props: Properties) -> list[str]:
        """Say what holds a deployment's server."""
        if (server_id := props['server']) not in self._holds:
            self._holds.update(self._read_holds([server_id]))
        return self._holds[server_id]

    def is_held(self, props: Properties, action: str | None = None) -> bool:
        flag = props[holds.PROPERTY]
        if flag and action not in (plan.CREATE, plan.UPDATE):
            # A group's member has a copy of its server's hold, which only a
            # batch of an update refreshes.
            flag = db_resources.parent_data(self._cnxt, self._stack.id,
                                            schema.GROUP_IS_HELD) != 'False'
        return bool(flag or self.held_by(props))

    def obstacle(self, rsrc: Deployment, props: Properties,
                 action: str) -> states.Code | None:
        return plan.obstacle(
            action, self.is_held(props, action),
            rsrc.name in self.turn.waiting,
            props[schema.ON_UNREACHABLE] == schema.DEFER
            and props['signal_transport'] != 'NO_SIGNAL'
            and reachability.is_away(self._cnxt, self.project_id,
                                     str(props['server'] or ''),
                                     self.record(rsrc)))

    def coming_hold(self, props: Properties) -> bool | None:
        """Return the hold that an update under way has yet to give a server.

        None means that the server's property stays as it is.
        """
        server = db_servers.get(self._cnxt, self.project_id, props['server'])
        if server and server.row.resource_id:
            # It may have just gone, or its value may wait on another resource.
            with contextlib.suppress(exception.NotFound, ValueError):
                return _coming_hold(self._cnxt, server.row.resource_id)
        return None

    def take_as_held(self, props: Properties) -> None:
        self.held_by(props).append(holds.BY_PROPERTY)


def _coming_hold(cnxt: context.RequestContext,
                 resource_id: int) -> bool | None:
    row = resource_objects.Resource.get_obj(cnxt, resource_id)
    state = stack_objects.Stack.get_status(cnxt, row.stack_id)[:2]
    if row.replaced_by or state not in _UPDATING:
        return None
    stack = parser.Stack.load(cnxt, row.stack_id, force_reload=True)
    coming = stack.defn
    if not stack.convergence and stack.prev_raw_template_id:
        # This is where the legacy engine keeps the template of an update.
        coming = coming.clone_with_new_template(template.Template.load(
            cnxt, stack.prev_raw_template_id), stack.identifier())
    if row.name not in coming.enabled_rsrc_names():
        return None
    wanted = bool(coming.resource_definition(row.name).properties(
        {holds.PROPERTY: holds.SERVER_SCHEMA}, cnxt)[holds.PROPERTY])
    stored = (row.properties_data or {}).get(holds.PROPERTY)
    return None if wanted == strutils.bool_from_string(stored) else wanted


def would_undo(cnxt: context.RequestContext, rsrc: Deployment,
               failed: bool = False) -> bool:
    """Tell whether a DELETE run would come after a successor's CREATE.

    That order is what a replacement asks for, unless it follows a failure or
    the deployment has been elsewhere in between.
    """
    if rsrc.id is None or not (failed or rsrc.stack.convergence):
        return False  # on legacy, a successor is always the replacement
    successors = (
        db_runs.record(cnxt, row.physical_resource_id).deployment
        for row in db_resources.generations(cnxt, rsrc.stack.id, rsrc.name)
        if row.id > rsrc.id and row.physical_resource_id
        and row.action != plan.DELETE
        and (failed or row.id != rsrc.replaced_by))
    return any(each and each.server_id == rsrc.properties['server']
               for each in successors)
