# SPDX-License-Identifier: Apache-2.0

"""Update a group around a dead server, and let Heat catch that up."""

import re

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import shell
from heat_sandbox.demo import stacks
from heat_sandbox.demo import versions

_TEMPLATE = versions.template(on_unreachable='defer', catch_up='automatic',
                              delivery_timeout={'get_param': 'patience'})


def run(cloud: sandbox_cloud.Cloud) -> None:
    if cloud.settings.options.legacy:
        print('\nSkipped: catching up needs the convergence engine.')
        return
    with stacks.Stack(cloud, **_TEMPLATE) as stack:
        web3 = versions.start(stack)

        print('\nStopping the agent of web3. Nobody tells Heat.')
        web3.stop()
        print('\nUpdating to v2, with no hold set')
        stack.update(version='v2', patience=10)
        versions.expect(stack, 'v1 v2', 'v1 v2', 'v1')
        _show_who_is_behind(cloud, stack)

        print('\nStarting the agent of web3, and sending Heat no command')
        web3.start()
        stack.until('the catch-up', lambda: 'IN_PROGRESS' not in stack.status()
                    and not stack.output('owed')['web3'])
        versions.expect(stack, 'v1 v2', 'v1 v2', 'v1 v2')
        _show_who_started(stack, web3.server_id)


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
    stacks.check('the rows that are behind with no hold', ['install/web3'],
                 re.findall(r'(install/\w+).*\| False +\| UPDATE ', table))


def _show_who_started(stack: stacks.Stack, server_id: str) -> None:
    latest, = stack.heat.http_client.get('/software_runs', params={
        'server_id': server_id, 'limit': 1}).json()['software_runs']
    print(f'  its last run was started by: {latest["started_by"]}')
    stacks.check('who started it', 'heat', latest['started_by'])
