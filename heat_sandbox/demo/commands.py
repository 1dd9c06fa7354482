# SPDX-License-Identifier: Apache-2.0

"""Run a script with one command, and learn why a server is silent."""

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import shell
from heat_sandbox.demo import stacks

_SCRIPT = '#!/bin/sh\necho "$greeting from $deploy_server_id"\n'
_RUN = 'software deployment run --script - --input-value greeting=Hello'


def run(cloud: sandbox_cloud.Cloud) -> None:
    if not shell.has_our_commands():
        print(f'\nSkipped: {shell.MISSING}')
        return
    names = ('web1', 'web2', 'web3')
    servers = dict.fromkeys(names, stacks.SERVER)
    with stacks.Stack(cloud, resources=servers) as stack:
        *alive, silent = map(stack.agent, names)
        print('\nThree servers. The agent of the third never starts.')
        for server in alive:
            server.start()

        ids = [server.server_id for server in alive]
        results = shell.show(cloud, f'{_RUN} {" ".join(ids)} -c status '
                                    f'-c exit_code -c stdout', _SCRIPT)
        stacks.check_says(results, *(f'Hello from {each}' for each in ids))

        results = shell.show(
            cloud, f'{_RUN} {silent.server_id} --delivery-timeout 2 --keep '
                   f'-c status -c reason', _SCRIPT, exit_status=1)
        stacks.check_says(results, 'FAILED')
        kept, = stack.heat.software_deployments.list(
            server_id=silent.server_id)
        stacks.check_says(kept.status_reason, silent.server_id, 'never polled')
        diagnosis = shell.show(
            cloud, f'software deployment diagnose {kept.id} -c code '
                   f'-c published_at -c served_at -c last_poll_at')
        stack.heat.software_deployments.delete(kept.id)
        stacks.check_says(diagnosis, 'NEVER_POLLED')
