# SPDX-License-Identifier: Apache-2.0

"""Three releases of Heat, each in a folder that a sandbox can run."""

import functools
import pathlib
import shutil
import subprocess
import sys
import tempfile
from typing import Any

from heat_sandbox import pinned
from tools import suites

# What this commit stores is format 1, which every later release must open.
SIGNALS_1 = 'b9e0a228a82a36d5d392d81bc2513d05e9bc73ab'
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


def signals_1() -> pathlib.Path:
    """Build it once. That needs the history, which a shallow clone lacks."""
    built = _FOLDER / 'signals.1' / SIGNALS_1
    if not built.exists():
        with tempfile.TemporaryDirectory() as scratch:
            archive = pathlib.Path(scratch, 'signals-1.tar')
            run('git', 'archive', '--prefix', 'source/', '--output', archive,
                SIGNALS_1, cwd=suites.ROOT)
            _install('signals.1', '--no-build-isolation', archive)
        built.touch()
    return built.parent


@functools.cache
def today() -> pathlib.Path:
    return _install('today', '--no-build-isolation', suites.ROOT)
