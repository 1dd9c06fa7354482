# SPDX-License-Identifier: Apache-2.0

"""The deployments of a stack, at any depth."""

import dataclasses
import re

from heat_signals_client import api

_SERVER = 'deploy_server_id'


@dataclasses.dataclass(frozen=True)
class Entry:
    resource: str
    server_id: str | None
    status: str
    held: bool
    behind: str | None
    last_poll_at: str | None
    diagnosis: str | None
    message: str | None
    id: str | None


class Survey:
    def __init__(self, heat: api.Heat, stack: api.Json) -> None:
        self._heat = heat
        self._stack = stack
        self._deploys: dict[str, bool] = {}

    def entries(self) -> list[Entry]:
        everything = self._heat.resources(self._stack)
        parents = {nested: resource for resource in everything
                   if (nested := api.link(resource, 'nested'))}
        # Details of everything would cost a call to Nova for each server.
        types = {resource['resource_type'] for resource in everything
                 if not api.link(resource, 'nested')
                 and self._has_deployment_type(resource)}
        resources = [
            resource for name in types for resource in self._heat.resources(
                self._stack, type=name, with_detail=True)
            if resource['resource_type'] == name
            and not api.link(resource, 'nested')
            and _SERVER in resource['attributes']]
        deployments = self._deployments(resources)
        return sorted(
            (_entry(_path(resource, parents), resource,
                    deployments.get(resource['physical_resource_id']))
             for resource in resources), key=_natural_order)

    def _has_deployment_type(self, resource: api.Json) -> bool:
        """An environment can give a type any name, so ask one of its kind."""
        name = resource['resource_type']
        if name not in self._deploys:
            self._deploys[name] = (
                name.endswith('Deployment')
                or _SERVER in self._heat.attributes(resource))
        return self._deploys[name]

    def _deployments(self, resources: list[api.Json]) -> dict[str, api.Json]:
        servers = {resource['attributes'][_SERVER] for resource in resources}
        return {found['id']: found for server in servers if server
                for found in self._heat.deployments(server_id=server)}


def _path(resource: api.Json, parents: dict[str, api.Json]) -> str:
    parent = parents.get(api.link(resource, 'stack'))
    prefix = f'{_path(parent, parents)}/' if parent else ''
    return f'{prefix}{resource["resource_name"]}'


def _natural_order(entry: Entry) -> list[str]:
    """Put a group's member 10 after its member 9."""
    return [re.sub('[0-9]+', lambda digits: digits[0].zfill(20), step)
            for step in entry.resource.split('/')]


def _entry(path: str, resource: api.Json,
           deployment: api.Json | None) -> Entry:
    attributes = resource['attributes']
    diagnosis = (deployment or {}).get('diagnosis') or {}
    status = resource['resource_status']
    if deployment:
        status = '{action}_{status}'.format_map(deployment)
    elif status.endswith('COMPLETE'):
        # The resource of a held create is complete, with nothing run.
        status = 'NOT_RUN'
    return Entry(
        resource=path, server_id=attributes[_SERVER], status=status,
        held=bool(attributes.get('deploy_held')),
        behind=attributes.get('deploy_deferred'),
        last_poll_at=diagnosis.get('last_poll_at'),
        diagnosis=diagnosis.get('code'), message=diagnosis.get('message'),
        id=deployment['id'] if deployment else None)
