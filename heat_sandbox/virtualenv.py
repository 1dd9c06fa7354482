# SPDX-License-Identifier: Apache-2.0

"""Other services, installed apart from Heat's dependencies."""

from collections import abc
import dataclasses
import fcntl
import hashlib
import pathlib
import subprocess
import sys

from heat_sandbox import pinned


@dataclasses.dataclass(frozen=True)
class Virtualenv:
    # The package of the sandbox that holds its requirements.txt.
    name: str
    contents: str

    @property
    def folder(self) -> pathlib.Path:
        pins = hashlib.sha256(self._requirements.read_bytes()).hexdigest()[:12]
        return (pinned.cache()
                / f'{self.name}-{sys.implementation.cache_tag}-{pins}')

    @property
    def python(self) -> pathlib.Path:
        return self.folder / 'bin/python'

    @property
    def _requirements(self) -> pathlib.Path:
        return pathlib.Path(__file__).parent / self.name / 'requirements.txt'

    def install(self, progress: abc.Callable[[str], object]) -> None:
        """Build the virtualenv, unless an earlier sandbox has."""
        done = self.folder / 'installed'
        with self.folder.with_suffix('.lock').open('w') as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if done.exists() and self.python.exists():
                return
            progress(f'Installing {self.contents}, once only')
            self._run('venv', '--clear', '--without-pip', self.folder)
            # Most modules are never imported, so compiling them is time lost.
            self._run('pip', '--python', self.python, 'install', '--quiet',
                      '--no-compile', '--requirement', self._requirements)
            done.touch()

    def _run(self, *module: str | pathlib.Path) -> None:
        result = subprocess.run([sys.executable, '-m', *module],
                                capture_output=True, text=True)
        if result.returncode:
            raise pinned.SourceError(f'Could not install {self.contents} in '
                                     f'{self.folder}\n{result.stderr}')


NOVA = Virtualenv('nova', 'Nova, Placement and Glance')
STORES = Virtualenv('stores', 'Swift and Zaqar')
