# SPDX-License-Identifier: Apache-2.0

"""Taking over from the stock agents that an earlier script installed."""

from __future__ import annotations

import fcntl
import pathlib
from typing import Any

from heat.agent import files

_DEPLOYED = 'state/deployed'
# These hold inputs and URLs.
_RECORDS = ('collect.conf', 'state/cache', 'state/cache.bak',
            'state/heat-config', 'state/outputs', 'state/lock')
# Other hooks may need these, so they stay until the agent is uninstalled.
_PROGRAMS = ('venv', 'source', 'refresh', 'templates', 'hooks/script',
             'bin/heat-config-notify', 'bin/dib-run-parts', 'resend.py')


def were_here(prefix: pathlib.Path) -> bool:
    return (prefix / 'collect.conf').exists()


def are_busy(prefix: pathlib.Path) -> bool:
    try:
        with (prefix / 'state/lock').open('rb') as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        pass
    except BlockingIOError:
        return True
    return False


def have_started(prefix: pathlib.Path, config_id: str) -> bool:
    return (prefix / _DEPLOYED / f'{config_id}.json').exists()


def result(prefix: pathlib.Path, config_id: str) -> dict[str, Any]:
    return files.load(prefix / _DEPLOYED / f'{config_id}.notify.json')


def remove_records(prefix: pathlib.Path) -> None:
    files.remove(*(prefix / 'state/work' / ran.stem
                   for ran in prefix.glob(f'{_DEPLOYED}/*.json')),
                 *(prefix / path for path in (_DEPLOYED, *_RECORDS)))


def remove_programs(prefix: pathlib.Path) -> None:
    # The prefix may be shared, and these names are common.
    if (prefix / 'refresh/configure.d/55-heat-config').exists():
        files.remove(*(prefix / path for path in (*_PROGRAMS, *_RECORDS)))
