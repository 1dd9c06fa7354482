# SPDX-License-Identifier: Apache-2.0

"""The agent's commands. Its prefix is the folder that holds its one file."""

from __future__ import annotations

import fcntl
import os
import pathlib
import signal
import sys

from heat.agent import api
from heat.agent import install
from heat.agent import service
from heat.agent import settings


def main(version: str) -> None:
    prefix = pathlib.Path(sys.argv[0]).resolve().parent
    arguments = sys.argv[1:]
    try:
        if not arguments:
            _serve(prefix, version)
        elif arguments in (['install'], ['install', '--unattended']):
            # An argument would show the URL to every user of the machine.
            install.install(prefix, sys.stdin.readline().strip(), version,
                            len(arguments) > 1)
        elif arguments == ['uninstall']:
            install.uninstall(prefix)
        elif arguments == ['version']:
            print(version)
        else:
            sys.exit(f'Usage: {prefix}/run [version | uninstall]')
    except api.Error as error:
        # The enrolment script may try again after this status.
        service.log(str(error))
        sys.exit(os.EX_TEMPFAIL if (error.status or 500) >= 500 else 1)
    except OSError as error:
        sys.exit(str(error))


def _serve(prefix: pathlib.Path, version: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not (chosen := settings.Settings.load(prefix)):
        sys.exit('This machine is not enrolled. Run its enrolment script.')
    with (prefix / 'lock').open('ab') as lock:
        try:
            # Unlike flock, this does not pass to a keeper.
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            sys.exit(f'An agent is already running in {prefix}.')
        service.log(f'Heat agent {version} has started.')
        service.Service(prefix, chosen, version).run()
    if (prefix / settings.FILE).exists():
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.execv(prefix / 'run', [str(prefix / 'run')])
