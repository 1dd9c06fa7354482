# SPDX-License-Identifier: Apache-2.0

"""What a deployment resource does: it plans, starts a run, and waits for it.

rules/plan.py decides each step, and this carries it out.
"""

from collections import abc
import dataclasses
import functools
import random
import sys
import time
from typing import Any
from typing import Concatenate
from typing import ParamSpec
from typing import TypedDict
from typing import TypeVar

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.common import exception
from heat.common import excerpts
from heat.common.i18n import _
from heat.common import storable
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.convergence import pace
from heat.engine.convergence import waiter
from heat.engine.convergence import wake_ups
from heat.engine import resource
from heat.engine import scheduler
from heat.engine import service_software_config
from heat.engine.software import definitions
from heat.engine.software import explain
from heat.engine.software import facts
from heat.engine.software import holds
from heat.engine.software import quotas
from heat.engine.software.rules import derive
from heat.engine.software.rules import limits
from heat.engine.software.rules import plan
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import schema
from heat.engine.software import secrecy
from heat.engine.software import signal_urls
from heat.engine.software import timeouts

State = states.State
Code = states.Code
Do = plan.Do
Definition = definitions.Definition
Properties = definitions.Properties
_P = ParamSpec('_P')
_T = TypeVar('_T')

_DELETED = 'deleted'
_UNHEALTHY = 'CHECK', 'FAILED'
# The server's own update may be waiting for this very DELETE.
_RELEASE_SECONDS = 30


class Wait(TypedDict):
    """A resource's action that is waiting for a run. It is stored as JSON."""

    action: str
    run_action: str
    changed: bool
    # Its run has only just been started.
    is_new: bool
    # Tells which progress note has had its event.
    progress_event_at: str | None


