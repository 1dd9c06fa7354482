# SPDX-License-Identifier: Apache-2.0

"""Check each exported commit on its own, as Heat's gate would."""

from collections import abc
import fnmatch
import os
import pathlib
import subprocess
import sys
import tempfile

from tools.patchset import export
from tools.patchset import repository
from tools.patchset import series
from tools.patchset import tree

_MESSAGE_WIDTH = 72


def failures(patchset: tree.PatchSet,
             names: abc.Collection[str] = ()) -> abc.Iterator[str]:
    """Check the named patches, or all; name each check that fails."""
    for name in names:
        patchset.position(name)  # refuses an unknown one
    # The commits are thrown away, so the machine needs no git identity.
    for role in ('AUTHOR', 'COMMITTER'):
        os.environ[f'GIT_{role}_NAME'] = 'heat-signals'
        os.environ[f'GIT_{role}_EMAIL'] = 'heat-signals@example.invalid'
    # A public patch is checked as reviewers get it: with no private one.
    for private in (False, True):
        if patches := [patch for patch in patchset.patches
                       if patch.private == private
                       and (not names or patch.name in names)]:
            with tempfile.TemporaryDirectory() as scratch:
                folder = pathlib.Path(scratch, 'heat')
                commits = export.to_new(patchset, folder,
                                        export.Options(private=private))
                for patch in patches:
                    repository.Repository(folder).move_to(commits[patch.name])
                    yield from _check(patch, folder)


def _check(patch: series.Patch, folder: pathlib.Path) -> abc.Iterator[str]:
    print(f'=== {patch.name}', flush=True)
    if fault := _message_fault(patch.message):
        yield f'{patch.name}: {fault}'
    for label, arguments in _commands(patch):
        result = _python(folder, arguments)
        print(f'{label}: {"FAILED" if result.returncode else "ok"}',
              flush=True)
        if result.returncode:
            print(result.stdout, flush=True)
            yield f'{patch.name}: {label} failed'
    if _passes_without_its_edits(patch, folder):
        yield f'{patch.name}: its tests pass without its edits to Heat'


def _passes_without_its_edits(patch: series.Patch,
                              folder: pathlib.Path) -> bool:
    edited = [path for path in fnmatch.filter(patch.diffs, 'heat/*.py')
              if not path.startswith('heat/tests/')]
    if not (edited and (tests := _unit_tests(patch, '--failfast'))):
        return False
    checkout = repository.Repository(folder)
    checkout.run('checkout', 'HEAD~', '--', *edited)
    passes = not _python(folder, tests).returncode
    checkout.run('checkout', 'HEAD', '--', *edited)
    return passes


def _python(folder: pathlib.Path,
            arguments: list[str]) -> subprocess.CompletedProcess[str]:
    # Without PYTHONPATH, a script would import the installed Heat.
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, text=True,
        errors='replace', stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        env={**os.environ, 'PYTHONPATH': str(folder)})


def _commands(patch: series.Patch) -> abc.Iterator[tuple[str, list[str]]]:
    sources = sorted(fnmatch.filter([*patch.files, *patch.diffs], '*.py'))
    if sources:
        yield 'flake8', ['-m', 'flake8', *sources]
    yield 'guidelines', ['tools/custom_guidelines.py',
                         '--exclude', 'heat/engine/resources/aws']
    if tests := _unit_tests(patch):
        yield 'unit tests', tests


def _unit_tests(patch: series.Patch, *options: str) -> list[str]:
    paths = fnmatch.filter([*patch.files, *patch.diffs],
                           'heat/tests*/test*.py')
    if not paths:
        return []
    # Importing heat.tests.common picks oslo.service's backend, and Heat's
    # test modules count on discovery having done that.
    return ['-m', 'testtools.run', *options, 'heat.tests.common',
            *(path.removesuffix('.py').replace('/', '.')
              for path in sorted(paths))]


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
