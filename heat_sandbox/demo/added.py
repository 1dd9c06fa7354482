# SPDX-License-Identifier: Apache-2.0

"""2. A deployment that an update adds is stored, and can be signalled."""

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import stacks

_TEMPLATE = {
    'parameters': {'add': {'type': 'boolean', 'default': False}},
    'resources': {
        # On the default transports, so its agent is the stock one.
        'server': {'type': 'OS::Heat::DeployedServer'},
        'config': {'type': 'OS::Heat::SoftwareConfig', 'properties': {
            'group': 'script', 'config': '#!/bin/sh\necho "I was added"\n'}},
        'added': {'type': 'OS::Heat::SoftwareDeployment',
                  'condition': {'get_param': 'add'}, 'properties': {
                      'config': {'get_resource': 'config'},
                      'server': {'get_resource': 'server'}}}},
}


def run(cloud: sandbox_cloud.Cloud) -> None:
    with stacks.Stack(cloud, **_TEMPLATE) as stack:
        print('\nCreating a server with the stock agents, and no deployment')
        stack.agent('server').start()
        stack.complete()

        print('\nAdding a deployment in an update')
        stack.update(add=True)
        stack.complete()
        stdout = stack.heat.software_deployments.get(stack.reach(
            'added', 'CREATE_COMPLETE').physical_resource_id).output_values[
                'deploy_stdout']
        print(f'  stdout: {stdout}', end='')
        stacks.check('its output', 'I was added\n', stdout)
