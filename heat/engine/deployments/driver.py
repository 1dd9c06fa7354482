# SPDX-License-Identifier: Apache-2.0

"""Carrying out the plan for a deployment resource."""

from collections import abc
import dataclasses
import datetime
import functools
import sys

from heat.common import capability
from heat.common import exception
from heat.common.i18n import _
from heat.common import inert
from heat.common import storable
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import derive
from heat.engine.deployments import explain
from heat.engine.deployments import limits
from heat.engine.deployments import lookup
from heat.engine.deployments import obstacles
from heat.engine.deployments import plan
from heat.engine.deployments import quotas
from heat.engine.deployments import run_urls
from heat.engine.deployments import schema
from heat.engine.deployments import secrecy
from heat.engine.deployments import service
from heat.engine.deployments import states
from heat.engine.deployments import turns
from heat.engine.deployments import wants
from heat.engine.guests import holds
from heat.engine import hidden_values
from heat.engine import properties
from heat.engine import resource
from heat.engine import rsrc_defn
from heat.engine import scheduler
from heat.engine import service_software_config
from heat.engine.waiting import takeover
from heat.engine.waiting import wake_ups

State = states.State
Code = states.Code
Do = plan.Do

_DELETED = 'deleted'
_UNHEALTHY = 'CHECK', 'FAILED'


@dataclasses.dataclass
class Wait:
    """A resource's action that is waiting for a run."""

    action: str
    run_action: str
    changed: bool
    # Its run has only just been published.
    is_new: bool = False
    # Tells which progress note has had its event.
    progress_event_at: datetime.datetime | None = None


def _is_no_failure(record: db_runs.Record) -> bool:
    """Tell whether a run only went astray while its server was away."""
    run = record.latest
    return bool(run and (run.code == Code.UNREACHABLE
                         or run.state == State.LOST and record.deferred
                         and run.is_last_attempt))


