# SPDX-License-Identifier: Apache-2.0

"""A stack of three servers, each of which lists the versions it has run."""

from typing import Any

from heat_sandbox import agent
from heat_sandbox.demo import stacks

_NAMES = ('web1', 'web2', 'web3')
_SCRIPT = '#!/bin/sh\necho "$version" >> ~/versions\necho $(cat ~/versions)\n'


def template(**of_group: object) -> dict[str, Any]:
    return {
        'parameters': {'version': {'type': 'string', 'default': 'v1'},
                       'hold': {'type': 'boolean', 'default': False},
                       'patience': {'type': 'number', 'default': 60}},
        'resources': {
            **dict.fromkeys(_NAMES, stacks.SERVER),
            'web3': {**stacks.SERVER, 'properties': {
                'software_config_transport': 'POLL_URL',
                'no_new_deployments': {'get_param': 'hold'}}},
            'config': {'type': 'OS::Heat::SoftwareConfig', 'properties': {
                'group': 'script', 'config': _SCRIPT,
                'inputs': [{'name': 'version'}]}},
            'install': {
                'type': 'OS::Heat::SoftwareDeploymentGroup', 'properties': {
                    'config': {'get_resource': 'config'},
                    'servers': {name: {'get_resource': name}
                                for name in _NAMES},
                    'input_values': {'version': {'get_param': 'version'}},
                    **of_group}}},
        'outputs': {
            'history': {'value': {'get_attr': ['install', 'deploy_stdouts']}},
            'owed': {'value': {'get_attr': ['install', 'deploy_deferred']}}},
    }


def start(stack: stacks.Stack) -> agent.Agent:
    """Deploy the first version, and return the agent of web3."""
    print('\nDeploying v1 to three servers, each with an agent')
    servers = [stack.agent(name) for name in _NAMES]
    for server in servers:
        server.start()
    expect(stack, 'v1', 'v1', 'v1')
    return servers[-1]


def expect(stack: stacks.Stack, *histories: str) -> None:
    stack.complete()
    found = stack.output('history')
    for name, expected in zip(_NAMES, histories):
        print(f'  {name} has run: {found[name].strip()}')
        stacks.check(f'the history of {name}', expected, found[name].strip())
