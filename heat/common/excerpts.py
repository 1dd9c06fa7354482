# SPDX-License-Identifier: Apache-2.0

"""Short, safe excerpts of text and lists, for a reason, an event or a log."""

from collections import abc
import re

from heat.common.i18n import _
from heat.common import masking
from heat.common import storable

# A script that traces its commands prints its signal URL.
_SECRET = re.compile(r'(token|signature|temp_url_sig|password)=[^\s&\'"]+',
                     re.IGNORECASE)


def line(value: object, longest: int = 255) -> str:
    """Return the start of a text, as one line of printable characters."""
    text = _masked(value)
    return _escaped(text[:longest]) + ('...' if text[longest:] else '')


def tail(value: object, lines: int = 5, longest: int = 500) -> str:
    """Return the end of a text, as one line of printable characters."""
    text = _masked(value).strip()
    end = '\n'.join(text[-longest:].split('\n')[-lines:])
    return ('' if end == text else '...') + _escaped(end)


def _masked(value: object) -> str:
    return _SECRET.sub(rf'\1={masking.MASK}',
                       masking.Masker().text(str(value)))


def _escaped(text: str) -> str:
    return storable.text(''.join(
        char if char.isprintable() else ascii(char)[1:-1] for char in text))


def first_few(items: abc.Sequence[object], most: int,
              separator: str = ', ') -> str:
    listed = separator.join(map(str, items[:most]))
    if len(items) <= most:
        return listed
    return str(_('%(listed)s and %(more)d more')
               % {'listed': listed, 'more': len(items) - most})
