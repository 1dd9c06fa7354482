# SPDX-License-Identifier: Apache-2.0

"""Carrying out the plan for a deployment resource."""

from collections import abc
import contextlib
import dataclasses
import datetime
import functools
import sys
import typing
from typing import Any

from heat.common import capability
from heat.common import exception
from heat.common.i18n import _
from heat.common import inert
from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import derive
from heat.engine.deployments import explain
from heat.engine.deployments import limits
from heat.engine.deployments import plan
from heat.engine.deployments import quotas
from heat.engine.deployments import run_urls
from heat.engine.deployments import schema
from heat.engine.deployments import service
from heat.engine.deployments import states
from heat.engine.deployments import turns
from heat.engine.deployments import unreachable
from heat.engine.guests import holds
from heat.engine import properties
from heat.engine import resource
from heat.engine import rsrc_defn
from heat.engine import scheduler
from heat.engine import service_software_config
from heat.engine import software_config_io as swc_io
from heat.engine.waiting import takeover
from heat.engine.waiting import wake_ups

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine.resources.openstack.heat import software_deployment

Deployment: typing.TypeAlias = 'software_deployment.SoftwareDeployment'
State = states.State
Code = states.Code
Do = plan.Do
# A software config, with objects for its inputs and outputs.
Source = dict[str, Any]

# Ten of the agent's polls, or about the time that a server takes to boot.
_DEFER_AFTER_SECONDS = 300
_DELETED = 'deleted'


@dataclasses.dataclass
class Wait:
    """A resource's action that is waiting for a run."""

    action: str
    run_action: str
    changed: bool
    # Tells which progress note has had its event.
    progress_event_at: datetime.datetime | None = None


def deployment_id_of(rsrc: Deployment) -> str:
    # An ID that is the resource's UUID is known before its first run.
    return str(rsrc.resource_id or rsrc.uuid)


def target_of(rsrc: Deployment, server_id: object) -> service.Target:
    stack = rsrc.stack
    root_stack_id = rsrc.root_stack_id or stack.id
    project_id = (db_resources.project_of(rsrc.context, root_stack_id)
                  if stack.owner_id else None)
    return service.Target(
        project_id or stack.tenant_id, deployment_id_of(rsrc),
        str(server_id or ''), stack.id, root_stack_id, rsrc.name)


