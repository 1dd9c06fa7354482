# SPDX-License-Identifier: Apache-2.0

"""The files in patches/: reading and writing them.

The series lists the patches in order, under the headings of their topics. A
patch is a commit message, a ``---`` line, its fields, and a unified diff with
no context lines.
"""

import dataclasses
import pathlib
import re

_HUNK = re.compile(r'@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@.*\n')
_TOPIC = re.compile(r'\[([\w-]+)\]( independent)?')


class PatchError(Exception):
    """The series or the tree needs a person's attention."""


@dataclasses.dataclass
class Hunk:
    start: int  # how many lines of the file come before it
    removed: list[str]
    added: list[str]


@dataclasses.dataclass(frozen=True)
class Topic:
    """Patches that are reviewed together, each on top of the one before."""

    name: str = ''
    # Each patch applies to stock Heat by itself instead.
    independent: bool = False


@dataclasses.dataclass
class Patch:
    name: str
    message: str
    # A security fix, to be reported to Heat's maintainers and not published.
    private: bool = False
    # The files of ours that this change brings.
    files: list[str] = dataclasses.field(default_factory=list)
    # For each of Heat's files that it edits, the lines of the hunks.
    diffs: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    # The patches that it uses in a way that its imports do not show.
    needs: list[str] = dataclasses.field(default_factory=list)
    topic: Topic = Topic()

    @classmethod
    def parse(cls, name: str, text: str) -> 'Patch':
        message, separator, rest = text.partition('\n---\n')
        if not separator:
            raise PatchError(f'{name}.patch has no "---" after its message.')
        patch = cls(name, message)
        fields, *diffs = re.split(r'(?m)^--- a/(.+)\n\+\+\+ b/\1\n', rest)
        for field in filter(None, fields.splitlines()):
            if field == 'Disclosure: private':
                patch.private = True
            elif field.startswith('Needs: '):
                patch.needs.append(field.removeprefix('Needs: '))
            elif field.startswith('File: '):
                patch.files.append(field.removeprefix('File: '))
            else:
                raise PatchError(f'{name}.patch: cannot read {field!r}.')
        patch.diffs = dict(zip(diffs[::2], map(split_lines, diffs[1::2])))
        return patch

    def render(self) -> str:
        lines = [self.message, '\n---\n']
        if self.private:
            lines.append('Disclosure: private\n')
        lines += [f'Needs: {name}\n' for name in sorted(self.needs)]
        lines += [f'File: {path}\n' for path in sorted(self.files)]
        if self.diffs:
            lines.append('\n')
        for path, diff in sorted(self.diffs.items()):
            lines += [f'--- a/{path}\n+++ b/{path}\n', *diff]
        return ''.join(lines)


def split_lines(text: str) -> list[str]:
    """Split as diff does; str.splitlines also breaks at a form feed."""
    return re.findall(r'[^\n]*\n|[^\n]+', text)


def parse_hunks(diff: list[str]) -> list[Hunk]:
    hunks = []
    position = 0
    while position < len(diff):
        header = _HUNK.fullmatch(diff[position])
        if not header:
            raise PatchError(f'expected a hunk, found {diff[position]!r}')
        line, removed, added = map(int, header.groups('1'))
        body = diff[position + 1:position + 1 + removed + added]
        if ''.join(text[0] for text in body) != '-' * removed + '+' * added:
            raise PatchError(f'{header[0].strip()} miscounts its lines')
        body = [text[1:] for text in body]
        hunks.append(Hunk(line - 1 if removed else line,
                          body[:removed], body[removed:]))
        position += 1 + len(body)
    return hunks


def patch_path(root: pathlib.Path, name: str) -> pathlib.Path:
    return root / 'patches' / f'{name}.patch'


def load(root: pathlib.Path) -> list[Patch]:
    patches: list[Patch] = []
    topic, names = Topic(), set()
    for line in (root / 'patches/series').read_text().splitlines():
        entry = line.partition('#')[0].strip()
        heading = _TOPIC.fullmatch(entry)
        if (name := heading[1] if heading else entry) in names:
            raise PatchError(f'The series names {name} twice.')
        if heading:
            topic = Topic(name, independent=bool(heading[2]))
            names.add(name)
        elif name:
            path = patch_path(root, name)
            if not path.exists():
                raise PatchError(f'The series names {path}, which is missing.')
            patches.append(Patch.parse(name, path.read_bytes().decode()))
            patches[-1].topic = topic
            names.add(name)
    return patches


def save(root: pathlib.Path, patches: list[Patch]) -> list[str]:
    """Write the patches, and return the names of those that changed."""
    changed = []
    for patch in patches:
        path, content = patch_path(root, patch.name), patch.render().encode()
        if path.read_bytes() != content:
            path.write_bytes(content)
            changed.append(patch.name)
    return changed
