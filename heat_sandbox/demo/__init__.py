# SPDX-License-Identifier: Apache-2.0

"""The four original changes, then a tour. Each part checks its claims."""

from collections import abc

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import added
from heat_sandbox.demo import catch_up
from heat_sandbox.demo import count
from heat_sandbox.demo import fleet
from heat_sandbox.demo import hold
from heat_sandbox.demo import standalone

PARTS = {'standalone': standalone, 'added-by-update': added, 'count': count,
         'no-new-deployments': hold, 'fleet': fleet, 'catch-up': catch_up}


def run(cloud: sandbox_cloud.Cloud, names: abc.Sequence[str] = ()) -> None:
    for name in names or PARTS:
        print(f'\n=== {name}: {PARTS[name].__doc__}', flush=True)
        PARTS[name].run(cloud)
    print('\nThat is the end. To try it yourself, follow the tutorial in the '
          'manual.')
