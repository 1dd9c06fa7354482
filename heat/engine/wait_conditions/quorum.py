# SPDX-License-Identifier: Apache-2.0

"""Whether enough have succeeded, or too many have failed."""

import enum
import fractions
import math


class Verdict(enum.Enum):
    WAITING = enum.auto()
    MET = enum.auto()
    FAILED = enum.auto()


def needed(total: int, percent: float) -> int:
    # In floats, 28 per cent of 25 comes to a little over 7.
    return math.ceil(fractions.Fraction(str(percent)) * total / 100)


def judge(total: int, percent: float, successes: int,
          failures: int) -> Verdict:
    wanted = needed(total, percent)
    met = successes >= wanted
    # A count can get more signals than it asked for. At 100 per cent, a
    # failure among them has always outweighed the rest.
    if met and (percent < 100 or not total):
        return Verdict.MET
    if failures > total - wanted:
        return Verdict.FAILED
    return Verdict.MET if met else Verdict.WAITING
