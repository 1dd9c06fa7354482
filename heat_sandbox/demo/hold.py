# SPDX-License-Identifier: Apache-2.0

"""Update a group without its dead server, and catch that up later."""

import re

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import shell
from heat_sandbox.demo import stacks

_NAMES = ('web1', 'web2', 'web3')
# Each server keeps its own record of what it has run.
_SCRIPT = '#!/bin/sh\necho "$version" >> ~/versions\necho $(cat ~/versions)\n'

_TEMPLATE = {
    'parameters': {'version': {'type': 'string', 'default': 'v1'},
                   'held': {'type': 'comma_delimited_list', 'default': []}},
    'resources': {
        **{name: {**stacks.SERVER, 'properties': {'no_new_deployments': {
            'contains': [name, {'get_param': 'held'}]}}} for name in _NAMES},
        'config': {'type': 'OS::Heat::SoftwareConfig', 'properties': {
            'group': 'script', 'config': _SCRIPT,
            'inputs': [{'name': 'version'}]}},
        'install': {
            'type': 'OS::Heat::SoftwareDeploymentGroup', 'properties': {
                'config': {'get_resource': 'config'},
                'servers': {name: {'get_resource': name} for name in _NAMES},
                'input_values': {'version': {'get_param': 'version'}}}}},
    'outputs': {
        'history': {'value': {'get_attr': ['install', 'deploy_stdouts']}},
        'owed': {'value': {'get_attr': ['install', 'deploy_deferred']}}},
}


def run(cloud: sandbox_cloud.Cloud) -> None:
    with stacks.Stack(cloud, **_TEMPLATE) as stack:
        print('\nDeploying v1 to three servers, each with a stock agent')
        servers = [stack.agent(name) for name in _NAMES]
        for server in servers:
            server.start()
        _expect(stack, 'v1', 'v1', 'v1')

        print('\nStopping the agent of web3')
        servers[-1].stop()
        for version, history in (('v2', 'v1 v2'), ('v3', 'v1 v2 v3')):
            print(f'\nUpdating to {version}, with no_new_deployments on web3')
            stack.update(version=version, held='web3')
            _expect(stack, history, history, 'v1')
        _show_who_is_behind(cloud, stack)

        print('\nStarting the agent of web3, and releasing the server')
        servers[-1].start()
        stack.update(held='')
        _expect(stack, 'v1 v2 v3', 'v1 v2 v3', 'v1 v3')
        stacks.check('what is owed', dict.fromkeys(_NAMES),
                     stack.output('owed'))


def _expect(stack: stacks.Stack, *histories: str) -> None:
    stack.complete()
    found = stack.output('history')
    for name, expected in zip(_NAMES, histories):
        print(f'  {name} has run: {found[name].strip()}')
        stacks.check(f'the history of {name}', expected, found[name].strip())


def _show_who_is_behind(cloud: sandbox_cloud.Cloud,
                        stack: stacks.Stack) -> None:
    owed = stack.output('owed')
    stacks.check('what is owed',
                 {'web1': None, 'web2': None, 'web3': 'UPDATE'}, owed)
    if not shell.has_our_commands():
        print(f'\nweb3 owes a run of {owed["web3"]}. There is no listing of '
              f'it here: {shell.MISSING}')
        return
    table = shell.show(cloud, f'stack deployment list {stack.name} '
                              f'-c resource -c status -c held -c behind '
                              f'-c last_poll_at -c diagnosis')
    stacks.check('the rows that are held and behind', ['install/web3'],
                 re.findall(r'(install/\w+).*\| True +\| UPDATE ', table))
