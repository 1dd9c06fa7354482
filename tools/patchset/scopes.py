# SPDX-License-Identifier: Apache-2.0

"""Diffs in which each hunk's header says where in the file it is."""

from collections import abc
import difflib
import re

_DEFINITION = re.compile(r' *(?:async def|def|class) (\w+)')
_VARIABLE = re.compile(r'(\w+) = ')
_BLOCK = re.compile(r' +(?:if|elif|else|for|while|try|except|finally|with)\b')
_YAML_KEY = re.compile(r'([\w.-]+):')


def diff(path: str, before: list[str], after: list[str],
         context: int = 0) -> list[str]:
    """Return the hunks of a unified diff."""
    lines = list(difflib.unified_diff(before, after, n=context))[2:]
    for index, line in enumerate(lines):
        if not (header := re.match(r'@@ -(\d+)\S* \+(\d+)', line)):
            continue
        # The place is that of the first line of text that the hunk changes.
        old, new = int(header[1]) - 1, int(header[2]) - 1
        for change in lines[index + 1:]:
            if change[0] == '@' or (change[0] != ' ' and change[1:].strip()):
                break
            old += change[0] != '+'
            new += change[0] != '-'
        text, number = (before, old) if change[0] == '-' else (after, new)
        if change[0] in '+-' and (name := _scope(path, text, number)):
            lines[index] = f'{line.rstrip()} {name}\n'
    return lines


def _scope(path: str, lines: list[str], number: int) -> str:
    if number >= len(lines):
        return ''
    if path.endswith('.py'):
        return '.'.join(reversed(list(_definitions(lines, number))))
    for index in range(number, -1, -1):
        if path.endswith('.yaml') and (key := _YAML_KEY.match(lines[index])):
            return key[1]
        if index and lines[index].startswith('==='):
            return lines[index - 1].strip()
    return ''


def _definitions(lines: list[str], number: int) -> abc.Iterator[str]:
    """Name what encloses a line of Python, from the inside out.

    This goes by indentation, because parsing every version of Heat's larger
    modules would make each refresh take seconds.
    """
    if lines[number].lstrip().startswith('@'):
        number = next((index for index in range(number, len(lines))
                       if _DEFINITION.match(lines[index])), number)
    limit = _indent(lines[number]) + bool(_DEFINITION.match(lines[number]))
    for line in reversed(lines[:number + 1]):
        found = _DEFINITION.match(line) or _VARIABLE.match(line)
        if (found or _BLOCK.match(line)) and _indent(line) < limit:
            limit = _indent(line)
            if found:
                yield found[1]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(' '))
