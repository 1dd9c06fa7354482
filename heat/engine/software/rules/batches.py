# SPDX-License-Identifier: Apache-2.0

"""How many may go next in a rollout, and how much trouble stops it.

The rollouts API and deployment groups both follow these rules.
"""

import dataclasses
import re
from typing import Self

from heat.engine.software.rules import states

_AMOUNT = re.compile(r'([0-9]{1,9})(%?)')


@dataclasses.dataclass(frozen=True)
class Amount:
    """A number of members, or a percentage of them all."""

    number: int
    is_percentage: bool = False

    @classmethod
    def parse(cls, value: object, field: str, least: int = 0) -> Self:
        """Read 3, "3" or "10%", or raise a ValueError that names the field."""
        if isinstance(value, float) and value.is_integer():
            value = int(value)  # JSON does not tell 3.0 from 3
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


NOBODY, EVERYONE = Amount(0), Amount(100, is_percentage=True)


@dataclasses.dataclass(frozen=True)
class Progress:
    total: int
    # Those that were skipped or never fetched their runs have not started, so
    # the next take their places as canaries.
    started: int = 0
    running: int = 0
    # Their runs have ended, but their scripts may not have.
    overruns: int = 0
    errors: int = 0
    unreachable: int = 0
    # How many batches have followed the canaries.
    batches: int = 0


@dataclasses.dataclass(frozen=True)
class Policy:
    """Canaries go first, and the rest wait until they have all ended.

    After that, servers go in batches, each of which waits for the one before,
    or through a window, in which one starts as soon as another ends.
    """

    canary: Amount = NOBODY
    # The width of the window, and the most in any batch.
    max_parallel: Amount = EVERYONE
    # The last size repeats.
    batch_sizes: tuple[Amount, ...] = ()
    # None is no limit.
    max_errors: Amount | None = NOBODY
    max_unreachable: Amount | None = None

    def _canaries(self, progress: Progress) -> int:
        return min(self.canary.as_size(progress.total), progress.total)

    def needs_canaries(self, progress: Progress) -> bool:
        return progress.started < self._canaries(progress)

    def room(self, progress: Progress) -> int:
        """Say how many more may start now."""
        busy = progress.running + progress.overruns
        free = self.max_parallel.as_size(progress.total) - busy
        untried = self._canaries(progress) - progress.started
        if untried > 0 or (untried == 0 and busy):
            free = min(free, untried)
        elif self.batch_sizes:
            size = self.batch_sizes[min(progress.batches,
                                        len(self.batch_sizes) - 1)]
            free = 0 if progress.running else min(
                free, size.as_size(progress.total) - busy)
        return max(free, 0)

    def reason_to_stop(self, progress: Progress) -> states.Code | None:
        if progress.errors and progress.started <= self._canaries(progress):
            return states.Code.CANARY_FAILED
        for budget, count, code in (
                (self.max_errors, progress.errors,
                 states.Code.TOO_MANY_ERRORS),
                (self.max_unreachable, progress.unreachable,
                 states.Code.UNREACHABLE)):
            if budget and count > budget.as_budget(progress.total):
                return code
        return None
