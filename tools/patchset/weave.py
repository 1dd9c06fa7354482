# SPDX-License-Identifier: Apache-2.0

"""Every version of one file, as lines that know which patch they belong to.

An edit to the last version can be given to any patch without a rebase, and
so without the conflicts that git reports between neighbouring lines.
Patches are identified by their position in the series.
"""

from collections import abc
import dataclasses
import difflib
import sys

from tools.patchset import scopes
from tools.patchset import series

HEAT = -1  # the "patch" that added Heat's own lines
NEVER = sys.maxsize


@dataclasses.dataclass(eq=False)
class _Line:
    text: str
    added_by: int
    removed_by: int = NEVER


class Weave:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._lines = [_Line(line, HEAT) for line in series.split_lines(text)]

    def _after(self, patch: int = NEVER - 1) -> list[_Line]:
        return [line for line in self._lines
                if line.added_by <= patch < line.removed_by]

    def text(self) -> str:
        return ''.join(line.text for line in self._after())

    def text_with(self, patches: abc.Collection[int]) -> str:
        """Return the file as if the series held only these patches."""
        return ''.join(line.text for line in self._lines
                       if line.added_by in (HEAT, *patches)
                       and line.removed_by not in patches)

    def rewritten_by(self, patch: int) -> set[int]:
        """Return the earlier patches whose lines this one takes out."""
        return {line.added_by for line in self._lines
                if line.removed_by == patch} - {HEAT, patch}

    def diff(self, patch: int, context: int = 0) -> list[str]:
        if not any(patch in (line.added_by, line.removed_by)
                   for line in self._lines):
            return []
        before, after = ([line.text for line in self._after(position)]
                         for position in (patch - 1, patch))
        return scopes.diff(self._path, before, after, context)

    def apply(self, patch: int, hunks: list[series.Hunk]) -> None:
        current = self._after()
        for hunk in hunks:
            end = hunk.start + len(hunk.removed)
            found = [line.text for line in current[hunk.start:end]]
            if end > len(current) or found != hunk.removed:
                raise series.PatchError(
                    f'line {hunk.start + 1} is not what the patch expects')
            self._replace(current, hunk.start, end, hunk.added, patch)

    def absorb(self, text: str, patch: int | None) -> None:
        """Make `text` the last version.

        The edits go to `patch`. Without one, each goes to the patch whose
        lines it changes or adjoins.
        """
        if not text.endswith('\n'):
            raise series.PatchError('the file must end with a newline')
        current, wanted = self._after(), series.split_lines(text)
        if current and not current[-1].text.endswith('\n'):
            raise series.PatchError(
                "Heat's file has no final newline, which a patch cannot say")
        matcher = difflib.SequenceMatcher(
            None, [line.text for line in current], wanted)
        for tag, start, end, first, last in matcher.get_opcodes():
            if tag != 'equal':
                owner = _owner(current, start, end, patch)
                self._replace(current, start, end, wanted[first:last], owner)

    def _replace(self, current: list[_Line], start: int, end: int,
                 added: list[str], patch: int) -> None:
        for line in current[start:end]:
            line.removed_by = patch
        at = self._lines.index(current[end - 1]) + 1 if end else 0
        self._lines[at:at] = [_Line(text, patch) for text in added]


def _owner(lines: list[_Line], start: int, end: int, named: int | None) -> int:
    changed = max((line.added_by for line in lines[start:end]), default=HEAT)
    if named is not None:
        if named < changed:
            raise series.PatchError(
                f'line {start + 1} comes from a later patch than that one')
        return named
    if changed != HEAT:
        return changed
    neighbours = {line.added_by for line in lines[max(start - 1, 0):end + 1]}
    neighbours.discard(HEAT)
    if len(neighbours) != 1:
        raise series.PatchError(
            f'cannot tell which patch the edit at line {start + 1} is for; '
            f'name one')
    return neighbours.pop()
