# SPDX-License-Identifier: Apache-2.0

"""Take a group from 4 to 2 to 4, and wait for just its new members."""

import time

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import stacks

_TEMPLATE = {
    'parameters': {'size': {'type': 'number', 'default': 4}},
    'resources': {
        'group': {'type': 'OS::Heat::ResourceGroup', 'properties': {
            'count': {'get_param': 'size'}, 'resource_def': stacks.SERVER}},
        'handle': {'type': 'OS::Heat::WaitConditionHandle',
                   'properties': {'signal_transport': 'URL_SIGNAL'}},
        'ready': {'type': 'OS::Heat::WaitCondition', 'properties': {
            'handle': {'get_resource': 'handle'}, 'timeout': 300,
            'members': {'get_attr': ['group', 'refs_map']}}}},
    'outputs': {'url': {'value': {'get_attr': ['handle', 'endpoint']}}},
}

# Ample for a condition that had what it needs to notice.
_SECONDS_TO_NOTICE = 3


def run(cloud: sandbox_cloud.Cloud) -> None:
    with stacks.Stack(cloud, **_TEMPLATE) as stack:
        print('\nCreating 4 servers. The demo signals for each, as its boot '
              'script would.')
        stack.reach('ready', 'CREATE_IN_PROGRESS')
        url = stack.output('url')

        def signal(member: str) -> None:
            print(f'  member {member} signals')
            cloud.session().post(url, json={'id': member}, log=False,
                                 authenticated=False)

        for member in '0123':
            signal(member)
        stack.complete()

        print('\nShrinking to 2, which needs no signal')
        stack.update(size=2)
        stack.complete()

        print('\nGrowing to 4. The old members 2 and 3 signalled, but these '
              'are new servers.')
        stack.update(size=4)
        stack.reach('ready', 'UPDATE_IN_PROGRESS')
        for member in '23':
            time.sleep(_SECONDS_TO_NOTICE)
            status = stack.status()
            print(f'  {_SECONDS_TO_NOTICE} s later: {status}', flush=True)
            stacks.check('the stack', 'UPDATE_IN_PROGRESS', status)
            signal(member)
        stack.complete()