class Driver:
    """It lasts for one call by the resource, since it keeps what it reads."""

    def __init__(self, rsrc: definitions.Deployment) -> None:
        self._rsrc = rsrc
        self._cnxt = rsrc.context
        self._facts = facts.of(rsrc)

    @property
    def _id(self) -> str:
        return facts.deployment_id(self._rsrc)

    @functools.cached_property
    def _target(self) -> runs.Target:
        return self._facts.target(self._rsrc, self._rsrc.properties['server'])

    def _record(self) -> db_runs.Record:
        return self._facts.record(self._rsrc)

    def _change(self, operation: abc.Callable[
            Concatenate[context.RequestContext, _P], _T],
            *args: _P.args, **kwargs: _P.kwargs) -> _T:
        self._facts.forget(self._rsrc)
        return operation(self._cnxt, *args, **kwargs)

    # Where it stands. These only read.

    def would_go_on_without(self, definition: Definition) -> bool:
        return self._facts.obstacle(
            self._rsrc, definitions.properties_in(self._rsrc, definition),
            plan.UPDATE) is not None

    def has_work(self, props: Properties) -> bool:
        """Tell whether a deployment that has not changed needs an update."""
        if not self._record().runs:
            return False
        source = self._facts.config_if_any(props)
        return plan.has_work(self._record(), plan.Wanted(
            definitions.triggers(source or {}, props),
            definitions.content(source, props) if source else None,
            obstacle=self._facts.obstacle(self._rsrc, props, plan.UPDATE)))

    def outputs(self) -> dict[str, Any]:
        row = self._record().deployment
        return row and row.output_values or {}

    def may_get_late_result(self) -> bool:
        return self._record().deferred is not None

    def attribute(self, name: str) -> object:
        stored = self._stored_properties()
        if name == schema.HELD:
            return self._facts.is_held(stored)
        if self._rsrc.action == self._rsrc.INIT:
            return None
        if name == schema.SERVER_ID:
            return stored['server']
        owed = plan.behind(self._record(), definitions.triggers(
            self._facts.config_if_any(stored) or {}, stored))
        return (owed if name == schema.DEFERRED
                else owed and plan.cause(self._record()))

    def _stored_properties(self) -> Properties:
        return definitions.properties_in(self._rsrc,
                                         self._rsrc.frozen_definition())

    # Beginning an action

    def begin_update(self, definition: Definition,
                     tmpl_diff: Definition.Diff | None,
                     prop_diff: abc.Collection[str] | None) -> Wait | None:
        before = self._rsrc.properties
        self._rsrc.take_properties(definition)
        changed = bool(
            set(prop_diff or ()).difference(schema.PROPERTIES)
            or tmpl_diff is None
            or definitions.without_controls(tmpl_diff.old_defn)
            != definitions.without_controls(tmpl_diff.new_defn))
        return self.begin(plan.UPDATE, changed, definition, before)

    def begin_delete(self) -> Wait | None:
        record, rsrc = self._record(), self._rsrc
        if not rsrc.properties['server'] or rsrc.step.recall(_DELETED):
            return None
        # The legacy engine deletes a config that a failed update replaced.
        source = (self._facts.config_if_any(rsrc.properties)
                  or definitions.last_source(rsrc, record))
        if source is None:
            return None
        triggers = definitions.triggers(source, rsrc.properties)
        if record.deployment and plan.has_other_values(
                record, triggers,
                definitions.content(source, rsrc.properties)):
            # Undo what the server was given, whatever the resource stored.
            rsrc.take_properties(rsrc.t.freeze(
                properties={**rsrc.properties.data,
                            'input_values': record.deployment.input_values}))
        if plan.DELETE in triggers:
            self._heed_coming_hold()
        return self.begin(plan.DELETE, source=source)

    def _heed_coming_hold(self) -> None:
        """Go by the hold that an update is giving a server, for a DELETE.

        A deployment that has been removed no longer depends on its server.
        """
        step, props = self._rsrc.step, self._rsrc.properties
        coming = self._facts.coming_hold(props)
        if coming:
            self._facts.take_as_held(props)
        elif coming is False and time.time() < step.keep(
                'released_by', time.time() + _RELEASE_SECONDS):
            step.rest(0)

    def begin(self, action: str, changed: bool = False,
              definition: Definition | None = None,
              before: Properties | None = None,
              source: definitions.Source | None = None) -> Wait | None:
        """Take an action's next step. Return what to wait for, if anything."""
        rsrc, props = self._rsrc, self._rsrc.properties
        self._fetch_signal()
        record = self._record()
        obstacle = self._facts.obstacle(rsrc, props, action)
        if obstacle is Code.NOT_REACHED and not self._facts.config_if_any(
                props):
            return None
        source = source or self._facts.config(props)
        wanted = plan.Wanted(
            definitions.triggers(source, props),
            definitions.content(source, props),
            waiter.digest(definitions.without_controls(
                definition or rsrc.t).render_hot()),
            changed, obstacle,
            action == plan.UPDATE
            and definitions.would_replace(source, props, record),
            action == plan.DELETE
            and facts.would_undo(self._cnxt, rsrc, plan.has_failed(record)),
            rsrc.step.resumed_from)
        baseline = None
        if obstacle and changed and before is not None:
            # In case no run says what the server is up to date with.
            old = self._facts.config_if_any(before)
            baseline = definitions.content(old, before) if old else 'unknown'
            wanted = dataclasses.replace(wanted,
                                         changed=baseline != wanted.content)

        step = plan.next_step(action, record, wanted)
        if step.do is Do.REPLACE:
            raise resource.UpdateReplace(rsrc.name)
        if step.action is None:
            self._settle(action, record)
        elif step.code and step.do is Do.DEFER:
            self._defer(step.action, step.code, wanted, baseline)
        elif step.code:
            self._change(runs.skip, self._target, action, step.code)
            self._note_skipped(action, step.code)
        elif step.needs_create and self._change(runs.skip_unless_created,
                                                self._target, action):
            self._note_skipped(action, Code.NEVER_CREATED)
        elif step.do is Do.AWAIT:
            self._take_up(record)
            return _wait(action, step.action, changed, is_new=False)
        else:
            try:
                if self._issue(step.action, source, wanted, record):
                    return _wait(action, step.action, changed, is_new=True)
            except exception.ServerHeld:  # it was held a moment ago
                return self.begin(action, changed, definition, before, source)
            if step.action == plan.RESUME != action:
                return self.begin(action, changed, definition, before, source)
        return None

    def _take_up(self, record: db_runs.Record) -> None:
        """Get ready to wait for a run that is already out."""
        if record.latest and record.latest.ended_at:
            return
        run_limits = definitions.limits(self._rsrc.properties)
        server = record.deferred and db_servers.get(
            self._cnxt, self._target.project_id, self._target.server_id)
        # While Heat went on without it, a restart may have cost the server
        # its script, or Zaqar may have dropped its list.
        if server and server.is_pushed:
            runs.republish(self._cnxt, server.row)
        elif server:
            run_limits = {**run_limits, schema.FAIL_IF_LOST: True}
        self._change(timeouts.set_limits, self._id, run_limits)

    def _issue(self, action: str, source: definitions.Source,
               wanted: plan.Wanted, record: db_runs.Record) -> bool:
        """Start a run, and tell whether it is to be waited for."""
        rsrc, props = self._rsrc, self._rsrc.properties
        waits = props['signal_transport'] != 'NO_SIGNAL'
        if waits and not props['server']:
            raise exception.Error(_(
                'Deployment %s has no server: its ID is null or empty.')
                % rsrc.name)
        if rsrc.step.can_rest and not (rsrc.step.batch
                                       or pace.take(self._cnxt, 1)):
            rsrc.step.rest(random.uniform(1, 5))
        quotas.check_configs(self._cnxt)
        if record.deployment is None:
            quotas.check_deployments(self._cnxt)
        else:
            rsrc.revoke_signal_credentials()

        body = rsrc.derive_config(action, source)
        name = body.pop('name')
        config = secrecy.noted_in(
            derive.Config(name and storable.text(name)[:255],
                          body.pop('group'), body), self._facts.hidden, record)
        if rsrc.resource_id is None:
            rsrc.resource_id_set(rsrc.uuid)
        self._facts.start(rsrc, runs.Start(self._target, runs.Request(
            action, config, props['input_values'], waits,
            definitions.limits(props), rsrc.stack.stack_user_project_id,
            wanted.content, wanted.definition)))
        if action == plan.CREATE and rsrc.replaces:
            # The one that it replaces may be waiting for a DELETE run there.
            wake_ups.wake(self._cnxt, rsrc.stack.id, rsrc.name)
        return bool(waits)

    def signal_url(self) -> str:
        return signal_urls.issue(
            self._facts.api_url, self._id,
            self._record() if self._rsrc.resource_id else db_runs.Record())

    def _defer(self, owed: str, code: Code, wanted: plan.Wanted,
               baseline: str | None) -> None:
        self._change(runs.defer, self._target, owed, code, wanted.content,
                     baseline)
        if wanted.obstacle is Code.NOT_REACHED:
            return
        warning = (_(' The server goes without it until then.')
                   if owed == plan.CREATE else '')
        release = (_('it can be reached')
                   if wanted.obstacle is Code.UNREACHABLE
                   else _('it is released') if self._is_held_by_api()
                   else _('%s is unset') % holds.PROPERTY)
        self._rsrc.note(_(
            '%(action)s run on server %(server)s deferred until %(release)s.'
            '%(warning)s') % {
                'action': owed, 'release': release,
                'server': self._target.server_id, 'warning': warning})

    def _note_skipped(self, action: str, code: Code) -> None:
        why = {Code.UNREACHABLE: _('its server is unreachable'),
               Code.WOULD_UNDO: _('it would undo a later run on that server'),
               Code.NEVER_CREATED: _('CREATE never ran on its server'),
               }.get(code) or (_('its server is held')
                               if self._is_held_by_api()
                               else _('%s is set') % holds.PROPERTY)
        self._rsrc.note(_('%(action)s run skipped: %(why)s.')
                        % {'action': action, 'why': why})

    def _settle(self, action: str, record: db_runs.Record) -> None:
        """Close the runs that the template no longer asks for."""
        if action != plan.UPDATE:
            return
        if record.deferred:
            self._change(runs.drop_deferred, self._id)
        if record.last_attempt and record.last_attempt.state in states.OPEN:
            self._change(runs.cancel, self._id, Code.NOT_NEEDED,
                         runs.CANCELLED)

    # Waiting

    def check(self, wait: Wait) -> bool:
        """Tell whether an action is over, or else rest until it may be."""
        step = self._rsrc.step
        was_new, wait['is_new'] = wait['is_new'], False
        if not (was_new and step.can_rest) and self._has_ended(wait):
            return True
        if step.can_rest:
            step.rest(self._seconds_to_rest(wait))
        return False

    def _seconds_to_rest(self, wait: Wait) -> float:
        if self._rsrc.fetches_signals:
            began = self._rsrc.step.resumed_from or timeutils.utcnow()
            return wake_ups.polling_interval(began)
        # A DELETE also ends if its server has gone, which only Nova can tell.
        return (float(cfg.CONF.wait_check_interval)
                if wait['action'] == plan.DELETE else float('inf'))

    def _fetch_signal(self) -> None:
        if self._rsrc.fetches_signals and (
                before := self._record()).deployment:
            self._change(service_software_config.SoftwareConfigService()
                         .fetch_signal, self._id)
            # Whatever the agent sent before it moved on has now been read.
            if before.latest and limits.is_lost(before.latest):
                timeouts.lose(self._cnxt, self._id)

    def _report_progress(self, wait: Wait, record: db_runs.Record) -> None:
        run = record.latest
        if run and run.progress_event_at and (
                str(run.progress_event_at) != wait['progress_event_at']):
            wait['progress_event_at'] = str(run.progress_event_at)
            self._rsrc.note(_('Progress: %s') % excerpts.line(run.progress),
                            'SIGNAL')

    def _has_ended(self, wait: Wait) -> bool:
        """Raise if the action's run has failed."""
        self._fetch_signal()
        record = self._record()
        row = record.deployment
        if wait['action'] == plan.DELETE and (row is None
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
        if wait['run_action'] == plan.RESUME != wait['action']:
            return self._plan_again(wait)
        self._end_deferral(wait, record)
        return True

    def _end_deferral(self, wait: Wait, record: db_runs.Record) -> None:
        """The run that was waited for has taken a deferred one's place."""
        if record.deferred and wait['run_action'] in plan.LASTING:
            self._change(runs.drop_deferred, self._id)

    def _after_failure(self, wait: Wait, record: db_runs.Record) -> bool:
        run = record.latest
        assert run
        if plan.went_astray(record):
            return self._plan_again(wait)
        self._end_deferral(wait, record)
        failure = _('Deployment to server failed: %s') % explain.failure(
            self._cnxt, record)
        if not (self._facts.turn.tolerates_failure
                and wait['run_action'] in (plan.CREATE, plan.UPDATE)):
            raise exception.Error(failure)
        self._change(runs.defer, self._target, wait['run_action'],
                     Code.FAILURE_TOLERATED, run.content)
        self._rsrc.note(failure)
        return True

    def _plan_again(self, wait: Wait) -> bool:
        """Take an action's next step, and tell whether it was the last."""
        definition = self._rsrc.t.freeze(properties=self._rsrc.properties.data)
        following = (
            self.begin_delete() if wait['action'] == plan.DELETE
            else self.begin(wait['action'], wait['changed'], definition))
        if following is None:
            return True
        wait['run_action'] = following['run_action']
        # A run that was out already may have ended, with no news to come.
        return not following['is_new'] and bool(
            (run := self._record().latest) and run.ended_at
        ) and self._has_ended(wait)

    def _is_held_by_api(self) -> bool:
        return holds.BY_API in self._facts.held_by(self._rsrc.properties)

    def _go_on_without(self, wait: Wait) -> bool:
        """Stop waiting for a server that has been held meanwhile."""
        if wait['run_action'] not in plan.LASTING:
            self._change(runs.cancel, self._id, Code.HELD,
                         f'{runs.CANCELLED} Its server was held.')
            self._note_skipped(wait['run_action'], Code.HELD)
        return wait['action'] not in plan.LASTING or self._plan_again(wait)

    def _gives_up_delete(self) -> bool:
        if self._facts.is_held(self._rsrc.properties, plan.DELETE):
            self._note_skipped(plan.DELETE, Code.HELD)
            return True
        server = db_servers.get(self._cnxt, self._target.project_id,
                                self._target.server_id)
        return facts.would_undo(self._cnxt, self._rsrc) or not (
            server and server.is_known_to_heat_only
            or self._rsrc.server_exists())

    # Ending

    def cancel(self) -> str | None:
        """Give up on the run that is out. Return why it had not ended."""
        record, stack = self._record(), self._rsrc.stack
        if not (record.deployment and record.latest
                and record.latest.state in states.OPEN):
            return None
        cause = explain.Explainer(self._cnxt).diagnose(record)['message']
        timed_out = isinstance(self._rsrc.aborted_by or sys.exception(),
                               scheduler.Timeout) or (
            stack.action in (plan.CREATE, plan.UPDATE)
            and stack.time_remaining() <= 1)
        state, code = ((State.TIMED_OUT, Code.STACK_TIMEOUT) if timed_out
                       else (State.CANCELLED, Code.STACK_STOPPED))
        self._change(runs.cancel, self._id, code, f'{runs.CANCELLED} {cause}',
                     state=state)
        return cause

    def delete(self) -> None:
        # Afterwards, nothing else would tell a successor that DELETE has run.
        self._rsrc.step.note(_DELETED, True)
        self._change(runs.delete, self._id, with_resource=True)

    def adopt(self) -> None:
        """Take over the runs of the resource that was abandoned."""
        props = self._rsrc.properties
        if not self._change(runs.adopt, self._target) and (
                plan.CREATE in definitions.triggers(
                    self._facts.config_if_any(props) or {}, props)):
            self.owe(plan.CREATE, Code.HELD)

    def note_unreached(self, definition: Definition) -> None:
        """Put on record what an update that has not come would have run."""
        props = definitions.properties_in(self._rsrc, definition)
        source, record = self._facts.config(props), self._record()
        triggers = definitions.triggers(source, props)
        content = definitions.content(source, props)
        if record.deferred:
            if plan.is_of_an_older_template(record, content):
                self.owe(str(record.deferred.action),
                         Code(str(record.deferred.code)), content)
        elif not plan.behind(record, triggers):
            stored = self._stored_properties()
            changed = any(props[name] != stored[name] for name in props
                          if name not in schema.PROPERTIES)
            if plan.next_step(plan.UPDATE, record, plan.Wanted(
                    triggers, content, changed=changed
            )) == plan.Step(Do.ISSUE, plan.UPDATE):
                self.owe(plan.UPDATE, Code.NOT_REACHED)

    def owe(self, action: str, code: Code, content: str | None = None) -> None:
        stored = self._rsrc.frozen_definition().render_hot()
        self._change(runs.defer, self._facts.target(
            self._rsrc, stored.get('properties', {}).get('server')),
            action, code, content)

    def is_held(self) -> bool:
        """Tell it as of now, and not as of its group's last update."""
        return self._facts.is_held(self._stored_properties())

    def action_to_rerun(self) -> str | None:
        stored = self._stored_properties()
        return plan.action_to_rerun(self._record(), definitions.triggers(
            self._facts.config(stored), stored))

    def owe_rerun(self, traversal: str) -> db_runs.Run:
        return self._change(
            runs.defer,
            self._facts.target(self._rsrc, self.attribute(schema.SERVER_ID)),
            str(self.action_to_rerun()), Code.RERUN, traversal=traversal)

    def mark_healthy(self) -> None:
        self._change(runs.mark_healthy, self._id)

    def before_status_change(self, action: str, status: str) -> None:
        """Put on record a CREATE that only the present status shows is due."""
        rsrc, old = self._rsrc, (self._rsrc.action, self._rsrc.status)
        if old == _UNHEALTHY and (action, status) == ('CHECK', 'COMPLETE'):
            self.mark_healthy()
        elif (old == _UNHEALTHY and action == plan.UPDATE
              or (action, status) == _UNHEALTHY and rsrc.action != rsrc.INIT):
            self.owe(plan.CREATE, Code.UNHEALTHY)
        elif (old in (('CREATE', 'IN_PROGRESS'), ('CREATE', 'FAILED'))
              and action != plan.DELETE
              and (action != plan.CREATE or status == 'FAILED')
              and not self._record().runs):
            self.owe(plan.CREATE, Code.NOT_STARTED)


def _wait(action: str, run_action: str, changed: bool, is_new: bool) -> Wait:
    return Wait(action=action, run_action=run_action, changed=changed,
                is_new=is_new, progress_event_at=None)
