# SPDX-License-Identifier: Apache-2.0

"""Check which of Heat's modules, and of ours, may use which."""

import ast
from collections import abc
import pathlib
import sys

from tools.patchset import tree

_DEPLOYMENTS = 'heat.engine.deployments'
# These decide, and touch neither the database nor RPC.
PURE = tuple(f'{_DEPLOYMENTS}.{name}' for name in (
    'derive', 'diagnosis', 'outcome', 'plan', 'rollout_policy', 'states'))
# Only these may begin a transaction on runs.
WRITERS = (f'{_DEPLOYMENTS}.service', 'heat.engine.servers.management')
_BEGIN = f'{_DEPLOYMENTS}.change.begin'
# What each package must not use.
FORBIDDEN = {
    'heat.api': ('heat.db',),
    'heat.engine.resources': ('heat.db',),
    'heat.engine.waiting': (_DEPLOYMENTS, 'heat.db.deployments.runs',
                            'heat.engine.guests', 'heat.rpc.deployments'),
}


def _module(path: str) -> str:
    return path.removesuffix('.py').removesuffix('/__init__').replace('/', '.')


def _within(name: str, *packages: str) -> bool:
    return any(f'{name}.'.startswith(f'{package}.') for package in packages)


def _uses(path: str, source: bytes) -> set[str]:
    """Return the full names that a file imports, or reaches through those."""
    nodes = list(ast.walk(ast.parse(source)))
    used, bound = set(), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            parents: list[str] = []
            if isinstance(node, ast.ImportFrom):
                parents += path.split('/')[:-node.level] if node.level else []
                parents += [node.module] if node.module else []
            for alias in node.names:
                used.add(name := '.'.join([*parents, alias.name]))
                bound[alias.asname or alias.name] = name
    for node in nodes:
        if isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            if owner in bound:
                used.add(f'{bound[owner]}.{node.attr}')
    return {name for name in used if _within(name, 'heat')}


def _objection(module: str, name: str, ours: abc.Container[str]) -> str | None:
    owner, _dot, last = name.rpartition('.')
    if module in PURE and not _within(name, 'heat.common', *PURE):
        return 'a pure module uses only heat.common and other pure modules'
    if name == _BEGIN and not _within(module, *WRITERS):
        return 'only the modules in WRITERS change runs'
    if owner in ours and last.startswith('_') and not last.endswith('__'):
        return 'that name is private'
    for package, forbidden in FORBIDDEN.items():
        if _within(module, package) and _within(name, *forbidden):
            return f'{package} must not'
    return None


def problems(sources: abc.Mapping[str, bytes],
             stock: abc.Mapping[str, bytes]) -> abc.Iterator[str]:
    """Judge files by path. Heat's own may keep what they have in `stock`."""
    ours = {_module(path) for path in sources if path not in stock}
    for path, source in sorted(sources.items()):
        for name in sorted(_uses(path, source)
                           - _uses(path, stock.get(path, b''))):
            if objection := _objection(_module(path), name, ours):
                yield f'{path} uses {name}: {objection}.'


def _is_checked(path: str) -> bool:
    return (path.startswith('heat/') and path.endswith('.py')
            and not path.startswith('heat/tests/'))


def main() -> int:
    patchset = tree.PatchSet(pathlib.Path(__file__).resolve().parents[1])
    edited = {path for patch in patchset.patches for path in patch.diffs
              if _is_checked(path)}
    sources = {path: (patchset.root / path).read_bytes()
               for path in patchset.own_files() if _is_checked(path)}
    sources.update({path: patchset.content(path) for path in edited})
    found = list(problems(sources, {path: patchset.heat[path][0]
                                    for path in edited}))
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == '__main__':
    sys.exit(main())
