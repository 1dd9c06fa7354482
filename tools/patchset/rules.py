# SPDX-License-Identifier: Apache-2.0

"""The rules that keep each patch reviewable on its own."""

import ast
from collections import abc

from tools.patchset import series
from tools.patchset import tree


def broken(patchset: tree.PatchSet) -> abc.Iterator[str]:
    """Describe each rule that the series breaks."""
    owners: dict[str, series.Patch] = {}
    for patch in patchset.patches:
        for path in patch.files:
            if path in owners or path in patchset.heat:
                yield f'{patch.name} brings {path}, which already exists.'
            owners[path] = patch
    for path in sorted(tree.overlaid_files(patchset.root) - set(owners)):
        yield f'{path} belongs to no patch.'

    # A private patch is left out of a review, so none may build on it.
    usable: set[str] = set()
    for patch in patchset.patches:
        for source, imported in _imports(patchset, patch):
            owner = owners.get(imported, patch)
            if owner is not patch and owner.name not in usable:
                yield (f'{patch.name}: {source} imports {imported} from '
                       f'{owner.name}, which is later or private.')
        if not patch.private:
            usable.add(patch.name)

    patchset.rediff()
    for patch in patchset.patches:
        stored = series.patch_path(patchset.root, patch.name).read_bytes()
        if patch.render().encode() != stored:
            yield f'{patch.name} changes on a round trip; run "refresh".'


def _imports(patchset: tree.PatchSet,
             patch: series.Patch) -> abc.Iterator[tuple[str, str]]:
    sources = {path: (patchset.root / path).read_text('utf-8')
               for path in patch.files if path.endswith('.py')}
    for path, diff in patch.diffs.items():
        if path.endswith('.py'):
            sources[path] = ''.join(line[1:] for line in diff
                                    if line.startswith('+from heat'))
    for path, source in sources.items():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom) and node.module:
                package = node.module.replace('.', '/')
                for alias in node.names:
                    yield path, f'{package}/{alias.name}.py'
