# SPDX-License-Identifier: Apache-2.0

"""Reading the body of a signal, so that a failure is never missed.

The result is a plain map, which crosses RPC: the engine first checks who sent
the signal, and only then says what was wrong with it.
"""

import json
import math
from typing import Any
from typing import TypedDict

from heat.common import exception
from heat.common.i18n import _

# Well below what would exhaust the stack of any code that walks the result.
MAX_DEPTH = 64

# Of two values for one of these, the last could hide a failure.
_VERDICTS = ('deploy_status_code', 'status')


class Reading(TypedDict, total=False):
    details: dict[str, Any] | None
    problem: str
    too_large: bool


def read(body: bytes) -> Reading:
    try:
        # Output that is not text must not cost the whole result.
        return {'details': _parse(body.decode(json.detect_encoding(body),
                                              'replace'))}
    except RecursionError:
        return unreadable(too_deep(MAX_DEPTH))
    except ValueError as error:
        return unreadable(error)


def unreadable(problem: object) -> Reading:
    return {'problem': str(problem)}


def too_large(limit: int) -> Reading:
    return {'problem': str(_('the body is over the limit of %d bytes')
                           % limit), 'too_large': True}


def details(reading: Reading) -> dict[str, Any] | None:
    """Return what was sent, which is None for an empty body."""
    if 'problem' not in reading:
        return reading['details']
    refusal = (exception.SignalTooLarge if reading.get('too_large')
               else exception.SignalUnreadable)
    raise refusal(reason=reading['problem'])


def _parse(text: str) -> dict[str, Any] | None:
    if not text.strip():
        return None
    outermost: list[tuple[str, Any]] = []

    def as_map(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        outermost[:] = pairs  # it is the last to end
        return dict(pairs)

    try:
        # Shell scripts put raw newlines in strings, hence not strict.
        value = json.loads(text, strict=False, parse_constant=str,
                           parse_float=_finite, object_pairs_hook=as_map)
    except json.JSONDecodeError as error:
        raise ValueError(_('the body is not JSON: %s') % error)
    if not isinstance(value, dict | None):
        raise ValueError(_('the body must be a JSON object'))
    check_depth(value, MAX_DEPTH)
    _check_verdicts(outermost)
    return value


def _finite(number: str) -> float | str:
    """Keep as text a number that JSON could not carry back out."""
    return float(number) if math.isfinite(float(number)) else number


def _check_verdicts(pairs: list[tuple[str, Any]]) -> None:
    first: dict[str, str] = {}
    for key, value in pairs:
        if (key.lower() in _VERDICTS
                and first.setdefault(key, repr(value)) != repr(value)):
            raise ValueError(_('the key %s has two values') % json.dumps(key))


def check_depth(value: object, most: int) -> None:
    level = [value]
    for _depth in range(most + 1):
        level = [child for item in level if isinstance(item, dict | list)
                 for child in (item.values() if isinstance(item, dict)
                               else item)]
    if level:
        raise too_deep(most)


def too_deep(most: int) -> ValueError:
    return ValueError(_('the body is nested over %d deep') % most)
