# SPDX-License-Identifier: Apache-2.0

"""Check each commit of a topic as it is exported, as Heat's gate would."""

import ast
from collections import abc
import fnmatch
import os
import pathlib
import subprocess
import sys
import tempfile

from heat_sandbox import pinned
from tools.patchset import export
from tools.patchset import repository
from tools.patchset import series
from tools.patchset import topics
from tools.patchset import tree

_MESSAGE_WIDTH = 72


def failures(patchset: tree.PatchSet,
             names: abc.Collection[str] = ()) -> abc.Iterator[str]:
    """Check the named topics and patches, or all; name what fails."""
    wanted = sorted({position for name in names
                     for position in topics.members(patchset, name)}
                    or range(len(patchset.patches)))
    # The commits are thrown away, so the machine needs no git identity.
    for role in ('AUTHOR', 'COMMITTER'):
        os.environ[f'GIT_{role}_NAME'] = 'heat-signals'
        os.environ[f'GIT_{role}_EMAIL'] = 'heat-signals@example.invalid'
    # One checkout serves every commit, so that Heat is compiled only once.
    with tempfile.TemporaryDirectory() as scratch:
        git = export.new_repository(pathlib.Path(scratch), pinned.HEAT)
        stock = git.ask('rev-parse', 'HEAD')
        stacks: dict[tuple[int, ...], dict[str, str]] = {}
        for position in wanted:
            patch = patchset.patches[position]
            if (stack := _reviewed_with(patchset, patch)) not in stacks:
                stacks[stack] = export.commit_each(
                    patchset, topics.with_needs(patchset, stack), git, stock,
                    export.Options())
            git.move_to(stacks[stack][patch.name])
            print(f'=== {patch.topic.name}: {patch.name}', flush=True)
            for fault in _faults(patch, git):
                yield f'{patch.name}: {fault}'


def _reviewed_with(patchset: tree.PatchSet,
                   patch: series.Patch) -> tuple[int, ...]:
    name = patch.name if patch.topic.independent else patch.topic.name
    # A public patch is checked as reviewers get it: with no private one.
    return tuple(position for position in topics.members(patchset, name)
                 if patch.private or not patchset.patches[position].private)


def _faults(patch: series.Patch,
            git: repository.Repository) -> abc.Iterator[str]:
    if fault := _message_fault(patch.message):
        yield fault
    tests = list(_unit_tests(patch, git))
    for label, arguments in _commands(patch, tests):
        result = _python(git.path, arguments)
        print(f'{label}: {"FAILED" if result.returncode else "ok"}',
              flush=True)
        if result.returncode:
            print(result.stdout, flush=True)
            yield f'{label} failed'
    edited = [path for path in fnmatch.filter(patch.diffs, 'heat/*.py')
              if not path.startswith('heat/tests/')]
    if edited and tests:
        git.run('checkout', 'HEAD~', '--', *edited)
        if not _python(git.path, _run(tests, '--failfast')).returncode:
            yield 'its tests pass without its edits to Heat'
        git.run('checkout', 'HEAD', '--', *edited)


def _python(folder: pathlib.Path,
            arguments: list[str]) -> subprocess.CompletedProcess[str]:
    # Without PYTHONPATH, a script would import the installed Heat. Without
    # bytecode, each run would spend half of its time compiling it.
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, text=True,
        errors='replace', stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        env={**os.environ, 'PYTHONPATH': str(folder),
             'PYTHONDONTWRITEBYTECODE': ''})


def _commands(patch: series.Patch,
              tests: list[str]) -> abc.Iterator[tuple[str, list[str]]]:
    sources = sorted(fnmatch.filter([*patch.files, *patch.diffs], '*.py'))
    if sources:
        yield 'flake8', ['-m', 'flake8', '--jobs=1', *sources]
    # These are about resource types, and take as long as many tests.
    if fnmatch.filter(sources, 'heat/engine/resources/*'):
        yield 'guidelines', ['tools/custom_guidelines.py',
                             '--exclude', 'heat/engine/resources/aws']
    if tests:
        yield 'unit tests', _run(tests)


def _run(tests: list[str], *options: str) -> list[str]:
    # Importing heat.tests.common picks oslo.service's backend, and Heat's
    # test modules count on discovery having done that.
    return ['-m', 'testtools.run', *options, 'heat.tests.common', *tests]


def _unit_tests(patch: series.Patch,
                git: repository.Repository) -> abc.Iterator[str]:
    """Name the test modules that it brings, and the classes that it edits."""
    for path in fnmatch.filter([*patch.files, *patch.diffs],
                               'heat/tests*/test*.py'):
        module = path.removesuffix('.py').replace('/', '.')
        edited = []
        if path in patch.diffs:
            before, after = (_classes(git.run('show', f'{commit}:{path}'))
                             for commit in ('HEAD~', 'HEAD'))
            edited = [f'{module}.{name}' for name in after
                      if after[name] != before.get(name)]
        yield from edited or [module]


def _classes(source: bytes) -> dict[str, str]:
    return {node.name: ast.dump(node) for node in ast.parse(source).body
            if isinstance(node, ast.ClassDef)}


def _message_fault(message: str) -> str | None:
    subject, _, body = message.strip().partition('\n\n')
    if '\n' in subject or subject.endswith('.') or not body:
        return ('the message needs a subject of one line with no full stop, '
                'a blank line and a body')
    # A line with no space, such as a URL, cannot be wrapped.
    if any(len(line) > _MESSAGE_WIDTH and ' ' in line.strip()
           for line in message.splitlines()):
        return f'the message is wider than {_MESSAGE_WIDTH} columns'
    return None
