# SPDX-License-Identifier: Apache-2.0

"""A folder for each run, from before it is claimed until Heat has its result.

Heat gives a run to one claim only, so nothing older has to be remembered. No
input is ever written here.
"""

from __future__ import annotations

import fcntl
import os
import pathlib
from typing import Any
from typing import BinaryIO

from heat.agent import files
from heat.agent import settings

# How far a run has come. Only one that is CLAIMING may be started.
CLAIMING, STARTED, REBOOTING = 'claiming', 'started', 'rebooting'


class Entry:
    def __init__(self, folder: pathlib.Path) -> None:
        self.folder = folder
        self.run_id = folder.name
        self.output = folder / 'output.json'
        self.result = folder / 'result.json'
        self.stop_order = folder / 'stop'
        # The script and the files that it writes, which go when it ends.
        self.scratch = folder / 'scratch'
        self._state = folder / 'state.json'

    def state(self) -> dict[str, Any]:
        return files.load(self._state)

    def reach(self, step: str, **values: object) -> None:
        files.save(self._state, {**self.state(), **values, 'step': step,
                                 'boot': settings.boot()})

    def end(self, outputs: dict[str, Any],
            interruption: str | None = None) -> None:
        """Store the result. One with an `interruption` has no verdict."""
        files.save(self.result, {'outputs': outputs,
                                 'interruption': interruption})
        files.remove(self.scratch)

    def lock(self) -> BinaryIO | None:
        """Return the lock, unless a keeper has it. It dies with its holder."""
        stream = (self.folder / 'lock').open('ab')
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            stream.close()
            return None
        return stream


def current(prefix: pathlib.Path) -> Entry | None:
    return next(map(Entry, prefix.glob('state/runs/*')), None)


def add(prefix: pathlib.Path, run_id: str, config_id: str) -> Entry:
    (prefix / 'state').mkdir(0o700, exist_ok=True)
    entry = Entry(prefix / 'state/runs' / run_id)
    entry.folder.mkdir(0o700, parents=True)
    for folder in (entry.folder.parent, prefix / 'state', prefix):
        files.sync(folder)
    entry.reach(CLAIMING, claim=os.urandom(16).hex(), config_id=config_id,
                reboots=0)
    return entry
