# SPDX-License-Identifier: Apache-2.0

"""How a deployment group passes holds on to its members."""

from collections import abc
from typing import Any

from heat.common.i18n import _
from heat.engine import attributes
from heat.engine.deployments import holdable
from heat.engine.deployments import holds
from heat.engine import resource

ATTRIBUTES = {
    holdable.DEFERRED: holdable.attribute(
        _('A map of names and the action that each server is still owed '
          'because of no_new_deployments, or null.'), attributes.Schema.MAP),
}


class HoldableGroup(resource.Resource):
    # These come from SoftwareDeploymentGroup.
    SERVERS: str
    properties_schema: dict[str, Any]
    _member_properties: abc.Callable[[], list[dict[str, Any]]]

    def _held_servers(self, properties: Any) -> set[str]:
        servers = (properties[self.SERVERS] or {}).values()
        if properties[holds.PROPERTY]:
            return {server for server in servers if isinstance(server, str)}
        return holds.held_servers(self.context, servers)

    def _with_holds(self, shared: dict[str, Any]) -> dict[str, Any]:
        """Put the held servers in place of the flag, in what members share."""
        del shared[holds.PROPERTY]
        if held := self._held_servers(self.properties):
            shared[holds.PROPERTY] = held
        return shared

    @staticmethod
    def _resolve_hold(member: dict[str, Any]) -> None:
        held = member.pop(holds.PROPERTY, None)
        if held and str(member['server']) in held:
            member[holds.PROPERTY] = True

    def handle_update(self, definition: Any, tmpl_diff: Any,
                      prop_diff: Any) -> Any:
        after = definition.properties(self.properties_schema, self.context)
        if after[holds.PROPERTY]:
            # Nothing will run, and a batch could wait for a dead server.
            prop_diff = {}
        elif not prop_diff and self._is_releasing(after):
            prop_diff = {holds.PROPERTY: False}  # so that it goes in batches
        return super().handle_update(definition, tmpl_diff, prop_diff)

    def _is_releasing(self, after: Any) -> bool:
        marked = {
            member['server'] for member in self._member_properties()
            if member.get(holds.PROPERTY)}
        return bool(marked and marked - self._held_servers(after))

    def _resolve_attribute(self, name: str) -> Any:
        if name == holdable.DEFERRED:
            return self.get_attribute(name)
        return super()._resolve_attribute(name)
