# SPDX-License-Identifier: Apache-2.0

"""Text from a server or a stack, made harmless to print."""

from collections import abc
import re
from typing import Any

# Control characters but tab and newline, the marks that reorder or break a
# line, and lone surrogates, which no encoding can write.
_UNPRINTABLE = re.compile(
    '[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]')

# These have escapes of their own, so a program gets the exact text.
EXACT_FORMATS = ('json', 'yaml')


def printable(text: str) -> str:
    r"""Spell out what a terminal would obey: escape becomes ``\x1b``."""
    return _UNPRINTABLE.sub(
        lambda found: found[0].encode('unicode_escape').decode(),
        text.replace('\r\n', '\n'))


def row(values: abc.Iterable[Any], output_format: str) -> list[Any]:
    return [_cell(value, output_format) for value in values]


def _cell(value: Any, output_format: str) -> Any:
    if output_format in EXACT_FORMATS or isinstance(value, int | float):
        return value
    if output_format == 'table' and value in (None, {}):
        return ''
    text = printable(str(value)).rstrip('\n')
    if output_format == 'shell':
        # It is meant for eval, and cliff escapes only the double quotes.
        return re.sub(r'[\\$`]', r'\\\g<0>', text)
    return text.expandtabs() if output_format == 'table' else text
