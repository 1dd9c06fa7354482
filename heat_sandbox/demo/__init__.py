# SPDX-License-Identifier: Apache-2.0

"""A tour of the features. Each part checks what it claims."""

from collections import abc

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import api
from heat_sandbox.demo import catch_up
from heat_sandbox.demo import commands
from heat_sandbox.demo import members

PARTS = {'api': api, 'commands': commands, 'catch-up': catch_up,
         'members': members}


def run(cloud: sandbox_cloud.Cloud, names: abc.Sequence[str] = ()) -> None:
    for name in names or PARTS:
        print(f'\n=== {name}: {PARTS[name].__doc__}', flush=True)
        PARTS[name].run(cloud)
