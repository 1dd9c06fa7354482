# SPDX-License-Identifier: Apache-2.0

"""The rules that keep each patch reviewable on its own."""

import ast
from collections import abc
import pathlib

from tools.patchset import series
from tools.patchset import tree

# Our packages that an exported commit does not have.
_NOT_IN_HEAT = ('heat_sandbox', 'tests', 'tools')


def broken(patchset: tree.PatchSet) -> abc.Iterator[str]:
    """Describe each rule that the series breaks."""
    yield from _ownership(patchset)
    yield from _import_order(patchset)
    yield from private_lines(patchset)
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


def _import_order(patchset: tree.PatchSet) -> abc.Iterator[str]:
    owners = {path: patch for patch in patchset.patches
              for path in patch.files}
    usable: set[str] = set()
    for position, patch in enumerate(patchset.patches):
        for source, module in _new_imports(patchset, position):
            if module.partition('/')[0] in _NOT_IN_HEAT:
                yield (f'{patch.name}: {source} imports {module}, which is '
                       f'not in Heat.')
            for needed in _files_of(module):
                owner = owners.get(needed, patch)
                if owner is not patch and owner.name not in usable:
                    yield (f'{patch.name}: {source} imports {needed} from '
                           f'{owner.name}, which is later or private.')
        if not patch.private:
            usable.add(patch.name)


def _round_trip(patchset: tree.PatchSet) -> abc.Iterator[str]:
    patchset.rediff()
    for patch in patchset.patches:
        stored = series.patch_path(patchset.root, patch.name).read_bytes()
        if patch.render().encode() != stored:
            yield f'{patch.name} changes on a round trip; run "refresh".'


def _new_imports(patchset: tree.PatchSet,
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


def _imports(source: str) -> set[str]:
    found: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            found.update(f'{node.module}.{alias.name}' for alias in node.names)
    return found


def _files_of(module: str) -> abc.Iterator[str]:
    """List the files that importing a/b/c may load."""
    path = pathlib.PurePosixPath(module)
    for step in (path, *path.parents):
        yield f'{step}.py'
        yield f'{step}/__init__.py'
