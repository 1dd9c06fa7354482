# SPDX-License-Identifier: Apache-2.0

"""The stacks that are measured.

Convergence on stock Heat sleeps a second for each resource that depends on
nothing, so those of a fixture all depend on one.
"""

from collections import abc
import dataclasses
from typing import Any
import uuid

Resources = dict[str, dict[str, Any]]


@dataclasses.dataclass(frozen=True)
class Transports:
    poll: str
    signal: str
    handle: str


STOCK = Transports('POLL_SERVER_CFN', 'CFN_SIGNAL', 'TOKEN_SIGNAL')
URLS = Transports('POLL_URL', 'URL_SIGNAL', 'URL_SIGNAL')

SCRIPT = {'group': 'script', 'config': '#!/bin/sh\necho done\n'}


def _resource(kind: str, **properties: object) -> dict[str, Any]:
    return {'type': f'OS::Heat::{kind}', 'properties': properties}


def _config() -> Resources:
    return {'config': _resource('SoftwareConfig', **SCRIPT)}


def _deployment(server_id: object, transport: str) -> dict[str, Any]:
    return _resource('SoftwareDeployment', config={'get_resource': 'config'},
                     server=server_id, signal_transport=transport)


def server(transport: str) -> dict[str, Any]:
    return _resource('DeployedServer', software_config_transport=transport)


def handle(transport: str) -> dict[str, Any]:
    return _resource('WaitConditionHandle', signal_transport=transport)


def servers(count: int, transport: str) -> Resources:
    return {'root': _resource('None'),
            **{f'server{number}': {**server(transport), 'depends_on': 'root'}
               for number in range(count)}}


def deployments(count: int, transport: str) -> Resources:
    """Deploy to as many servers, none of which exists."""
    return {**_config(),
            **{f'deployment{number}': _deployment(str(uuid.uuid4()), transport)
               for number in range(count)}}


def padded(resources: Resources, size: int) -> Resources:
    """Fill a stack up with deployments that have finished."""
    if size <= len(resources):
        return resources
    return {**resources, **deployments(size - len(resources) - 1, 'NO_SIGNAL')}


def with_reader(resources: Resources) -> Resources:
    """Add a resource that reads the output of every deployment."""
    return {**resources, 'reader': _resource('Value', value=[
        {'get_attr': [name, 'deploy_stdout']} for name in resources
        if name.startswith('deployment')])}


def chain(server_id: str, links: int, transport: str) -> Resources:
    resources = _config()
    for number in range(links):
        resources[f'link{number}'] = {**_deployment(server_id, transport),
                                      'depends_on': next(reversed(resources))}
    return resources


def group(server_ids: abc.Iterable[str], transport: str,
          version: int = 1) -> Resources:
    return {**_config(), 'group': _resource(
        'SoftwareDeploymentGroup', config={'get_resource': 'config'},
        servers={str(number): each for number, each in enumerate(server_ids)},
        input_values={'version': version}, signal_transport=transport)}


def deployed_server() -> Resources:
    return {**_config(), 'server': server(URLS.poll), 'deployment':
            _deployment({'get_resource': 'server'}, 'NO_SIGNAL')}