class Driver:
    def __init__(self, rsrc: Deployment) -> None:
        self._rsrc = rsrc
        self._cnxt = rsrc.context
        self._configs = service_software_config.SoftwareConfigService()

    @property
    def _id(self) -> str:
        return deployment_id_of(self._rsrc)

    @functools.cached_property
    def _target(self) -> service.Target:
        return target_of(self._rsrc, self._rsrc.properties['server'])

    def _record(self) -> db_runs.Record:
        return service.record(self._cnxt, self._id)

    def _properties(self, definition: rsrc_defn.ResourceDefinition
                    ) -> properties.Properties:
        props: properties.Properties = definition.properties(
            self._rsrc.properties_schema, self._cnxt)
        return props

    def is_held(self, props: properties.Properties,
                action: str = plan.UPDATE) -> bool:
        flag = props[holds.PROPERTY]
        if flag and action == plan.DELETE:
            # A group's member has a copy of the hold, which no batch will
            # come to refresh once it has been removed.
            flag = db_resources.parent_data(
                self._cnxt, self._rsrc.stack.id,
                schema.GROUP_IS_HELD) != 'False'
        return bool(flag or holds.held_servers(self._cnxt, [props['server']]))

    # Beginning an action

    def _obstacle(self, props: properties.Properties, action: str,
                  record: db_runs.Record) -> Code | None:
        """Say why no run is to be issued now, if none is."""
        if self.is_held(props, action):
            return Code.HELD
        if (action in (plan.CREATE, plan.UPDATE)
                and self._rsrc.name in self._turn().waiting):
            return Code.NOT_REACHED
        if (props[schema.ON_UNREACHABLE] == schema.DEFER
                and props['signal_transport'] != 'NO_SIGNAL'):
            target = target_of(self._rsrc, props['server'])
            if unreachable.is_away(self._cnxt, target.project_id,
                                   target.server_id, record):
                return Code.UNREACHABLE
        return None

    def _turn(self) -> turns.Turn:
        return turns.of_members(self._cnxt, self._rsrc.stack)

    def would_go_on_without(self, props: properties.Properties) -> bool:
        return self._obstacle(props, plan.UPDATE, self._record()) is not None

    def needs_update(self, props: properties.Properties) -> bool:
        """Tell whether a deployment that has not changed has work to do."""
        record = self._record()
        obstacle = self._obstacle(props, plan.UPDATE, record)
        history, held = _history(record), obstacle is not None
        if history.deferred:
            # A later batch brings a member's new config. The old may be gone.
            if not (self._source(props) or history.deferred.code == Code.HELD):
                return False
            return not held or obstacle is Code.UNREACHABLE and (
                history.deferred.code not in (obstacle, Code.WOULD_REPLACE))
        if history.latest is None and history.last_attempt is None:
            return False
        with contextlib.suppress(exception.NotFound):
            source = self._rsrc.load_config(props['config'])
            return plan.next_step(plan.UPDATE, history, plan.Wanted(
                _triggers(source, props), _content(source, props),
                held=held)).do is not Do.NOTHING
        return False

    def _source(self, props: properties.Properties) -> Source | None:
        with contextlib.suppress(exception.NotFound):
            return dict(self._rsrc.load_config(props['config']))
        return None

    def _last_source(self, record: db_runs.Record) -> Source | None:
        """Take the last run's config back to what it was derived from."""
        if record.deployment is None:
            return None
        source = dict(self._rsrc.load_config(record.deployment.config_id))
        source['inputs'] = [
            swc_io.InputConfig(**{key: value for key, value
                                  in item.as_dict().items() if key != 'value'})
            for item in source['inputs']
            if item.name() not in self._rsrc.DERIVED_CONFIG_INPUTS]
        return source

    def would_miss(self, definition: rsrc_defn.ResourceDefinition) -> bool:
        """Tell whether an update that has not come would run an UPDATE."""
        props, record = self._properties(definition), self._record()
        source = self._rsrc.load_config(props['config'])
        history = _history(record)
        if history.deferred or plan.behind(history, _triggers(source, props)):
            return False  # that is on record already
        stored = self._properties(self._rsrc.frozen_definition())
        changed = any(props[name] != stored[name] for name in props
                      if name not in schema.PROPERTIES)
        return plan.next_step(plan.UPDATE, history, plan.Wanted(
            _triggers(source, props), _content(source, props),
            changed=changed)) == plan.Step(Do.ISSUE, plan.UPDATE)

    def begin_update(self, definition: rsrc_defn.ResourceDefinition,
                     tmpl_diff: rsrc_defn.ResourceDefinition.Diff | None,
                     prop_diff: abc.Collection[str] | None) -> Wait | None:
        before = self._rsrc.properties
        self._rsrc.properties = self._properties(definition)
        changed = bool(
            set(prop_diff or ()).difference(schema.PROPERTIES)
            or tmpl_diff is None or _essence(tmpl_diff.old_defn) != _essence(
                tmpl_diff.new_defn))
        return self.begin(plan.UPDATE, changed, definition, before)

    def begin_delete(self) -> Wait | None:
        record, rsrc = self._record(), self._rsrc
        if record.deferred and record.deployment:
            # Undo what the server has run, and not what it was going to.
            rsrc.properties = self._properties(rsrc.t.freeze(properties={
                **rsrc.properties.data,
                'input_values': record.deployment.input_values}))
        if not rsrc.properties['server'] or rsrc.step.recall(_DELETED):
            return None
        # The legacy engine deletes a config that a failed update replaced.
        source = self._source(rsrc.properties) or self._last_source(record)
        return self.begin(plan.DELETE, source=source) if source else None

    def begin(self, action: str, changed: bool = False,
              definition: rsrc_defn.ResourceDefinition | None = None,
              before: properties.Properties | None = None,
              source: Source | None = None) -> Wait | None:
        """Take an action's next step. Return what to wait for, if anything."""
        rsrc, props = self._rsrc, self._rsrc.properties
        self._fetch_signal()
        record = self._record()
        obstacle = self._obstacle(props, action, record)
        if obstacle is Code.NOT_REACHED and not self._source(props):
            return None
        source = source or rsrc.load_config(props['config'])
        wanted = plan.Wanted(
            _triggers(source, props), _content(source, props),
            takeover.digest(_essence(definition or rsrc.t).render_hot()),
            changed, obstacle is not None)
        replaces = action == plan.UPDATE and _would_replace(source, props,
                                                            record)
        if replaces and not wanted.held:
            raise resource.UpdateReplace(rsrc.name)
        if obstacle and action in (plan.CREATE, plan.UPDATE):
            self._defer(action, obstacle, record, wanted, replaces, before)
            return None

        step = plan.next_step(action, _history(record), wanted)
        if step.action is None:
            self._settle(action, record)
        elif obstacle is Code.UNREACHABLE:
            self._skip(action, obstacle, _('its server is unreachable'))
        elif step.do is Do.SKIP:
            self._skip(action, Code.HELD, self._why_held())
        elif action == plan.DELETE and self._would_undo(_has_failed(record)):
            self._skip(action, Code.WOULD_UNDO,
                       _('it would undo a later run on that server'))
        elif step.do is Do.AWAIT:
            service.set_limits(self._cnxt, self._id, self._limits())
            return Wait(action, step.action, changed)
        elif self._ended_unseen(record, step.action, wanted):
            return Wait(action, step.action, changed)
        else:
            try:
                if self._issue(step.action, source, wanted, record):
                    return Wait(action, step.action, changed)
            except exception.ServerHeld:  # it was held a moment ago
                return self.begin(action, changed, definition, before, source)
            if step.action == plan.RESUME != action:
                return self.begin(action, changed, definition, before, source)
        return None

    def _ended_unseen(self, record: db_runs.Record, action: str,
                      wanted: plan.Wanted) -> bool:
        """Tell whether this action's run ended while it had no engine."""
        run = record.latest
        return bool(run and run.ended_at and run.code != Code.UNREACHABLE
                    and (run.action, run.content) == (action, wanted.content)
                    and self._rsrc.step.was_under_way_at(run.ended_at))

    def _limits(self) -> service.Limits:
        props = self._rsrc.properties
        found = {name: props[name] for name in schema.LIMITS}
        if props[schema.ON_UNREACHABLE] != schema.DEFER:
            return {**found, schema.ON_UNREACHABLE: None}
        return {**found, schema.ON_UNREACHABLE: schema.DEFER,
                schema.DELIVERY_TIMEOUT: (found[schema.DELIVERY_TIMEOUT]
                                          or _DEFER_AFTER_SECONDS)}

    def _issue(self, action: str, source: Source, wanted: plan.Wanted,
               record: db_runs.Record) -> bool:
        """Start a run, and tell whether it is to be waited for."""
        rsrc, props = self._rsrc, self._rsrc.properties
        waits = props['signal_transport'] != 'NO_SIGNAL'
        if waits and not props['server']:
            raise exception.Error(_(
                'Deployment %s has no server: its ID is null or empty.')
                % rsrc.name)
        quotas.check_configs(self._cnxt)
        if record.deployment is None:
            quotas.check_deployments(self._cnxt)
        elif rsrc.fetches_signals:
            self._configs.discard_signals(self._cnxt, record.deployment)
        body = rsrc.derive_config(action, source)
        config = derive.Config(body.pop('name'), body.pop('group'), body)
        if rsrc.resource_id is None:
            rsrc.resource_id_set(rsrc.uuid)
        service.start(self._cnxt, self._target, service.Request(
            action, config, props['input_values'], waits, self._limits(),
            rsrc.stack.stack_user_project_id, wanted.content,
            wanted.definition))
        if action == plan.CREATE and rsrc.replaces:
            # The one that it replaces may be waiting for a DELETE run there.
            wake_ups.send(self._cnxt, rsrc.stack.id, rsrc.name)
        return bool(waits)

    def signal_url(self) -> str:
        return run_urls.issue(capability.api_url(self._cnxt), self._id,
                              self._record())

    def _defer(self, action: str, obstacle: Code, record: db_runs.Record,
               wanted: plan.Wanted, replaces: bool,
               before: properties.Properties | None) -> None:
        baseline = None
        if wanted.changed and before is not None:
            # In case no run says what the server is up to date with.
            baseline = 'unknown'
            with contextlib.suppress(exception.NotFound):
                baseline = _content(self._rsrc.load_config(before['config']),
                                    before)
            wanted = dataclasses.replace(wanted,
                                         changed=baseline != wanted.content)
        owed = plan.next_step(action, _history(record), wanted).action
        code = obstacle
        if obstacle is Code.NOT_REACHED and record.deferred:
            code = Code(str(record.deferred.code))  # the first cause stands
        if replaces and owed != plan.CREATE:
            owed, code = plan.CREATE, Code.WOULD_REPLACE
        if owed is None:
            return self._settle(action, record)
        service.defer(self._cnxt, self._target, owed, code, wanted.content,
                      baseline)
        if obstacle is Code.NOT_REACHED:
            return
        warning = (_(' The server goes without it until then.')
                   if owed == plan.CREATE else '')
        release = (_('it can be reached') if obstacle is Code.UNREACHABLE
                   else _('it is released') if self._is_held_by_api()
                   else _('%s is unset') % holds.PROPERTY)
        self._rsrc.note(_(
            '%(action)s run on server %(server)s deferred until %(release)s.'
            '%(warning)s') % {
                'action': owed, 'release': release,
                'server': self._target.server_id, 'warning': warning})

    def _skip(self, action: str, code: Code, why: str) -> None:
        service.skip(self._cnxt, self._target, action, code)
        self._note_skipped(action, why)

    def _note_skipped(self, action: str, why: str) -> None:
        self._rsrc.note(_('%(action)s run skipped: %(why)s.')
                        % {'action': action, 'why': why})

    def _settle(self, action: str, record: db_runs.Record) -> None:
        """Close the runs that the template no longer asks for."""
        if action != plan.UPDATE:
            return
        if record.deferred:
            service.drop_deferred(self._cnxt, self._id)
        if record.last_attempt and record.last_attempt.state in states.OPEN:
            service.cancel(self._cnxt, self._id, Code.NOT_NEEDED,
                           service.CANCELLED)

    def _would_undo(self, failed: bool = False) -> bool:
        """Tell whether a DELETE run would come after a successor's CREATE.

        That order is what a replacement asks for, unless it follows a failure
        or the deployment has been elsewhere in between.
        """
        rsrc = self._rsrc
        if rsrc.id is None or not (failed or rsrc.stack.convergence):
            return False  # on legacy, a successor is always the replacement
        successors = (
            service.record(self._cnxt, row.physical_resource_id).deployment
            for row in db_resources.generations(self._cnxt, rsrc.stack.id,
                                                rsrc.name)
            if row.id > rsrc.id and row.physical_resource_id
            and row.action != plan.DELETE
            and (failed or row.id != rsrc.replaced_by))
        return any(each and each.server_id == rsrc.properties['server']
                   for each in successors)

    # Waiting

    def _fetch_signal(self) -> None:
        if self._rsrc.fetches_signals and (
                before := self._record()).deployment:
            self._configs.fetch_signal(self._cnxt, self._id)
            # Whatever the agent sent before it moved on has now been read.
            if before.latest and limits.is_lost(before.latest):
                service.lose(self._cnxt, self._id)

    def _report_progress(self, wait: Wait, record: db_runs.Record) -> None:
        run = record.latest
        if run and run.progress_event_at not in (None, wait.progress_event_at):
            wait.progress_event_at = run.progress_event_at
            self._rsrc.note(_('Progress: %s') % inert.line(run.progress),
                            'SIGNAL')

    def has_ended(self, wait: Wait) -> bool:
        """Tell whether an action is over. Raise if its run has failed."""
        self._fetch_signal()
        record = self._record()
        row = record.deployment
        if wait.action == plan.DELETE and (row is None
                                           or self._gives_up_delete()):
            return True
        if row is None:
            raise exception.Error(_('Deployment %s was deleted while it was '
                                    'being waited for.') % self._id)
        self._report_progress(wait, record)
        if row.status == 'FAILED':
            return self._after_failure(wait, record)
        if row.status != 'COMPLETE':
            return self._is_held_by_api() and self._go_on_without(wait)
        if wait.run_action == plan.RESUME != wait.action:
            return self._plan_again(wait)
        return True

    def _after_failure(self, wait: Wait, record: db_runs.Record) -> bool:
        run = record.latest
        assert run
        if run.code == Code.UNREACHABLE:
            return self._plan_again(wait)
        failure = _('Deployment to server failed: %s') % explain.failure(
            record)
        if not (wait.run_action in (plan.CREATE, plan.UPDATE)
                and self._turn().tolerates_failure):
            raise exception.Error(failure)
        service.defer(self._cnxt, self._target, wait.run_action,
                      Code.FAILURE_TOLERATED, run.content)
        self._rsrc.note(failure)
        return True

    def _plan_again(self, wait: Wait) -> bool:
        """Take an action's next step, and tell whether it was the last."""
        definition = self._rsrc.t.freeze(properties=self._rsrc.properties.data)
        following = (self.begin_delete() if wait.action == plan.DELETE
                     else self.begin(wait.action, wait.changed, definition))
        if following:
            wait.run_action = following.run_action
        return following is None

    def _is_held_by_api(self) -> bool:
        server_id = self._target.server_id
        return holds.BY_API in holds.held_by(
            self._cnxt, [server_id], self._target.project_id
        ).get(server_id, ())

    def _go_on_without(self, wait: Wait) -> bool:
        """Stop waiting for a server that has been held meanwhile."""
        if wait.run_action not in plan.LASTING:
            service.cancel(self._cnxt, self._id, Code.HELD,
                           f'{service.CANCELLED} Its server was held.')
            self._note_skipped(wait.run_action, self._why_held())
        return wait.action not in plan.LASTING or self._plan_again(wait)

    def _why_held(self) -> str:
        if self._is_held_by_api():
            return str(_('its server is held'))
        return str(_('%s is set') % holds.PROPERTY)

    def _gives_up_delete(self) -> bool:
        if self.is_held(self._rsrc.properties, plan.DELETE):
            self._note_skipped(plan.DELETE, self._why_held())
            return True
        server = db_servers.get(self._cnxt, self._target.project_id,
                                self._target.server_id)
        return self._would_undo() or not (
            server and server.is_known_to_heat_only
            or self._rsrc.server_exists())

    def cancel(self) -> str | None:
        """Give up on the run that is out. Return why it had not ended."""
        record, stack = self._record(), self._rsrc.stack
        if not (record.deployment and record.latest
                and record.latest.state in states.OPEN):
            return None
        cause = explain.Explainer(self._cnxt).diagnose(record)['message']
        timed_out = isinstance(sys.exception(), scheduler.Timeout) or (
            stack.action in (plan.CREATE, plan.UPDATE)
            and stack.time_remaining() <= 1)
        state, code = ((State.TIMED_OUT, Code.STACK_TIMEOUT) if timed_out
                       else (State.CANCELLED, Code.STACK_STOPPED))
        service.cancel(self._cnxt, self._id, code,
                       f'{service.CANCELLED} {cause}', state=state)
        return cause

    def delete(self) -> None:
        # Afterwards, nothing else would tell a successor that DELETE has run.
        self._rsrc.step.note(_DELETED, True)
        service.delete(self._cnxt, self._id, with_resource=True)

    def before_status_change(self, action: str, status: str) -> None:
        """Put on record a CREATE that only the present status shows is due."""
        rsrc, old = self._rsrc, (self._rsrc.action, self._rsrc.status)
        if old == ('CHECK', 'FAILED') and action == plan.UPDATE:
            code = Code.UNHEALTHY
        elif (old in (('CREATE', 'IN_PROGRESS'), ('CREATE', 'FAILED'))
              and action != plan.DELETE
              and (action != plan.CREATE or status == 'FAILED')
              and not self._record().runs):
            code = Code.NOT_STARTED
        else:
            return
        stored = rsrc.frozen_definition().render_hot().get('properties', {})
        service.defer(self._cnxt, target_of(rsrc, stored.get('server')),
                      plan.CREATE, code)

    # Attributes

    def outputs(self) -> dict[str, Any]:
        row = self._record().deployment
        return row and row.output_values or {}

    def may_get_late_result(self) -> bool:
        return self._record().deferred is not None

    def attribute(self, name: str) -> object:
        stored = self._properties(self._rsrc.frozen_definition())
        if name == schema.HELD:
            return self.is_held(stored)
        if self._rsrc.action == 'INIT':
            return None
        if name == schema.SERVER_ID:
            return stored['server']
        if name == schema.DEFERRED_BECAUSE:
            return self.attribute(schema.DEFERRED) and _cause(self._record())
        if name == schema.DEFERRED:
            source = {}
            with contextlib.suppress(exception.NotFound):
                source = self._rsrc.load_config(stored['config'])
            return plan.behind(_history(self._record()),
                               _triggers(source, stored))
        return None


