# SPDX-License-Identifier: Apache-2.0

"""What a deployment's template wants, in the terms that the plan compares."""

import typing
from typing import Any

from heat.db.software import runs as db_runs
from heat.engine.convergence import waiter
from heat.engine import properties
from heat.engine import rsrc_defn
from heat.engine.software.rules import derive
from heat.engine.software import runs
from heat.engine.software import schema
from heat.engine import software_config_io as swc_io

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine.resources.openstack.heat import software_deployment

Deployment: typing.TypeAlias = 'software_deployment.SoftwareDeployment'
Definition = rsrc_defn.ResourceDefinition
Properties = properties.Properties
# A software config, with objects for its inputs and outputs.
Source = dict[str, Any]

# Ten of the agent's polls, or about the time that a server takes to boot.
_DEFER_AFTER_SECONDS = 300


def properties_in(rsrc: Deployment,
                  definition: Definition) -> Properties:
    props: Properties = definition.properties(rsrc.properties_schema,
                                              rsrc.context)
    return props


def last_source(rsrc: Deployment,
                record: db_runs.Record) -> Source | None:
    """Take the last run's config back to what it was derived from."""
    if record.deployment is None:
        return None
    config = dict(rsrc.load_config(record.deployment.config_id))
    config['inputs'] = [
        swc_io.InputConfig(**{key: value for key, value
                              in item.as_dict().items() if key != 'value'})
        for item in config['inputs']
        if item.name() not in rsrc.DERIVED_CONFIG_INPUTS]
    return config


def triggers(config: Source, props: Properties) -> set[str]:
    if config.get('group') == 'component':
        return derive.component_actions(config['config'])
    return set(props['actions'])


def content(config: Source, props: Properties) -> str:
    """Digest what a run would do. Replacing a config changes no more."""
    return waiter.digest([
        [config.get(key) for key in ('group', 'config', 'options')],
        [item.as_dict() for item in config['inputs'] + config['outputs']],
        props['input_values'] or {}, props['name']])


def without_controls(definition: Definition) -> Definition:
    """Leave out holds, limits and the like, whose change runs nothing."""
    given = definition.freeze().render_hot().get('properties') or {}
    rest: Definition = definition.freeze(properties={
        name: value for name, value in given.items()
        if name not in schema.PROPERTIES})
    return rest


def would_replace(config: Source, props: Properties,
                  record: db_runs.Record) -> bool:
    if record.deployment is None:
        return False
    applied = derive.input_values(record.deployment.config.config)
    values = props['input_values'] or {}
    return any(values.get(item.name(), item.default()) != applied[item.name()]
               for item in config['inputs']
               if item.replace_on_change() and item.name() in applied)


def limits(props: Properties) -> runs.Limits:
    found = {name: props[name] for name in schema.LIMITS}
    if props[schema.ON_UNREACHABLE] != schema.DEFER:
        return {**found, schema.ON_UNREACHABLE: None}
    return {**found, schema.ON_UNREACHABLE: props[schema.ON_UNREACHABLE],
            schema.DELIVERY_TIMEOUT: (found[schema.DELIVERY_TIMEOUT]
                                      or _DEFER_AFTER_SECONDS)}
