# SPDX-License-Identifier: Apache-2.0

"""3. A wait condition's count changes in place as its group does."""

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import stacks

_TEMPLATE = {
    'parameters': {'size': {'type': 'number', 'default': 2}},
    'resources': {
        'group': {'type': 'OS::Heat::ResourceGroup', 'properties': {
            'count': {'get_param': 'size'}, 'resource_def': stacks.SERVER}},
        'handle': {'type': 'OS::Heat::WaitConditionHandle',
                   'properties': {'signal_transport': 'URL_SIGNAL'}},
        'ready': {'type': 'OS::Heat::WaitCondition', 'properties': {
            'handle': {'get_resource': 'handle'}, 'timeout': 300,
            'count': {'get_param': 'size'}}}},
    'outputs': {'url': {'value': {'get_attr': ['handle', 'endpoint']}}},
}


def run(cloud: sandbox_cloud.Cloud) -> None:
    with stacks.Stack(cloud, **_TEMPLATE) as stack:
        def boot(*members: str) -> None:
            for member in members:
                print(f'  member {member} signals, as its boot script would')
                cloud.session().post(stack.output('url'), json={'id': member},
                                     log=False, authenticated=False)
            stack.complete()

        print('\nCreating 2 servers, and a condition with a count of 2')
        stack.reach('ready', 'CREATE_IN_PROGRESS')
        boot('0', '1')

        print('\nGrowing both to 4. The first two signals still count.')
        stack.update(size=4)
        stack.reach('ready', 'UPDATE_IN_PROGRESS')
        boot('2', '3')
