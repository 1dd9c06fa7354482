# SPDX-License-Identifier: Apache-2.0

"""Enrol three machines, find the dead one, and run a script on the fleet."""

import contextlib
import secrets

from keystoneauth1 import adapter

from heat_sandbox import agent
from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import shell
from heat_sandbox.demo import stacks

_SCRIPT = '#!/bin/sh\necho "$greeting from $deploy_server_id"\n'
_RUN = 'software deployment run --script - --input-value greeting=Hello'


def run(cloud: sandbox_cloud.Cloud) -> None:
    if not shell.has_our_commands():
        print(f'\nSkipped: {shell.MISSING}')
        return
    heat = adapter.Adapter(cloud.session(), service_type='orchestration')
    tag = f'demo-{secrets.token_hex(3)}'
    with contextlib.ExitStack() as undo:
        print(f'\nEnrolling three machines, with no stack and the tag {tag}. '
              f'The agent of web3 never starts.')
        *alive, dead = (_enrol(cloud, heat, name, tag, undo)
                        for name in ('web1', 'web2', 'web3'))
        for machine in alive:
            machine.start()
        stacks.until(cloud, 'the first polls', lambda: all(
            heat.get(f'/software_servers/{machine.server_id}').json()[
                'software_server']['last_poll_at'] for machine in alive))
        listing = shell.show(cloud, f'software server list --tag {tag} '
                                    f'-c name -c reachability -c last_poll_at')
        stacks.check('the dead ones', ['web3'], [
            line.split()[1] for line in listing.splitlines()
            if 'NEVER_POLLED' in line])
        _roll_out(cloud, heat, tag, alive)
        _explain(cloud, heat, dead)


def _enrol(cloud: sandbox_cloud.Cloud, heat: adapter.Adapter, name: str,
           tag: str, undo: contextlib.ExitStack) -> agent.Agent:
    server = heat.post('/software_servers', json={
        'name': name, 'tags': [tag]}).json()['software_server']
    undo.callback(heat.delete, f'/software_servers/{server["id"]}')
    machine = agent.Agent.of_poll_url(cloud, server['poll_url'])
    undo.callback(machine.stop)
    return machine


def _roll_out(cloud: sandbox_cloud.Cloud, heat: adapter.Adapter, tag: str,
              alive: list[agent.Agent]) -> None:
    results = shell.show(
        cloud, f'{_RUN} --tag {tag} --canary 1 --skip-silent -c server_name '
               f'-c status -c stdout -c reason', _SCRIPT)
    greetings = [f'Hello from {machine.server_id}' for machine in alive]
    stacks.check_says(results, 'SKIPPED', *greetings)

    print('\nThe results stay in the history.')
    canary, second = (
        heat.get('/software_runs', params={'server_id': machine.server_id}
                 ).json()['software_runs'][0] for machine in alive)
    stacks.check('that the canary went alone', True,
                 canary['ended_at'] <= second['published_at'])
    stacks.check_says(shell.show(
        cloud, f'software run list --rollout {canary["rollout_id"]} '
               f'-c server_name -c state -c code -c published_at -c ended_at'),
        'SUCCEEDED', 'SILENT')
    stacks.check_says(shell.show(
        cloud, f'software run show {canary["id"]} --output stdout'),
        greetings[0])


def _explain(cloud: sandbox_cloud.Cloud, heat: adapter.Adapter,
             dead: agent.Agent) -> None:
    print('\nWithout --skip-silent, the dead one fails and Heat says why.')
    stacks.check_says(shell.show(
        cloud, f'{_RUN} {dead.server_id} --delivery-timeout 2 --keep '
               f'-c status -c reason', _SCRIPT, exit_status=1), 'FAILED')
    kept, = heat.get('/software_deployments', params={
        'server_id': dead.server_id}).json()['software_deployments']
    stacks.check_says(kept['status_reason'], dead.server_id, 'never polled')
    diagnosis = shell.show(
        cloud, f'software deployment diagnose {kept["id"]} -c code '
               f'-c published_at -c served_at -c last_poll_at')
    heat.delete(f'/software_deployments/{kept["id"]}')
    stacks.check_says(diagnosis, 'NEVER_POLLED')
