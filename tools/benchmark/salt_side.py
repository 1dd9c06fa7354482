# SPDX-License-Identifier: Apache-2.0

"""Salt in the trials. Run by a Python that has Salt, with only loopback."""

from collections import abc
import contextlib
import json
import pathlib
import subprocess
import sys
import tempfile
import time

import psutil
from salt import client

from tools.benchmark import trials


class Salt:
    def __init__(self, folder: pathlib.Path,
                 cleanup: contextlib.ExitStack) -> None:
        self._folder, self._cleanup = folder, cleanup
        self._master = self._start('master', 'master', auto_accept=True,
                                   interface='127.0.0.1')
        self._minions: list[psutil.Process] = []

    def _start(self, role: str, name: str,
               **options: object) -> psutil.Process:
        home = self._folder / name
        home.mkdir()
        (home / role).write_text(
            json.dumps({'root_dir': str(home), **options}))
        process = psutil.Popen(
            [pathlib.Path(sys.executable).with_name(f'salt-{role}'), '-c',
             home], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._cleanup.callback(_kill, process)
        return process

    def grow(self, count: int) -> None:
        for number in range(len(self._minions), count):
            self._minions.append(self._start(
                'minion', str(number), id=str(number), master='127.0.0.1'))
            # One at a time, or their starts would outlast Salt's patience.
            for _try in range(120):
                with contextlib.suppress(Exception):
                    self.run([number], 2)
                    break
                time.sleep(1)

    def run(self, numbers: abc.Iterable[int], patience: int = 120) -> None:
        ids = list(map(str, numbers))
        with client.LocalClient(str(self._folder / 'master/master')) as salt:
            results = salt.cmd(ids, 'cmd.shell', [trials.SCRIPT],
                               timeout=patience, tgt_type='list')
        if results != dict.fromkeys(ids, 'done'):
            raise RuntimeError(f'Salt gave {results}')

    def server(self) -> psutil.Process:
        return self._minions[0]

    def masters(self) -> list[psutil.Process]:
        return [self._master]


def _kill(leader: psutil.Process) -> None:
    for process in [leader, *leader.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            process.kill()
    leader.wait()


if __name__ == '__main__':
    subprocess.run(['ip', 'link', 'set', 'lo', 'up'], check=True)
    with tempfile.TemporaryDirectory() as path, contextlib.ExitStack() as undo:
        taken = list(trials.take(Salt(pathlib.Path(path), undo),
                                 *map(int, sys.argv[1:])))
    print(f'\n{json.dumps(taken)}')