class Driver:
    def __init__(self, rsrc: lookup.Deployment) -> None:
        self._rsrc = rsrc
        self._cnxt = rsrc.context
        self._configs = service_software_config.SoftwareConfigService()

    @property
    def _id(self) -> str:
        return lookup.deployment_id(self._rsrc)

    @functools.cached_property
    def _target(self) -> service.Target:
        return lookup.target(self._rsrc, self._rsrc.properties['server'])

    def _record(self) -> db_runs.Record:
        return lookup.record(self._rsrc)

    # Beginning an action

    def begin_update(self, definition: rsrc_defn.ResourceDefinition,
                     tmpl_diff: rsrc_defn.ResourceDefinition.Diff | None,
                     prop_diff: abc.Collection[str] | None) -> Wait | None:
        before = self._rsrc.properties
        self._rsrc.properties = wants.properties_in(self._rsrc, definition)
        changed = bool(
            set(prop_diff or ()).difference(schema.PROPERTIES)
            or tmpl_diff is None or wants.essence(tmpl_diff.old_defn)
            != wants.essence(tmpl_diff.new_defn))
        return self.begin(plan.UPDATE, changed, definition, before)

    def begin_delete(self) -> Wait | None:
        record, rsrc = self._record(), self._rsrc
        if record.deployment and (record.deferred
                                  or obstacles.has_failed(record)):
            # Undo what the server was given, whatever the resource stored.
            rsrc.properties = wants.properties_in(rsrc, rsrc.t.freeze(
                properties={**rsrc.properties.data,
                            'input_values': record.deployment.input_values}))
        if not rsrc.properties['server'] or rsrc.step.recall(_DELETED):
            return None
        # The legacy engine deletes a config that a failed update replaced.
        source = (wants.source(rsrc, rsrc.properties)
                  or wants.last_source(rsrc, record))
        if source is None:
            return None
        if plan.DELETE in wants.triggers(source, rsrc.properties):
            obstacles.await_release(rsrc)
        return self.begin(plan.DELETE, source=source)

    def begin(self, action: str, changed: bool = False,
              definition: rsrc_defn.ResourceDefinition | None = None,
              before: properties.Properties | None = None,
              source: wants.Source | None = None) -> Wait | None:
        """Take an action's next step. Return what to wait for, if anything."""
        rsrc, props = self._rsrc, self._rsrc.properties
        self._fetch_signal()
        record = db_runs.Record() if rsrc.is_new else self._record()
        rsrc.is_new = False
        obstacle = obstacles.first(rsrc, props, action, record)
        if obstacle is Code.NOT_REACHED and not wants.source(rsrc, props):
            return None
        source = source or rsrc.load_config(props['config'])
        wanted = plan.Wanted(
            wants.triggers(source, props), wants.content(source, props),
            takeover.digest(wants.essence(definition or rsrc.t).render_hot()),
            changed, obstacle is not None)
        replaces = action == plan.UPDATE and wants.would_replace(
            source, props, record)
        if replaces and not wanted.held:
            raise resource.UpdateReplace(rsrc.name)
        if obstacle and action in (plan.CREATE, plan.UPDATE):
            self._defer(action, obstacle, record, wanted, replaces, before)
            return None

        step = plan.next_step(action, lookup.history(record), wanted)
        if step.action is None:
            self._settle(action, record)
        elif obstacle is Code.UNREACHABLE:
            self._skip(action, obstacle, _('its server is unreachable'))
        elif step.do is Do.SKIP:
            self._skip(action, Code.HELD, self._why_held())
        elif action == plan.DELETE and obstacles.would_undo(
                rsrc, obstacles.has_failed(record)):
            self._skip(action, Code.WOULD_UNDO,
                       _('it would undo a later run on that server'))
        elif self._was_never_created(action, wanted, record):
            self._note_skipped(action, _('CREATE never ran on its server'))
        elif step.do is Do.AWAIT:
            self._take_up(record)
            return Wait(action, step.action, changed)
        elif self._ended_unseen(record, step.action, wanted):
            return Wait(action, step.action, changed)
        else:
            try:
                if self._issue(step.action, source, wanted, record):
                    return Wait(action, step.action, changed, is_new=True)
            except exception.ServerHeld:  # it was held a moment ago
                return self.begin(action, changed, definition, before, source)
            if step.action == plan.RESUME != action:
                return self.begin(action, changed, definition, before, source)
        return None

    def _was_never_created(self, action: str, wanted: plan.Wanted,
                           record: db_runs.Record) -> bool:
        """Skip an action that has nothing on the server to act on."""
        return (action not in (plan.CREATE, plan.UPDATE)
                and plan.CREATE in wanted.triggers
                and plan.lacks_create(lookup.history(record))
                and service.skip_unless_created(self._cnxt, self._target,
                                                action))

    def _take_up(self, record: db_runs.Record) -> None:
        """Get ready to wait for a run that is already out."""
        run_limits = wants.limits(self._rsrc.properties)
        server = record.deferred and db_servers.get(
            self._cnxt, self._target.project_id, self._target.server_id)
        # While Heat went on without it, a restart may have cost the server
        # its script, or Zaqar may have dropped its list.
        if server and server.is_pushed:
            service.republish(self._cnxt, server.row)
        elif server:
            run_limits = {**run_limits, schema.FAIL_IF_LOST: True}
        service.set_limits(self._cnxt, self._id, run_limits)

    def _ended_unseen(self, record: db_runs.Record, action: str,
                      wanted: plan.Wanted) -> bool:
        """Tell whether this action's run ended while it had no engine."""
        run = record.latest
        return bool(run and run.ended_at and not _is_no_failure(record)
                    and (run.action, run.content) == (action, wanted.content)
                    and self._rsrc.step.was_under_way_at(run.ended_at))

    def _issue(self, action: str, source: wants.Source, wanted: plan.Wanted,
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
        else:
            rsrc.revoke_signal_credentials()
        body = rsrc.derive_config(action, source)
        name = body.pop('name')
        config = derive.Config(name and storable.text(name)[:255],
                               body.pop('group'), body)
        config = secrecy.noted_in(config, hidden_values.of_tree(
            self._cnxt, self._target.root_stack_id), record)
        if rsrc.resource_id is None:
            rsrc.resource_id_set(rsrc.uuid)
        service.start(self._cnxt, self._target, service.Request(
            action, config, props['input_values'], waits, wants.limits(props),
            rsrc.stack.stack_user_project_id, wanted.content,
            wanted.definition))
        if action == plan.CREATE and rsrc.replaces:
            # The one that it replaces may be waiting for a DELETE run there.
            wake_ups.send(self._cnxt, rsrc.stack.id, rsrc.name)
        return bool(waits)

    def signal_url(self) -> str:
        return run_urls.issue(
            capability.api_url(self._cnxt), self._id,
            self._record() if self._rsrc.resource_id else db_runs.Record())

    def _defer(self, action: str, obstacle: Code, record: db_runs.Record,
               wanted: plan.Wanted, replaces: bool,
               before: properties.Properties | None) -> None:
        baseline = None
        if wanted.changed and before is not None:
            # In case no run says what the server is up to date with.
            source = wants.source(self._rsrc, before)
            baseline = wants.content(source, before) if source else 'unknown'
            wanted = dataclasses.replace(wanted,
                                         changed=baseline != wanted.content)
        owed = plan.next_step(action, lookup.history(record), wanted).action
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
        was_new, wait.is_new = wait.is_new, False
        if was_new and not self._rsrc.may_have_news:
            return False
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
        self._end_deferral(wait, record)
        return True

    def _end_deferral(self, wait: Wait, record: db_runs.Record) -> None:
        """The run that was waited for has taken a deferred one's place."""
        if record.deferred and wait.run_action in plan.LASTING:
            service.drop_deferred(self._cnxt, self._id)

    def _after_failure(self, wait: Wait, record: db_runs.Record) -> bool:
        run = record.latest
        assert run
        if _is_no_failure(record):
            return self._plan_again(wait)
        self._end_deferral(wait, record)
        failure = _('Deployment to server failed: %s') % explain.failure(
            self._cnxt, record)
        turn = turns.of_members(self._cnxt, self._rsrc.stack)
        if not (turn.tolerates_failure
                and wait.run_action in (plan.CREATE, plan.UPDATE)):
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
        if obstacles.is_held(self._rsrc, self._rsrc.properties, plan.DELETE):
            self._note_skipped(plan.DELETE, self._why_held())
            return True
        server = db_servers.get(self._cnxt, self._target.project_id,
                                self._target.server_id)
        return obstacles.would_undo(self._rsrc) or not (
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

    def adopt(self) -> None:
        """Take over the runs of the resource that was abandoned."""
        rsrc = self._rsrc
        if not service.adopt(self._cnxt, self._target) and (
                plan.CREATE in wants.triggers(
                    wants.source(rsrc, rsrc.properties) or {},
                    rsrc.properties)):
            service.defer(self._cnxt, self._target, plan.CREATE, Code.HELD)

    def before_status_change(self, action: str, status: str) -> None:
        """Put on record a CREATE that only the present status shows is due."""
        rsrc, old = self._rsrc, (self._rsrc.action, self._rsrc.status)
        rsrc.is_new = rsrc.action == rsrc.INIT and rsrc.stack.convergence
        if old == _UNHEALTHY and (action, status) == ('CHECK', 'COMPLETE'):
            return service.mark_healthy(self._cnxt, self._id)
        if (old == _UNHEALTHY and action == plan.UPDATE
                or (action, status) == _UNHEALTHY
                and rsrc.action != rsrc.INIT):
            code = Code.UNHEALTHY
        elif (old in (('CREATE', 'IN_PROGRESS'), ('CREATE', 'FAILED'))
              and action != plan.DELETE
              and (action != plan.CREATE or status == 'FAILED')
              and not self._record().runs):
            code = Code.NOT_STARTED
        else:
            return
        stored = rsrc.frozen_definition().render_hot().get('properties', {})
        service.defer(self._cnxt, lookup.target(rsrc, stored.get('server')),
                      plan.CREATE, code)
