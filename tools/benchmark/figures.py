# SPDX-License-Identifier: Apache-2.0

"""What the measures find, and the file that keeps it for each side."""

from collections import abc
import dataclasses
import json
import pathlib

from tools import suites

FOLDER = suites.ROOT / 'build/benchmark'
SIDES = STOCK, SIGNALS_2, OURS = 'stock', 'signals.2', 'ours'


@dataclasses.dataclass(frozen=True)
class Sample:
    """One run's value of a figure."""

    figure: str
    value: float
    # Of the stack, chain or fleet. Sides are compared only at equal sizes.
    size: int = 0
    # These are for each request, second, link or server, as the value is.
    calls: list[float] | None = None  # SQL, RPC and Keystone
    database_ms: float | None = None
    note: str = ''


Samples = abc.Iterator[Sample]
Figures = dict[str, list[Sample]]


def _path(side: str) -> pathlib.Path:
    return FOLDER / f'{side}.jsonl'


def load(side: str) -> Figures:
    path = _path(side)
    found: Figures = {}
    for line in path.read_text().splitlines() if path.exists() else ():
        sample = Sample(**json.loads(line))
        found.setdefault(sample.figure, []).append(sample)
    return found


def save(side: str, sample: Sample, replace: bool) -> None:
    """Add a sample to its figure, or begin the figure again with it."""
    found = load(side)
    found[sample.figure] = [sample] if replace else [
        *(each for each in found.get(sample.figure, ())
          if each.size == sample.size), sample]
    FOLDER.mkdir(parents=True, exist_ok=True)
    partial = _path(side).with_suffix('.partial')
    partial.write_text(''.join(
        json.dumps(dataclasses.asdict(each)) + '\n'
        for samples in found.values() for each in samples))
    partial.replace(_path(side))
