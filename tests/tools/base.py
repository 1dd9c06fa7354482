# SPDX-License-Identifier: Apache-2.0

"""A miniature Heat, a series on it, and the means to run commands."""

import hashlib
import io
import os
import pathlib
import shutil
import subprocess
import sys
import tarfile

import fixtures
import testtools

from heat_sandbox import pinned
from tools.patchset import series
from tools.patchset import tree

ROOT = pathlib.Path(__file__).resolve().parents[2]

SERVICE = 'heat/service.py'
RESOURCE = 'heat/engine/resources/thing.py'
NUMBERS = ''.join(f'n{number} = {number}\n' for number in range(1, 21))

_MINIATURE_HEAT = {
    'heat/__init__.py': '',
    'heat/tests/__init__.py': '',
    'heat/tests/common.py': 'import heat\n\nheat.backend = "threading"\n',
    SERVICE: NUMBERS,
    RESOURCE: 'documented = True\n',
    'heat/unended.txt': 'no newline',
    'bin/script': '#!/bin/sh\n',
    'openstack_heat.egg-info/PKG-INFO': 'Version: 1.0\n',
    'tools/custom_guidelines.py': (
        'import sys\n\nfrom heat.engine.resources import thing\n\n'
        "sys.exit(hasattr(thing, 'undocumented'))\n"),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def replace(path, old, new):
    text = path.read_text()
    if text.count(old) != 1:
        raise AssertionError(f'{old!r} is not in {path} exactly once')
    path.write_text(text.replace(old, new))


def add_patch(root, name, diff='', files=None, private=False, message=None,
              path=SERVICE, needs=()):
    """Append a patch with hunks for `path`, and the files that it brings."""
    for new, text in (files or {}).items():
        write(root / new, text)
    patch = series.Patch(
        name, message or f'Add {name}\n\nIt was missing.', private,
        list(files or ()), {path: series.split_lines(diff)} if diff else {},
        list(needs))
    write(series.patch_path(root, name), patch.render())
    with (root / 'patches/series').open('a') as stream:
        stream.write(f'{name}\n')


def composed(root):
    """Map each path of the composed tree to its content."""
    patchset = tree.PatchSet(root)
    return {**{path: patchset.content(path) for path in patchset.heat},
            **{path: (root / path).read_bytes()
               for path in patchset.own_files()}}


class TestCase(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.scratch = pathlib.Path(
            self.useFixture(fixtures.TempDir()).path).resolve()
        self.setenv(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM='1')
        for role in ('AUTHOR', 'COMMITTER'):
            self.setenv(**{f'GIT_{role}_NAME': 'A Tester',
                           f'GIT_{role}_EMAIL': 'tester@example.invalid'})

    def setenv(self, **variables):
        for name, value in variables.items():
            self.useFixture(fixtures.EnvironmentVariable(
                name, None if value is None else str(value)))

    def command(self, *arguments, cwd=None, fails=False, **env):
        """Run a command, check how it ends, and return what it printed."""
        result = subprocess.run(
            [str(argument) for argument in arguments], text=True, timeout=600,
            cwd=cwd or self.scratch, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env={**os.environ, **{k: str(v) for k, v in env.items()}})
        self.assertEqual(fails, bool(result.returncode), result.stdout)
        return result.stdout

    def python(self, *arguments, **options):
        return self.command(sys.executable, *arguments, **options)

    def git(self, folder, *arguments):
        return self.command('git', *arguments, cwd=folder).strip()

    def commit_all(self, folder, message='Change something'):
        if not (folder / '.git').exists():
            self.git(folder, 'init', '--quiet')
        self.git(folder, 'add', '--all')
        self.git(folder, 'commit', '--quiet', '--message', message)

    def copy_of_checkout(self):
        """Copy what a clone would hold, with any uncommitted work."""
        copy = self.scratch / 'heat-signals'
        for path in self.git(ROOT, 'ls-files', '--cached', '--others',
                             '--exclude-standard').splitlines():
            if (ROOT / path).is_file():
                (copy / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / path, copy / path)
        return copy


class SeriesTestCase(TestCase):
    """An empty series in self.root, pinned to the miniature Heat."""

    def setUp(self):
        super().setUp()
        self.setenv(HEAT_RELEASE=None)
        self.archive = self.pin('HEAT', '1.0')
        self.root = self.scratch / 'root'
        write(self.root / 'patches/series', '# A comment.\n\n')

    def pin(self, name, version, changed=None):
        """Make a release of the miniature Heat, and return its archive."""
        file = self.scratch / f'heat-{version}.tar.gz'
        with tarfile.open(file, 'w:gz') as archive:
            for path, text in {**_MINIATURE_HEAT, **(changed or {})}.items():
                member = tarfile.TarInfo(f'heat-{version}/{path}')
                member.size = len(text)
                member.mode = 0o755 if path.startswith('bin/') else 0o644
                archive.addfile(member, io.BytesIO(text.encode()))
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        self.patch(pinned, name,
                   pinned.Source('heat', version, digest, f'{name}_SDIST'))
        self.setenv(**{f'{name}_SDIST': file})
        return file

    def topic(self, heading):
        with (self.root / 'patches/series').open('a') as stream:
            stream.write(f'{heading}\n')

    def add(self, name, diff='', files=None, **options):
        add_patch(self.root, name, diff, files, **options)

    def patchset(self):
        return tree.PatchSet(self.root)

    def assertRefused(self, expected, function, *arguments):
        error = self.assertRaises(series.PatchError, function, *arguments)
        self.assertIn(expected, str(error))
        return str(error)
