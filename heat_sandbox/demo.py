# SPDX-License-Identifier: Apache-2.0

"""Deploy scripts to a server through the API, and show what came back."""

from collections import abc
import secrets
import textwrap
import time
from typing import Any

from heat_sandbox import agent
from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import settings

_SERVER = {
    'heat_template_version': 'wallaby',
    'resources': {'server': {'type': 'OS::Heat::DeployedServer'}},
}

_SCRIPTS = (
    ('greet', 'COMPLETE',
     '#!/bin/sh\necho "Hello, $name, from $(uname -s) process $$"\n'),
    ('fail', 'FAILED',
     '#!/bin/sh\necho "Looking for the disk of $name"\nls /no/such/disk\n'),
)


def run(cloud: sandbox_cloud.Cloud) -> None:
    heat = cloud.heat()
    stack = f'demo-{secrets.token_hex(3)}'
    print(f'\nRegistering a server, in the stack {stack}')
    heat.stacks.create(stack_name=stack, template=_SERVER)
    try:
        _settled(cloud, lambda: heat.stacks.get(stack))
        server = agent.Agent.of_resource(cloud, stack, 'server')
        print(f'Starting the stock agent of server {server.server_id}')
        try:
            server.start()
            for name, expected, script in _SCRIPTS:
                _deploy(cloud, server, name, script, expected)
        finally:
            server.stop()
    finally:
        heat.stacks.delete(stack)


def _deploy(cloud: sandbox_cloud.Cloud, server: agent.Agent, name: str,
            script: str, expected: str) -> None:
    heat = cloud.heat()
    print(f'\nDeploying "{name}" with name=operator:')
    print(textwrap.indent(script, '    '))
    config = heat.software_configs.create(
        name=name, group='script', config=script, inputs=[{'name': 'name'}])
    created = heat.software_deployments.create(
        config_id=config.id, server_id=server.server_id,
        input_values={'name': 'operator'}, signal_transport='URL_SIGNAL')
    result = _settled(cloud, lambda: heat.software_deployments.get(created.id))
    heat.software_deployments.delete(created.id)
    heat.software_configs.delete(config.id)

    outputs = result.output_values or {}
    print(f'  status:    {result.status}')
    for label, key in (('exit code', 'deploy_status_code'),
                       ('stdout', 'deploy_stdout'),
                       ('stderr', 'deploy_stderr')):
        print(f'  {label + ":":10} {outputs.get(key)}'.rstrip())
    if result.status != expected:
        raise settings.SandboxError(
            f'Expected {expected}. See {server.process.log}')


def _settled(cloud: sandbox_cloud.Cloud, fetch: abc.Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 120
    while (found := fetch()).status == 'IN_PROGRESS':
        if time.monotonic() > deadline:
            raise settings.SandboxError(
                f'Gave up waiting. See the logs in {cloud.folder}/logs')
        time.sleep(0.3)
    return found
