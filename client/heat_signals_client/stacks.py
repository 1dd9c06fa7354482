# SPDX-License-Identifier: Apache-2.0

"""The deployments of a stack, at any depth."""

import contextlib
import dataclasses
import re

from heat_signals_client import api

_SERVER, _HELD, _DEFERRED = ('deploy_server_id', 'deploy_held',
                             'deploy_deferred')
_BECAUSE = 'deploy_deferred_because'
# Once a resource has a deployment, Heat shows that in place of its attributes,
# and adds only those that are asked for by name.
_DIAGNOSIS = 'diagnosis'
# Why a run may be put off. FAILURE_TOLERATED is left to show as the failure.
_PUT_OFF = ('HELD', 'WOULD_REPLACE', 'NOT_REACHED', 'NOT_STARTED', 'UNHEALTHY',
            'UNREACHABLE')


@dataclasses.dataclass(frozen=True)
class Entry:
    resource: str
    server_id: str | None
    status: str
    held: bool | None
    behind: str | None
    behind_because: str | None
    last_poll_at: str | None
    diagnosis: str | None
    progress: str | None
    message: str | None
    id: str | None


class Survey:
    def __init__(self, heat: api.Heat, stack: api.Json) -> None:
        self._heat = heat
        self._stack = stack
        self._deploys: dict[str, bool] = {}
        self._last: dict[str, tuple[api.Json, Entry]] = {}

    def entries(self, quick: bool = False) -> list[Entry]:
        """A `quick` look passes over resources that rest as they were."""
        resources = self._heat.resources(self._stack)
        parents = _parents(resources)
        found = []
        for resource in filter(self._is_deployment, resources):
            path = _path(resource, parents)
            before, entry = self._last.get(path, (None, None))
            if not (quick and entry and before == resource
                    and not entry.status.endswith('IN_PROGRESS')
                    and 'IN_PROGRESS' not in resource['resource_status']):
                entry = self._read(path, resource)
                self._last[path] = resource, entry
            found.append(entry)
        return sorted(found, key=lambda entry: natural_order(entry.resource))

    def _is_deployment(self, resource: api.Json) -> bool:
        """An environment can give a type any name, so ask one of its kind."""
        if api.link(resource, 'nested'):
            return False
        name = resource['resource_type']
        if name not in self._deploys:
            with contextlib.suppress(api.NotFound):
                self._deploys[name] = not {_SERVER, _DIAGNOSIS}.isdisjoint(
                    self._heat.attributes(resource))
        return self._deploys.get(name, name.endswith('Deployment'))

    def _attributes(self, resource: api.Json) -> api.Json:
        try:
            return self._heat.attributes(resource, _SERVER, _HELD, _DEFERRED,
                                         _BECAUSE)
        except api.NotFound:
            # It has just gone, or its name is not ASCII: Heat cannot find
            # such a resource by its own link.
            return {}

    def _read(self, path: str, resource: api.Json) -> Entry:
        attributes = self._attributes(resource)
        deployment = attributes if _DIAGNOSIS in attributes else {}
        if not deployment and resource['physical_resource_id']:
            with contextlib.suppress(api.NotFound):
                deployment = self._heat.deployment(
                    resource['physical_resource_id'])
        diagnosis = deployment.get(_DIAGNOSIS) or {}
        return Entry(
            resource=path,
            server_id=attributes.get(_SERVER) or deployment.get('server_id'),
            status=_status(resource, deployment, attributes),
            held=attributes.get(_HELD), behind=attributes.get(_DEFERRED),
            behind_because=attributes.get(_BECAUSE),
            last_poll_at=diagnosis.get('last_poll_at'),
            diagnosis=diagnosis.get('code'), message=diagnosis.get('message'),
            progress=deployment.get('progress'), id=deployment.get('id'))


def resource_at(heat: api.Heat, stack: api.Json, path: str) -> api.Json:
    resources = heat.resources(stack)
    parents = _parents(resources)
    for resource in resources:
        if _path(resource, parents) == path:
            return resource
    raise api.NotFound(f'Stack {stack["stack_name"]} has no resource {path}.')


def deployment_id(heat: api.Heat, text: str) -> str:
    """Take an ID, or STACK/PATH with a path from the stack's list."""
    stack, _, path = text.partition('/')
    if not path:
        return text
    resource = resource_at(heat, heat.stack(stack), path)
    if api.link(resource, 'nested'):
        raise api.Refused(f'{text} is a group or a nested stack. Give the '
                          f'path of one deployment in it.')
    if not resource['physical_resource_id']:
        raise api.NotFound(f'{text} has not run yet.')
    return str(resource['physical_resource_id'])


def _parents(resources: list[api.Json]) -> dict[str, api.Json]:
    return {nested: resource for resource in resources
            if (nested := api.link(resource, 'nested'))}


def _path(resource: api.Json, parents: dict[str, api.Json]) -> str:
    parent = parents.get(api.link(resource, 'stack'))
    prefix = f'{_path(parent, parents)}/' if parent else ''
    return f'{prefix}{resource["resource_name"]}'


def natural_order(path: str) -> list[str]:
    """Put a group's member 10 after its member 9."""
    return [re.sub('[0-9]+', lambda digits: digits[0].zfill(20), step)
            for step in path.split('/')]


def _status(resource: api.Json, deployment: api.Json,
            attributes: api.Json) -> str:
    # The deployment tells of an older run, or of one that was withdrawn.
    if deployment and attributes.get(_BECAUSE) in _PUT_OFF:
        return f'{attributes[_DEFERRED]}_DEFERRED'
    if deployment:
        return '{action}_{status}'.format_map(deployment)
    # The resource of a held create is complete, with nothing run.
    status = str(resource['resource_status'])
    return 'NOT_RUN' if status.endswith('COMPLETE') else status
