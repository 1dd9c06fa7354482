# SPDX-License-Identifier: Apache-2.0

"""4. no_new_deployments leaves a server out, to catch up later."""

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import stacks
from heat_sandbox.demo import versions


def run(cloud: sandbox_cloud.Cloud) -> None:
    with stacks.Stack(cloud, **versions.template()) as stack:
        web3 = versions.start(stack)

        print('\nStopping the agent of web3, and updating to v2 with its '
              'no_new_deployments set')
        web3.stop()
        stack.update(version='v2', hold=True)
        versions.expect(stack, 'v1 v2', 'v1 v2', 'v1')

        print('\nStarting it again, and updating with that unset')
        web3.start()
        stack.update(hold=False)
        versions.expect(stack, 'v1 v2', 'v1 v2', 'v1 v2')
