# SPDX-License-Identifier: Apache-2.0

"""The config that a server is given for one run.

The config of a standalone run has one more key in its JSON, which users can
neither read nor write::

    "derived": {"version": 1, "deployment_id": ID, "inputs": [...]}

It marks the config as that deployment's own. The inputs are those that the
source declared, so that the deployment can run again without its source.
"""

from collections import abc
import dataclasses
import json
from typing import Any
import uuid

from heat.common import exception
from heat.common.i18n import _

Input = dict[str, Any]

_MARK = 'derived'


@dataclasses.dataclass(frozen=True)
class Config:
    name: str | None
    group: str | None
    # The script as "config", with "inputs", "outputs" and "options".
    body: dict[str, Any]
    id: str = dataclasses.field(default_factory=lambda: str(uuid.uuid4()))


def input_values(body: abc.Mapping[str, Any]) -> dict[str, Any]:
    return {item['name']: item.get('value') for item in body['inputs']}


def secret_inputs(body: abc.Mapping[str, Any]) -> list[str]:
    return [item['name'] for item in body['inputs'] if item.get('secret')]


def owner(body: abc.Mapping[str, Any]) -> str | None:
    """Name the standalone deployment that a config was derived for."""
    deployment_id: str | None = body.get(_MARK, {}).get('deployment_id')
    return deployment_id


def standalone(source: Config, deployment_id: str,
               values: abc.Mapping[str, Any], supplied: abc.Mapping[str, str],
               reserved: abc.Container[str],
               secret: abc.Collection[str] = ()) -> Config:
    """Give each input its value, and add those that Heat has `supplied`."""
    # A request with no signal_transport may have stored anything.
    if not isinstance(values, abc.Mapping):
        raise exception.Invalid(reason=_('"input_values" must be a map.'))
    # The agent acts on reserved inputs, as by sending a second signal.
    if taken := sorted(name for name in values if name in reserved):
        raise exception.Invalid(
            reason=_('"input_values" may not set %s, which Heat supplies.')
            % ', '.join(taken))
    _check_action(source, supplied['deploy_action'])
    declared = source.body.get(_MARK, source.body)['inputs']
    inputs = {
        item['name']: {**item, 'value': values.get(
            item['name'], item.get('value', item.get('default')))}
        for item in declared if item['name'] not in reserved}
    # The script hook would give the script the word "None".
    if missing := [name for name in inputs if inputs[name]['value'] is None]:
        raise exception.Invalid(
            reason=_('"input_values" has no value for %s, and the config has '
                     'no default.') % ', '.join(map(ascii, missing)))
    for name, value in {**values, **supplied}.items():
        inputs.setdefault(name, {'name': name, 'type': 'String',
                                 'value': value})
    # A misspelt name would leave the secret itself unmarked.
    if unknown := [name for name in secret if name not in inputs]:
        raise exception.Invalid(
            reason=_('"secret_inputs" names %a, which is not an input.')
            % unknown[0])
    for name in secret:
        inputs[name]['secret'] = True
    script = source.body['config']
    return Config(
        source.name or deployment_id, source.group or 'Heat::Ungrouped',
        {'config': '' if script is None else script,
         'inputs': list(inputs.values()), 'outputs': source.body['outputs'],
         'options': source.body['options'],
         _MARK: {'version': 1, 'deployment_id': deployment_id,
                 'inputs': declared}})


def _check_action(source: Config, action: str) -> None:
    """Refuse a run that the agent would skip without a word."""
    if source.group == 'component' and action not in component_actions(
            source.body['config']):
        raise exception.Invalid(
            reason=_('the component has no config for the "action" %s.')
            % action)


def component_actions(component: object) -> set[str]:
    parts = component.get('configs') if isinstance(component, dict) else None
    return {action for part in parts or ()
            for action in part.get('actions', ())}


def for_hook(group: str | None, inputs: list[Input]) -> list[Input]:
    """Return inputs in a form that the config's hook can take.

    The script hook puts each one in the environment. The agent makes text
    only of a String, and the hook only of a list or a map.
    """
    def is_unusable(item: Input) -> bool:
        return item.get('type') != 'String' and not isinstance(
            item.get('value', ''), str | list | dict)

    def as_text(value: object) -> str:
        return '' if value is None else json.dumps(value)

    return [{**item, 'value': as_text(item['value'])}
            if group == 'script' and is_unusable(item) else item
            for item in inputs]
