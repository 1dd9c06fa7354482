# SPDX-License-Identifier: Apache-2.0

"""Releases of Heat, each in a folder that a sandbox can run."""

import functools
import pathlib
import shutil
import subprocess
import sys
import tempfile
from typing import Any

from heat_sandbox import pinned
from tools import suites

# What these commits store is format 1 and 2, which later releases must open.
_COMMITS = {1: 'b9e0a228a82a36d5d392d81bc2513d05e9bc73ab',
            2: 'f3e6a4b8d6044ba5c3371e000c29402c67d61051'}
_FOLDER = suites.ROOT / 'build/releases'


def run(*command: str | pathlib.Path, **options: Any) -> None:
    """Run a command, whose output is of interest only if it fails."""
    result = subprocess.run(command, capture_output=True, text=True,
                            timeout=600, **options)
    if result.returncode:
        raise RuntimeError(f'{command}: {result.stdout}{result.stderr}')


def _install(name: str, *arguments: str | pathlib.Path) -> pathlib.Path:
    target = _FOLDER / name
    shutil.rmtree(target, ignore_errors=True)
    run(sys.executable, '-m', 'pip', 'install', '--no-deps', '--no-compile',
        '--target', target, *arguments)
    # An older sandbox could not read the settings of today's.
    shutil.rmtree(target / 'heat_sandbox', ignore_errors=True)
    return target


@functools.cache
def stock() -> pathlib.Path:
    return _install('stock', '--only-binary', ':all:',
                    f'{pinned.HEAT.name}==={pinned.HEAT.version}')


def signals(number: int) -> pathlib.Path:
    """Build it once. That needs the history, which a shallow clone lacks."""
    name, commit = f'signals.{number}', _COMMITS[number]
    built = _FOLDER / name / commit
    if not built.exists():
        with tempfile.TemporaryDirectory() as scratch:
            archive = pathlib.Path(scratch, 'source.tar')
            run('git', 'archive', '--prefix', 'source/', '--output', archive,
                commit, cwd=suites.ROOT)
            _install(name, '--no-build-isolation', archive)
        built.touch()
    return built.parent


@functools.cache
def today() -> pathlib.Path:
    return _install('today', '--no-build-isolation', suites.ROOT)
