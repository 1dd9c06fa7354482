# SPDX-License-Identifier: Apache-2.0

"""The config of a run that is in no stack."""

from collections import abc
from typing import Any

from heat.common import exception
from heat.common.i18n import _
from heat.engine.resources.openstack.heat import software_deployment
from heat.engine import software_config_io as swc_io

# The agent acts on some of these, for instance by sending a second signal.
_RESERVED = software_deployment.SoftwareDeployment.DERIVED_CONFIG_INPUTS


def inputs(declared: abc.Iterable[dict[str, Any]],
           values: abc.Mapping[str, Any],
           supplied: abc.Mapping[str, str]) -> list[dict[str, Any]]:
    """Give each input its value, and add those that Heat has `supplied`."""
    # A request with no signal_transport may have stored anything.
    if not isinstance(values, abc.Mapping):
        raise exception.Invalid(reason=_('"input_values" must be a map.'))
    if taken := sorted(set(values).intersection(_RESERVED)):
        raise exception.Invalid(
            reason=_('"input_values" may not set %s, which Heat supplies.')
            % ', '.join(taken))
    derived = {}
    for item in declared:
        if (name := item['name']) not in _RESERVED:
            fallback = item.get('value', swc_io.InputConfig(**item).default())
            derived[name] = {**item, 'value': values.get(name, fallback)}
    for name, value in {**values, **supplied}.items():
        if name not in derived:
            derived[name] = swc_io.InputConfig(name=name,
                                               value=value).as_dict()
    return list(derived.values())


def check_action(group: str | None, script: Any, action: str) -> None:
    """Refuse a run that the agent would skip without a word."""
    if group != 'component':
        return
    parts = script.get('configs') if isinstance(script, dict) else None
    if not any(action in part.get('actions', ()) for part in parts or ()):
        raise exception.Invalid(
            reason=_('the component has no config for the "action" %s.')
            % action)
