# SPDX-License-Identifier: Apache-2.0

"""What became of a script on one server, as a row or as files."""

import argparse
import dataclasses
import json
import pathlib
import re
from typing import Any

from osc_lib import exceptions

from heat_signals_client import api

WAITING = 'WAITING'
IN_PROGRESS = 'IN_PROGRESS'
COMPLETE = 'COMPLETE'
FAILED = 'FAILED'
SKIPPED = 'SKIPPED'
CANCELLED = 'CANCELLED'

_COLUMNS = ('server_id', 'status', 'exit_code', 'stdout', 'stderr', 'reason')
_OF_THE_RUN = ('run_id', 'state', 'code', 'rollout_id')
ALL_COLUMNS = ('server_name', *_COLUMNS, 'outputs', 'id', *_OF_THE_RUN)


@dataclasses.dataclass
class Result:
    server_id: str
    status: str = WAITING
    reason: str = ''
    outputs: api.Json = dataclasses.field(default_factory=dict)
    # Only of a deployment that is kept.
    deployment_id: str | None = None
    server_name: str | None = None
    run: api.Json = dataclasses.field(default_factory=dict)
    # Heat no longer has the whole output.
    is_cut: bool = False
    is_erased: bool = False
    # The server fetched the run, and Heat gave up waiting for it.
    may_be_running: bool = False
    # Its agent has been told to stop the script, and has yet to confirm it.
    is_stopping: bool = False

    def cells(self) -> dict[str, Any]:
        outputs = dict(self.outputs)
        return {'server_id': self.server_id, 'status': self.status,
                'exit_code': outputs.pop('deploy_status_code', None),
                'stdout': outputs.pop('deploy_stdout', None) or '',
                'stderr': outputs.pop('deploy_stderr', None) or '',
                'reason': '' if self.status == COMPLETE else self.reason,
                'outputs': outputs, 'id': self.deployment_id,
                'server_name': self.server_name, 'run_id': self.run.get('id'),
                **{name: self.run.get(name) for name in _OF_THE_RUN[1:]}}


def columns(args: argparse.Namespace, **has: object) -> tuple[str, ...]:
    """Choose the columns, given which of the optional ones there are."""
    if args.columns:
        return ALL_COLUMNS
    chosen = [*_COLUMNS, *(name for name in ('outputs', 'id')
                           if has.get(name))]
    # Programs read the other formats by position.
    if args.formatter == 'table':
        chosen.insert(0, 'server_name')
    elif args.formatter in ('json', 'yaml'):
        chosen += ['server_name', *_OF_THE_RUN]
    return tuple(chosen)


class Folder:
    """Keeps each server's output in a folder of its own."""

    def __init__(self, path: str) -> None:
        self._path = pathlib.Path(path)
        try:
            self._path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise exceptions.CommandError(
                f'Cannot make {path}: {error.strerror}.')

    def write(self, result: Result) -> None:
        label = '-'.join(filter(None, [(result.server_name or '')[:64],
                                       result.server_id]))
        folder = self._path / re.sub(r'^[.-]|[^\w.-]', '_', label, flags=re.A)
        folder.mkdir(exist_ok=True)
        cells = result.cells()
        files = {name: cells.pop(name) for name in ('stdout', 'stderr')}
        for name, value in {**files, 'result.json': cells}.items():
            text = value if isinstance(value, str) else json.dumps(value)
            (folder / name).write_bytes(text.encode(errors='backslashreplace'))
