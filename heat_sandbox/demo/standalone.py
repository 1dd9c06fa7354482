# SPDX-License-Identifier: Apache-2.0

"""1. A deployment made through the API, outside any stack, signals back."""

import textwrap

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import stacks

# A name, a script, and how it ends.
_SCRIPTS = (
    ('greet', '#!/bin/sh\necho "Hello, $name, from $(uname -s) process $$"\n',
     'COMPLETE', 'deploy_stdout', 'Hello, operator'),
    ('fail', '#!/bin/sh\necho "Looking for the disk of $name"\n'
     'ls /no/such/disk\n', 'FAILED', 'deploy_stderr', '/no/such/disk'),
)


def run(cloud: sandbox_cloud.Cloud) -> None:
    with stacks.Stack(cloud, resources={'server': stacks.SERVER}) as stack:
        print(f'\nRegistering a server, in the stack {stack.name}')
        server = stack.agent('server')
        print(f'Starting the agent of server {server.server_id}')
        server.start()
        for name, script, status, stream, words in _SCRIPTS:
            print(f'\nDeploying "{name}" with name=operator:')
            print(textwrap.indent(script, '    '))
            found, outputs = _deploy(stack, server.server_id, name, script)
            print(f'  status:    {found}')
            for label, key in (('exit code', 'deploy_status_code'),
                               ('stdout', 'deploy_stdout'),
                               ('stderr', 'deploy_stderr')):
                print(f'  {label + ":":10} {outputs.get(key)}'.rstrip())
            stacks.check('the status', status, found)
            stacks.check_says(outputs[stream], words)


def _deploy(stack: stacks.Stack, server_id: str, name: str,
            script: str) -> tuple[str, dict[str, str]]:
    deployments = stack.heat.software_deployments
    config = stack.heat.software_configs.create(
        name=name, group='script', config=script, inputs=[{'name': 'name'}])
    created = deployments.create(
        config_id=config.id, server_id=server_id,
        input_values={'name': 'operator'}, signal_transport='URL_SIGNAL')
    stack.until('the signal',
                lambda: deployments.get(created.id).status != 'IN_PROGRESS')
    result = deployments.get(created.id)
    deployments.delete(created.id)
    stack.heat.software_configs.delete(config.id)
    return result.status, result.output_values or {}
