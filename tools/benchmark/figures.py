# SPDX-License-Identifier: Apache-2.0

"""What the measures find, and the file that keeps it for each side."""

import dataclasses
import json
import pathlib
from typing import Any

from tools import suites

FOLDER = suites.ROOT / 'build/benchmark'


@dataclasses.dataclass(frozen=True)
class Figure:
    value: float
    # Of the stack, chain or fleet. Unequal sizes are not compared.
    size: int = 0
    # SQL, RPC and Keystone calls, for each request, second, link or server.
    calls: list[float] | None = None
    note: str = ''


Figures = dict[str, Figure]


def _path(side: str) -> pathlib.Path:
    return FOLDER / f'{side}.json'


def _read(side: str) -> dict[str, dict[str, dict[str, Any]]]:
    path = _path(side)
    return json.loads(path.read_text()) if path.exists() else {}


def load(side: str) -> Figures:
    return {name: Figure(**fields) for measure in _read(side).values()
            for name, fields in measure.items()}


def save(side: str, measure: str, figures: Figures) -> None:
    """Replace one measure's figures, and keep those of the others."""
    stored = {**_read(side), measure: {
        name: dataclasses.asdict(figure) for name, figure in figures.items()}}
    FOLDER.mkdir(parents=True, exist_ok=True)
    _path(side).write_text(json.dumps(stored, indent=2))
