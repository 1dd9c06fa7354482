# SPDX-License-Identifier: Apache-2.0

"""The rules that keep each patch reviewable on its own."""

from collections import abc

from tools.patchset import series
from tools.patchset import topics
from tools.patchset import tree

# Our packages that an exported commit does not have.
_NOT_IN_HEAT = ('heat_sandbox', 'tests', 'tools')
_MOST_LINES, _REASON = 1000, 'This is large because'


def broken(patchset: tree.PatchSet) -> abc.Iterator[str]:
    """Describe each rule that the series breaks."""
    yield from _ownership(patchset)
    yield from _imports_outside_heat(patchset)
    yield from _needs(patchset)
    yield from _sizes(patchset)
    yield from _round_trip(patchset)


def private_lines(patchset: tree.PatchSet) -> abc.Iterator[str]:
    """A private patch is left out of a review, so none may build on it."""
    for position, patch in enumerate(patchset.patches):
        for path in patch.diffs:
            for number in patchset.weave_of(path).rewritten_by(position):
                earlier = patchset.patches[number]
                if earlier.private and not patch.private:
                    yield (f'{patch.name} changes lines of {path} that come '
                           f'from {earlier.name}, which is private.')


def _ownership(patchset: tree.PatchSet) -> abc.Iterator[str]:
    overlaid = tree.overlaid_files(patchset.root)
    owned = set()
    for patch in patchset.patches:
        for path in patch.files:
            if path in owned:
                yield f'{patch.name} brings {path}, which already exists.'
            elif path not in overlaid:
                yield (f'{patch.name} brings {path}, which is not under '
                       f'{", ".join(tree.OVERLAID)}.')
            owned.add(path)
    for path in sorted(overlaid - owned):
        yield f'{path} belongs to no patch.'
    listed = {patch.name for patch in patchset.patches}
    for file in sorted(patchset.root.glob('patches/*.patch')):
        if file.stem not in listed:
            yield f'patches/series does not list {file.stem}.'


def _imports_outside_heat(patchset: tree.PatchSet) -> abc.Iterator[str]:
    for position, patch in enumerate(patchset.patches):
        for source, module in topics.new_imports(patchset, position):
            if module.partition('/')[0] in _NOT_IN_HEAT:
                yield (f'{patch.name}: {source} imports {module}, which is '
                       f'not in Heat.')


def _needs(patchset: tree.PatchSet) -> abc.Iterator[str]:
    for position, patch in enumerate(patchset.patches):
        for number, how in topics.needs(patchset, position):
            needed = patchset.patches[number]
            fact = f'{patch.name} {how} {needed.name}'
            if number >= position:
                yield f'{fact}, which is later.'
            elif needed.private and not patch.private:
                yield f'{fact}, which is private.'
            elif patch.topic.independent:
                yield f'{fact}, but its topic is of independent patches.'


def _sizes(patchset: tree.PatchSet) -> abc.Iterator[str]:
    for patch in patchset.patches:
        lines = sum(line[0] in '+-' for diff in patch.diffs.values()
                    for line in diff)
        lines += sum((patchset.root / path).read_bytes().count(b'\n')
                     for path in patch.files)
        if lines > _MOST_LINES and _REASON not in patch.message:
            yield (f'{patch.name} has {lines} lines. Split it, or say '
                   f'"{_REASON}..." in its message.')


def _round_trip(patchset: tree.PatchSet) -> abc.Iterator[str]:
    patchset.rediff()
    for patch in patchset.patches:
        stored = series.patch_path(patchset.root, patch.name).read_bytes()
        if patch.render().encode() != stored:
            yield f'{patch.name} changes on a round trip; run "refresh".'
