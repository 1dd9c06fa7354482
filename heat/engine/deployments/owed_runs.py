# SPDX-License-Identifier: Apache-2.0

"""Keeps a deployment resource true to what its server has really run."""

from collections import abc
from typing import Any

from heat.common import exception
from heat.common.i18n import _
from heat.db import generations as db_generations
from heat.engine.deployments import debts
from heat.engine.deployments import runs
from heat.engine import service_software_config
from heat.engine.waiting import takeover
from heat.engine.waiting import waiter
from heat.engine.waiting import wake_ups
from heat.objects import stack as stack_objects
from heat.rpc import api as rpc_api

_DEBT = 'owed_run'


class OwedRuns(takeover.Yielding):
    """The part of SoftwareDeployment that decides whether to run."""

    # Changing only these runs nothing.
    QUIET_PROPERTIES: tuple[str, ...] = ()

    # A legacy delete must run each DELETE before that run's own server goes.
    swaps_with_backup = False

    # These come from SoftwareDeployment.
    CONFIG: str
    DEPLOY_ACTIONS: str
    INPUT_VALUES: str
    NAME: str
    SERVER: str
    ALLOWED_DEPLOY_ACTIONS: tuple[str, ...]
    properties_schema: dict[str, Any]
    resource_id: str | None
    _load_config: abc.Callable[..., dict[str, Any]]
    _handle_action: abc.Callable[..., Any]
    _delete_derived_config: abc.Callable[[str], None]
    _delete_resource: abc.Callable[[], None]

    def _debt(self) -> debts.Debt | None:
        stored = self.data().get(_DEBT)
        return debts.Debt.loads(stored) if stored else None

    def _record(self, debt: debts.Debt | None) -> None:
        if self.id is None or debt == self._debt():
            return
        if debt:
            self.data_set(_DEBT, debt.dumps())
        else:
            self.data_delete(_DEBT)

    def _run(self, deployment_id: str | None = None) -> runs.Run | None:
        if not (deployment_id := deployment_id or self.resource_id):
            return None
        try:
            return runs.Run.load(self.context, deployment_id)
        except exception.NotFound:
            return None

    def _last_run(self) -> debts.LastRun | None:
        if run := self._run():
            row = run.deployment
            return debts.LastRun(row.config_id, row.action, row.status)
        return None

    def _triggers(self, config: dict[str, Any]) -> set[str]:
        """Return the actions on which this config runs."""
        if config.get(rpc_api.SOFTWARE_CONFIG_GROUP) == 'component':
            parts = config[rpc_api.SOFTWARE_CONFIG_CONFIG]['configs']
            return {action for part in parts for action in part['actions']}
        return set(self.properties[self.DEPLOY_ACTIONS])

    def _content(self, config: dict[str, Any], properties: Any) -> str:
        """Digest what a run would do. Replacing a config changes no more."""
        return takeover.digest([
            [config.get(key) for key in ('group', 'config', 'options')],
            [item.as_dict() for item in config['inputs'] + config['outputs']],
            properties[self.INPUT_VALUES] or {}, properties[self.NAME]])

    def _issuing(self, action: str, config: dict[str, Any],
                 config_id: str) -> None:
        if action in (self.CREATE, self.UPDATE):
            self._record(debts.Debt(
                action, issued=self._content(config, self.properties),
                config_id=config_id))
        elif action == self.DELETE:
            self._record(debts.Debt(self.CREATE))  # should it be wanted again

    def _is_changed(self, tmpl_diff: Any, prop_diff: Any) -> bool:
        """Tell whether an update has changed more than quiet properties."""
        def loud(definition: Any) -> Any:
            given = definition.render_hot().get('properties') or {}
            return definition.freeze(properties={
                name: value for name, value in given.items()
                if name not in self.QUIET_PROPERTIES})
        return bool(set(prop_diff or ()).difference(self.QUIET_PROPERTIES)
                    or tmpl_diff is None
                    or loud(tmpl_diff.old_defn) != loud(tmpl_diff.new_defn))

    def _catch_up(self, config: dict[str, Any], changed: bool,
                  prev_derived_config: str | None) -> Any:
        """Issue the run that is owed, if any. Return what to wait for."""
        action = self.UPDATE if changed else None
        if debt := self._debt():
            last = self._last_run()
            unsure = debt.issued and not debt.deferred
            debt = debt.given(last)
            wanted = self._content(config, self.properties)
            action = debt.owed(wanted, self._triggers(config))
            under_way = action and debt.is_under_way(wanted, last)
            if under_way or (unsure and debt.settled == wanted):
                self._publish_again()
            if under_way:
                return {rpc_api.SOFTWARE_DEPLOYMENT_ID: self.resource_id}
            if action is None:
                self._record(debts.Debt(None, settled=wanted))
                if run := self._run():
                    run.call_off(runs.CANCELLED)
        return action and self._handle_action(action, config,
                                              prev_derived_config)

    def _publish_again(self) -> None:
        """An engine may have died between storing a run and publishing it."""
        publisher = service_software_config.SoftwareConfigService()
        publisher._push_metadata_software_deployments(
            self.context, self.properties[self.SERVER],
            self.stack.stack_user_project_id)

    def _published(self, action: str) -> None:
        if action == self.CREATE and self.replaces:
            # An earlier generation may be waiting for a DELETE run there.
            wake_ups.send(self.context, self.stack.id, self.name)

    def needs_replace_failed(self) -> bool:
        return self.action in (self.ADOPT, self.CHECK, self.SNAPSHOT)

    def _needs_update(self, *args: Any, **kwargs: Any) -> bool:
        return bool(super()._needs_update(*args, **kwargs)
                    or self.status == self.FAILED)

    def create(self) -> waiter.Task:
        yield from super().create()
        self._forget_what_is_paid()

    def update(self, *args: Any, **kwargs: Any) -> waiter.Task:
        if self.status == self.FAILED and not self.needs_replace_failed():
            last = self._last_run()
            debt = debts.after_failure(self.action, self._debt(), last)
            if last is None and self.resource_id is not None:
                # It was never stored, or somebody has deleted it.
                self.resource_id_set(None)
                debt = debt if debt and debt.issued else debts.Debt(
                    self.CREATE)
            self._record(debt)
        yield from super().update(*args, **kwargs)
        self._forget_what_is_paid()

    def _forget_what_is_paid(self) -> None:
        if (debt := self._debt()) and not debt.deferred:
            self._record(None)

    def action_handler_task(self, action: str, args: Any = None,
                            action_prefix: str | None = None) -> waiter.Task:
        if action == self.UPDATE and self._owes_resume():
            yield from super().action_handler_task(self.RESUME)
        elif action == self.DELETE and self._would_undo(self._has_failed()):
            self._skip(action, _('it would undo a later run on that server'))
            return
        yield from super().action_handler_task(action, args, action_prefix)

    def _skip(self, action: str, why: str) -> None:
        """Do without an action's run, and say so if there would be one."""
        with self.rpc_client().ignore_error_by_name('NotFound'):
            if action in self._triggers(self._load_config()):
                self._add_event(self.action, self.status,
                                _('%(action)s run skipped: %(why)s.')
                                % {'action': action, 'why': why})
        if action == self.DELETE:
            self._delete_resource()

    def _owes_resume(self) -> bool:
        last = self._last_run()
        return bool(last and last.action == self.RESUME
                    and last.status != self.COMPLETE)

    def _has_failed(self) -> bool:
        debt = self._debt()
        debt = debt and debt.given(self._last_run())
        return bool(debt and debt.action
                    and (debt.issued or not debt.deferred))

    def _would_undo(self, failed: bool = False) -> bool:
        """Tell whether a DELETE run would come after a successor's CREATE.

        That order is what a replacement asks for, unless it follows a failure
        or the deployment has been elsewhere in between.
        """
        if self.id is None or not (failed or self.stack.convergence):
            return False  # on legacy, a successor is always the replacement
        stack = stack_objects.Stack.get_by_id(self.context, self.stack.id,
                                              eager_load=False)
        successors = (
            self._run(row.physical_resource_id)
            for row in db_generations.of(self.context, stack, self.name)
            if row.id > self.id and row.physical_resource_id
            and row.action != self.DELETE
            and (failed or row.id != self.replaced_by))
        server = self.properties[self.SERVER]
        return any(run and run.deployment.server_id == server
                   for run in successors)

    def _stops_waiting_for_delete(self) -> bool:
        deleted_by_hand = self.id is not None and self._run() is None
        return deleted_by_hand or self._would_undo()