def _history(record: db_runs.Record) -> plan.History:
    return plan.History(record.latest, record.last_attempt, record.deferred)


def _cause(record: db_runs.Record) -> str | None:
    """Say why a run is owed: how the last one ended, unless it was put off."""
    if record.deferred:
        return record.deferred.code
    unfinished = (run.state for run in (record.last_attempt, record.latest)
                  if run and run.state != State.SUCCEEDED)
    return next(unfinished, None)


def _has_failed(record: db_runs.Record) -> bool:
    attempt, deferred = record.last_attempt, record.deferred
    if attempt is None:
        return bool(deferred and deferred.code == Code.NOT_STARTED)
    return attempt.state != State.SUCCEEDED and not (
        attempt.action == plan.DELETE and attempt.state in states.OPEN)


def _triggers(source: Source, props: properties.Properties) -> set[str]:
    if source.get('group') == 'component':
        return derive.component_actions(source['config'])
    return set(props['actions'])


def _content(source: Source, props: properties.Properties) -> str:
    """Digest what a run would do. Replacing a config changes no more."""
    return takeover.digest([
        [source.get(key) for key in ('group', 'config', 'options')],
        [item.as_dict() for item in source['inputs'] + source['outputs']],
        props['input_values'] or {}, props['name']])


def _essence(definition: rsrc_defn.ResourceDefinition
             ) -> rsrc_defn.ResourceDefinition:
    """Leave out of a definition the properties whose change runs nothing."""
    given = definition.freeze().render_hot().get('properties') or {}
    essence: rsrc_defn.ResourceDefinition = definition.freeze(properties={
        name: value for name, value in given.items()
        if name not in schema.PROPERTIES})
    return essence


def _would_replace(source: Source, props: properties.Properties,
                   record: db_runs.Record) -> bool:
    if record.deployment is None:
        return False
    applied = derive.input_values(record.deployment.config.config)
    values = props['input_values'] or {}
    return any(values.get(item.name(), item.default()) != applied[item.name()]
               for item in source['inputs']
               if item.replace_on_change() and item.name() in applied)
