# SPDX-License-Identifier: Apache-2.0

"""Nova, Placement and Glance, installed apart from Heat's dependencies."""

from collections import abc
import fcntl
import hashlib
import pathlib
import subprocess
import sys

from heat_sandbox import pinned

_REQUIREMENTS = pathlib.Path(__file__).with_name('requirements.txt')


def folder() -> pathlib.Path:
    pins = hashlib.sha256(_REQUIREMENTS.read_bytes()).hexdigest()[:12]
    return pinned.cache() / f'nova-{sys.implementation.cache_tag}-{pins}'


def python() -> pathlib.Path:
    return folder() / 'bin/python'


def install(progress: abc.Callable[[str], object]) -> None:
    """Build the virtualenv, unless an earlier sandbox has."""
    done = folder() / 'installed'
    with folder().with_suffix('.lock').open('w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if done.exists() and python().exists():
            return
        progress('Installing Nova, Placement and Glance, once only')
        _run(sys.executable, '-m', 'venv', '--clear', '--without-pip',
             folder())
        # Most modules are never imported, so compiling them is time lost.
        _run(sys.executable, '-m', 'pip', '--python', python(), 'install',
             '--quiet', '--no-compile', '--requirement', _REQUIREMENTS)
        done.touch()


def _run(*command: str | pathlib.Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise pinned.SourceError(
            f'Could not install Nova in {folder()}\n{result.stderr}')
