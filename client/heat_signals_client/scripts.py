# SPDX-License-Identifier: Apache-2.0

"""A script or a secret as some editor saved it, made fit for a server."""

import json
import re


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
    # Python's guess for JSON goes by the byte order mark, or by the NULs.
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        # A guess at the code page could change a path or a password.
        line = error.object[:error.start].count(b'\n') + 1
        raise Unusable(f'line {line} is not {error.encoding.upper()} text. '
                       f'Save it as UTF-8') from None
    if '\0' in text:
        raise Unusable('it holds NUL bytes, so it is not text. Save it as '
                       'UTF-8')
    return text


def _with_unix_lines(text: str) -> str:
    """Go by the first line: in a Unix file, a carriage return is meant."""
    ending = re.search(r'\r*\n|\r', text)
    return text.replace(ending[0], '\n') if ending else text
