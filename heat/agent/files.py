# SPDX-License-Identifier: Apache-2.0

"""Private files that are whole, or not there, after a loss of power."""

from __future__ import annotations

import json
import os
import pathlib
import shutil
from typing import Any


def write(path: pathlib.Path, content: bytes, mode: int = 0o600,
          is_durable: bool = True) -> None:
    partial = path.with_name(f'{path.name}.new')
    with open(partial, 'wb', opener=lambda name, flags: os.open(
            name, flags, 0o600)) as stream:
        stream.write(content)
        stream.flush()
        os.fchmod(stream.fileno(), mode)
        if is_durable:
            os.fsync(stream.fileno())
    partial.replace(path)
    if is_durable:
        sync(path.parent)


def sync(folder: pathlib.Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def save(path: pathlib.Path, value: object, is_durable: bool = True) -> None:
    write(path, json.dumps(value).encode(), is_durable=is_durable)


def load(path: pathlib.Path) -> dict[str, Any]:
    """Return a saved map, which is empty if the file is gone or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def remove(*paths: pathlib.Path) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
