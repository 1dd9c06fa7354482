# SPDX-License-Identifier: Apache-2.0

"""Enrolling a machine, and taking the agent off it again."""

from __future__ import annotations

import contextlib
import os
import pathlib
import re
import shlex
import subprocess
import sys

from heat.agent import api
from heat.agent import files
from heat.agent import journal
from heat.agent import processes
from heat.agent import settings
from heat.agent import stock

PROGRAM, UNIT = 'agent.pyz', 'heat-agents.service'
_UNIT = """\
[Unit]
Description=Agent that runs Heat's software deployments
Wants=network-online.target
After=network-online.target

[Service]
User=root
ExecStart={prefix}/run
Restart=always
RestartSec=5
# Spare a script that is running, and whatever it has started.
KillMode=process

[Install]
WantedBy=multi-user.target
"""


def install(prefix: pathlib.Path, url: str, version: str,
            is_unattended: bool) -> None:
    """Enrol. Unless `is_unattended`, a refusal leaves the agent as it was."""
    seconds = os.environ.get('POLL_SECONDS')
    if seconds and not re.fullmatch('[1-9][0-9]{0,8}', seconds):
        sys.exit('POLL_SECONDS must be a positive whole number.')
    settings.make_secret(prefix)
    if bundle := os.environ.get('CA_BUNDLE'):
        files.write(prefix / settings.CERTIFICATES,
                    pathlib.Path(bundle).read_bytes())
    poll_url, registered_as = _register(prefix, url)
    chosen = settings.Settings(
        poll_url, int(seconds) if seconds else None,
        os.environ.get('REBOOT_COMMAND') or 'systemctl reboot', registered_as)
    if not (is_unattended or registered_as):
        api.Heat(prefix, chosen, version).greet()

    files.write(prefix / PROGRAM, pathlib.Path(sys.argv[0]).read_bytes())
    command = shlex.join([sys.executable, '-IS', str(prefix / PROGRAM)])
    files.write(prefix / 'run', f'#!/bin/sh\nexec {command} "$@"\n'.encode(),
                0o700)
    files.write(prefix / UNIT, _UNIT.format(prefix=prefix).encode(), 0o644)
    chosen.save(prefix)  # last, since this restarts an agent that is running


def _register(prefix: pathlib.Path, url: str) -> tuple[str, str | None]:
    """Return the poll URL that an enrolment token gives this machine."""
    link = api.Link(prefix, url)
    if link.kind != 'enrolment_tokens':
        return url, None
    machine = settings.key(prefix, url)
    earlier = settings.Settings.load(prefix)
    if earlier and earlier.registered_as == machine:
        return earlier.poll_url, machine
    answer, _pause = link.send(f'{link.kind}/{link.id}', link.token, {
        'machine': machine,
        'name': os.environ.get('SERVER_NAME') or os.uname().nodename})
    return answer['poll_url'], machine


def uninstall(prefix: pathlib.Path) -> None:
    """Remove what is ours by name, since the prefix may be shared."""
    linked = pathlib.Path('/etc/systemd/system', UNIT)
    if linked.resolve() == prefix / UNIT:
        subprocess.call(['systemctl', 'disable', '--now', UNIT])
    files.remove(prefix / settings.FILE)
    if entry := journal.current(prefix):
        processes.stop(entry.run_id)
    stock.remove_programs(prefix)
    files.remove(*(prefix / name for name in (
        'state', 'run', 'lock', PROGRAM, UNIT, settings.CERTIFICATES,
        settings.SECRET)))
    for folder in (prefix / 'bin', prefix / 'hooks', prefix):
        with contextlib.suppress(OSError):
            folder.rmdir()
