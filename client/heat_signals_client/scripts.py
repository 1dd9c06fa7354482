# SPDX-License-Identifier: Apache-2.0

"""A script or a secret as some editor saved it, made fit for a server."""

import codecs
import re

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, 'UTF-32LE'), (codecs.BOM_UTF32_BE, 'UTF-32BE'),
    (codecs.BOM_UTF16_LE, 'UTF-16LE'), (codecs.BOM_UTF16_BE, 'UTF-16BE'),
    (b'#\0!\0', 'UTF-16LE'), (b'\0#\0!', 'UTF-16BE'))


class Unusable(Exception):
    """Says why a file cannot be used, and quotes none of it."""


def read(content: bytes, executed: bool = True) -> str:
    """Decode a script. One that is `executed` must name its interpreter."""
    text = _with_unix_lines(_decode(content))
    if not text.strip():
        raise Unusable('it is empty')
    if executed and not re.match(r'#![ \t]*\S', text):
        raise Unusable('its first line does not name an interpreter. Begin '
                       'it with a line such as #!/bin/sh')
    return text


def read_secret(content: bytes) -> str:
    """Decode a secret, without the newline that an editor or echo adds."""
    text = re.sub(r'(\r*\n|\r)\Z', '', _decode(content))
    if not text:
        raise Unusable('it is empty')
    return text


def _decode(content: bytes) -> str:
    encoding = next((name for start, name in _ENCODINGS
                     if content.startswith(start)), 'UTF-8')
    try:
        text = content.decode(encoding).removeprefix('\ufeff')
    except UnicodeDecodeError as error:
        # A guess at the code page could change a path or a password.
        line = content[:error.start].decode(encoding).count('\n') + 1
        raise Unusable(f'line {line} is not {encoding} text. Save it as '
                       f'UTF-8') from None
    if '\0' in text:
        raise Unusable('it holds NUL bytes, so it is not text, or is UTF-16 '
                       'with no byte order mark. Save it as UTF-8')
    return text


def _with_unix_lines(text: str) -> str:
    """Go by the first line: in a Unix file, a carriage return is meant."""
    ending = re.search(r'\r*\n|\r', text)
    return text.replace(ending[0], '\n') if ending else text
