# SPDX-License-Identifier: Apache-2.0

"""What a patch needs, and so what must be exported with a topic.

Patches are identified by their position in the series.
"""

import ast
from collections import abc
import fnmatch
import functools
import pathlib
import re

from tools.patchset import series
from tools.patchset import tree


def members(patchset: tree.PatchSet, name: str) -> list[int]:
    """Return the patches of a topic, or the one patch of that name."""
    if found := [position for position, patch in enumerate(patchset.patches)
                 if name in (patch.topic.name, patch.name)]:
        return found
    raise series.PatchError(f'patches/series does not list {name}.')


def with_needs(patchset: tree.PatchSet,
               wanted: abc.Iterable[int]) -> list[int]:
    """Add all that the wanted patches need, directly or not."""
    chosen = set(wanted)
    for position in reversed(range(len(patchset.patches))):
        if position in chosen:
            chosen |= {needed for needed, _ in needs(patchset, position)}
    return sorted(chosen)


def needs(patchset: tree.PatchSet,
          position: int) -> abc.Iterator[tuple[int, str]]:
    """Pair each patch that this one needs directly with how it does."""
    patch = patchset.patches[position]
    if not patch.topic.independent:
        for number, earlier in enumerate(patchset.patches[:position]):
            if earlier.topic == patch.topic and (patch.private
                                                 or not earlier.private):
                yield number, 'follows'
    for name in patch.needs:
        yield patchset.position(name), 'needs'
    for path in patch.diffs:
        for number in sorted(patchset.weave_of(path).rewritten_by(position)):
            yield number, f'changes lines of {path} that come from'
    owners = {path: number for number, owner in enumerate(patchset.patches)
              for path in owner.files}
    for source, module in new_imports(patchset, position):
        for path in _files_of(module):
            if owners.get(path, position) != position:
                yield owners[path], f'has {source} import {path} from'
    for page in fnmatch.filter(patch.files, '*.rst'):
        for path in _linked_from(patchset.root, page):
            if owners.get(path, position) != position:
                yield owners[path], f'has {page} link to {path} from'


def new_imports(patchset: tree.PatchSet,
                position: int) -> abc.Iterator[tuple[str, str]]:
    """Pair each file of a patch with the modules that it comes to need."""
    patch = patchset.patches[position]
    for path in (*patch.files, *patch.diffs):
        if not path.endswith('.py'):
            continue
        if path in patch.diffs:
            before, after = (patchset.weave_of(path).text_with(range(count))
                             for count in (position, position + 1))
        else:
            before, after = '', (patchset.root / path).read_text('utf-8')
            yield path, path.removesuffix('.py')  # for its own packages
        try:
            modules = _imports(after) - _imports(before)
        except SyntaxError as error:
            raise series.PatchError(
                f'After {patch.name}, line {error.lineno} of {path} is not '
                f'Python: {error.msg}.') from None
        for module in sorted(modules):
            yield path, module.replace('.', '/')


def _linked_from(root: pathlib.Path, page: str) -> abc.Iterator[str]:
    """Heat's build of its manual fails on a link to a missing page."""
    folder = page.rpartition('/')[0]
    for linked, included in re.findall(
            r':doc:`(?:[^`<]*<)?([^`>]+)>?`|literalinclude:: (\S+)',
            (root / page).read_text('utf-8')):
        yield f'{folder}/{included or linked + ".rst"}'


@functools.cache
def _imports(source: str) -> frozenset[str]:
    found: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            found.update(f'{node.module}.{alias.name}' for alias in node.names)
    return frozenset(found)


def _files_of(module: str) -> abc.Iterator[str]:
    """List the files that importing a/b/c may load."""
    path = pathlib.PurePosixPath(module)
    for step in (path, *path.parents):
        yield f'{step}.py'
        yield f'{step}/__init__.py'
