# SPDX-License-Identifier: Apache-2.0

"""What a deployment resource does while it is held."""

import dataclasses
from typing import Any

from heat.common import exception
from heat.common.i18n import _
from heat.engine import attributes
from heat.engine.deployments import debts
from heat.engine.deployments import holds
from heat.engine.deployments import owed_runs
from heat.engine.waiting import waiter

DEFERRED = 'deploy_deferred'
HELD = 'deploy_held'
SERVER_ID = 'deploy_server_id'


def attribute(description: str, kind: str) -> Any:
    return attributes.Schema(description, type=kind, named_only=True,
                             cache_mode=attributes.Schema.CACHE_NONE,
                             support_status=holds.SUPPORT)


ATTRIBUTES = {
    DEFERRED: attribute(_('The action that was put off by no_new_deployments '
                          'and that the server is still owed, or null.'),
                        attributes.Schema.STRING),
    HELD: attribute(_('Whether no_new_deployments is set here or on the '
                      'server.'), attributes.Schema.BOOLEAN),
    SERVER_ID: attribute(_('The ID of the server, which is known before '
                           'anything has run.'), attributes.Schema.STRING),
}


class Holdable(owed_runs.OwedRuns):
    HOLD_SCHEMA = holds.schema(
        _('Start no new run. Stack operations go on without it, and the '
          'first update after this is unset runs what has been missed.'))

    properties: Any

    def _is_held(self, properties: Any) -> bool:
        return bool(properties[holds.PROPERTY] or holds.held_servers(
            self.context, [properties[self.SERVER]]))

    def _properties_in(self, definition: Any) -> Any:
        return definition.properties(self.properties_schema, self.context)

    def _wish(self, definition: Any) -> object:
        if (definition.resource_type == self.type()
                and self._is_held(self._properties_in(definition))):
            return 'held'  # which whoever is waiting was not
        return super()._wish(definition)

    def _needs_update(self, after: Any, before: Any, after_props: Any,
                      *args: Any, **kwargs: Any) -> bool:
        if super()._needs_update(after, before, after_props, *args, **kwargs):
            return True
        debt = self._debt()
        return bool(debt and debt.deferred and not self._is_held(after_props))

    def action_handler_task(self, action: str, args: Any = None,
                            action_prefix: str | None = None) -> waiter.Task:
        before = self.properties
        after = (self._properties_in(args[0]) if action == self.UPDATE
                 else before)
        if not (action in self.ALLOWED_DEPLOY_ACTIONS
                and self._is_held(after)):
            if action == self.DELETE:
                self._return_to_applied_values()
            try:
                yield from super().action_handler_task(action, args,
                                                       action_prefix)
                return
            except exception.ServerHeld:  # it was held a moment ago
                self._discard_unpublished()

        self.properties = after
        if action == self.CREATE:
            self._defer(debts.Debt(action))
        elif action != self.UPDATE:
            self._skip(action, _('%s is set') % holds.PROPERTY)
        elif debt := self._debt():
            self._defer(debt)
        elif self._is_changed(*args[1:]):
            self._defer(debts.Debt(None, settled=self._content_in(before)))

    def _return_to_applied_values(self) -> None:
        """Undo what the server has run, and not what it was going to."""
        debt, run = self._debt(), self._run()
        if debt and debt.deferred and run:
            self.properties = self._properties_in(self.t.freeze(properties={
                **self.properties.data,
                self.INPUT_VALUES: run.deployment.input_values}))

    def _issuing(self, action: str, config: dict[str, Any],
                 config_id: str) -> None:
        self._unpublished = config_id
        super()._issuing(action, config, config_id)

    def _discard_unpublished(self) -> None:
        self._delete_derived_config(self._unpublished)
        if self._run() is None:
            self.resource_id_set(None)

    def _content_in(self, properties: Any) -> str | None:
        with self.rpc_client().ignore_error_by_name('NotFound'):
            return self._content(
                self._load_config(properties[self.CONFIG] or ''), properties)
        return None

    def _defer(self, debt: debts.Debt) -> None:
        config, run = self._load_config(), self._run()
        debt = debt.given(self._last_run()).put_off(
            self._content(config, self.properties), self._triggers(config))
        debt = dataclasses.replace(debt, replacing=bool(
            run and self._would_replace(config, run.inputs)))
        if not debt.to_come:
            self._record(None)
            return
        self._record(debt)
        if run and run.deployment.config_id == debt.config_id:
            run.keep_open()
        warning = (_(' The server goes without it until then.')
                   if debt.to_come == self.CREATE else '')
        self._add_event(self.action, self.status, _(
            '%(action)s run on server %(server)s deferred until %(property)s '
            'is unset.%(warning)s') % {
                'action': debt.to_come, 'property': holds.PROPERTY,
                'server': self.properties[self.SERVER], 'warning': warning})

    def _would_replace(self, config: dict[str, Any],
                       applied: dict[str, Any]) -> bool:
        values = self.properties[self.INPUT_VALUES] or {}
        return any(
            values.get(item.name(), item.default()) != applied[item.name()]
            for item in config['inputs']
            if item.replace_on_change() and item.name() in applied)

    def _stops_waiting_for_delete(self) -> bool:
        if held := self._is_held(self.properties):
            self._add_event(self.action, self.status, _(
                'DELETE run skipped: %s is set.') % holds.PROPERTY)
        return held or super()._stops_waiting_for_delete()

    def _resolve_attribute(self, name: str) -> Any:
        if name == DEFERRED:
            debt = self._debt()
            return (debt.given(self._last_run()).to_come
                    if debt and debt.deferred else None)
        stored = self._properties_in(self.frozen_definition())
        if name == HELD:
            return self._is_held(stored)
        created = self.action != self.INIT
        return stored[self.SERVER] if name == SERVER_ID and created else None

    def FnGetAtt(self, key: str, *path: Any) -> Any:
        if self._debt():
            # A held server may finish its run, with nobody waiting for it.
            self.attributes.reset_resolved_values()
        return super().FnGetAtt(key, *path)
