# SPDX-License-Identifier: Apache-2.0

"""The ``openstack`` command, run as the sandbox's ordinary user."""

import importlib.util
import re
import shlex
import subprocess
import sys

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox.demo import stacks
from heat_sandbox import processes

MISSING = ('the openstack commands are not installed. They are in the folder '
           'client/ of heat-signals.')


def has_our_commands() -> bool:
    return importlib.util.find_spec('heat_signals_client') is not None


def environment(cloud: sandbox_cloud.Cloud) -> dict[str, str]:
    return processes.environment(**{
        f'OS_{name.upper()}': value
        for name, value in cloud.settings.login('demo').items()})


def show(cloud: sandbox_cloud.Cloud, command: str, script: str = '',
         exit_status: int = 0) -> str:
    """Show a command and what it prints, and return the latter."""
    print(f'\n$ openstack {command}'
          + (f" <<'END'\n{script}END" if script else ''), flush=True)
    result = subprocess.run(
        [sys.executable, '-m', 'openstackclient.shell', *shlex.split(command)],
        env={**environment(cloud), 'CLIFF_MAX_TERM_WIDTH': '120'}, text=True,
        input=script, capture_output=True, timeout=180)
    # Among the clients that Heat pulls in, one has a command that is broken.
    errors = re.sub(r'(?m)^Could not load .*blazarclient.*\n', '',
                    result.stderr)
    print(errors + result.stdout, end='')
    stacks.check('the exit status', exit_status, result.returncode)
    return result.stdout
