# SPDX-License-Identifier: Apache-2.0

"""Who goes when in a rollout, and how much trouble stops it.

The rollouts API and deployment groups both follow these rules.
"""

from collections import abc
import dataclasses
import enum
import itertools
import re
from typing import Self

_AMOUNT = re.compile(r'([0-9]{1,9})(%?)')


@dataclasses.dataclass(frozen=True)
class Amount:
    """A number of members, or a percentage of them all."""

    number: int
    is_percentage: bool = False

    @classmethod
    def parse(cls, value: object, field: str, least: int = 0) -> Self:
        """Read 3, "3" or "10%", or raise a ValueError that names the field."""
        match = isinstance(value, int | str) and _AMOUNT.fullmatch(str(value))
        if match:
            number, is_percentage = int(match[1]), bool(match[2])
            if number >= least and not (is_percentage and number > 100):
                return cls(number, is_percentage)
        raise ValueError(
            f'{field} must be a whole number from {least} to 999999999, or a '
            f'percentage from "{least}%" to "100%"')

    def as_size(self, total: int) -> int:
        """Round up, so that a step of 1% holds somebody."""
        if self.is_percentage:
            return (self.number * total + 99) // 100
        return self.number

    def as_budget(self, total: int) -> int:
        """Round down, so that no more is tolerated than was asked."""
        if self.is_percentage:
            return self.number * total // 100
        return self.number


EVERYONE = Amount(100, is_percentage=True)


@dataclasses.dataclass(frozen=True)
class Pace:
    """Canaries go first, and the rest wait until they have all ended.

    After that, members go in batches, each of which waits for the one before,
    or through a window, in which one starts as soon as another ends.
    """

    # How many go first, or which. Names that are not members are ignored.
    canary: Amount | abc.Sequence[str] = ()
    # The width of the window, and the most in any batch.
    max_parallel: Amount = EVERYONE
    # The batches that follow the canaries. The last size repeats.
    batch_sizes: abc.Sequence[Amount] = ()

    def canaries(self, members: abc.Sequence[str]) -> list[str]:
        if isinstance(self.canary, Amount):
            return list(members[:self.canary.as_size(len(members))])
        known = set(members)
        return [name for name in dict.fromkeys(self.canary) if name in known]

    def batches(self, members: abc.Sequence[str]) -> list[list[str]]:
        """Divide the members, keeping their order but for the canaries."""
        total = len(members)
        widest = self.max_parallel.as_size(total)
        sizes = [min(size.as_size(total), widest)
                 for size in self.batch_sizes] or [widest]
        canaries = self.canaries(members)
        gone = set(canaries)
        rest = [name for name in members if name not in gone]
        return _divide(canaries, [widest]) + _divide(rest, sizes)

    def room(self, total: int, started: int, running: int) -> int:
        """Say how many more may enter the window now.

        A member that was skipped has not started, so the next takes its place
        as a canary.
        """
        free = self.max_parallel.as_size(total) - running
        canaries = self.canary_count(total)
        if started < canaries or (started == canaries and running):
            free = min(free, canaries - started)
        return max(free, 0)

    def canary_count(self, total: int) -> int:
        if isinstance(self.canary, Amount):
            return min(self.canary.as_size(total), total)
        return min(len(set(self.canary)), total)


def _divide(members: list[str], sizes: list[int]) -> list[list[str]]:
    remaining = iter(members)
    batches = (list(itertools.islice(remaining, size)) for size in
               itertools.chain(sizes, itertools.repeat(sizes[-1])))
    return list(itertools.takewhile(bool, batches))


class Verdict(enum.Enum):
    GO_ON = enum.auto()
    CANARY_FAILED = enum.auto()
    OVER_BUDGET = enum.auto()


def verdict(budget: Amount | None, total: int, failed: int,
            canary_failed: bool = False) -> Verdict:
    """Judge the failures so far. No budget means no limit."""
    if canary_failed:
        return Verdict.CANARY_FAILED
    if budget is not None and failed > budget.as_budget(total):
        return Verdict.OVER_BUDGET
    return Verdict.GO_ON
