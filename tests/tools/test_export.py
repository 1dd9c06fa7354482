# SPDX-License-Identifier: Apache-2.0

import os
import re

import fixtures

from tests.tools import base
from tools.patchset import export
from tools.patchset import review
from tools.patchset import series


class ExportTest(base.SeriesTestCase):
    def setUp(self):
        super().setUp()
        self.heat = self.scratch / 'heat'
        self.service = self.heat / base.SERVICE
        export.to_new(self.patchset(), self.heat, export.Options())
        self.add('first', '@@ -2,0 +3 @@\n+first = 1\n',
                 {'heat/first.py': 'one = 1\n'},
                 message='Add first\n\nWhy.\n\nCloses-Bug: #1')
        self.add('secret', '@@ -11 +11,2 @@\n-n10 = 10\n+secret = 1\n+s = 2\n',
                 {'heat/secret.py': ''}, private=True)
        # A three-way merge could not part this from the line above it.
        self.add('last', '@@ -12,0 +13 @@\n+last = 1\n')

    def export(self, **options):
        return export.onto(self.patchset(), self.heat,
                           export.Options(**options))

    def show(self, *arguments):
        return self.git(self.heat, 'show', *arguments)

    def subjects(self):
        return self.git(self.heat, 'log', '--reverse', '--format=%s',
                        '1.0..').splitlines()

    def message(self, commit):
        return self.show('--no-patch', '--format=%B', commit)

    def state(self):
        return [self.git(self.heat, *question) for question in (
            ['show-ref', '--head'], ['status', '--porcelain', '--branch'],
            ['diff'], ['diff', '--cached'], ['reflog'])]

    def assertStops(self, expected):
        before = self.state()
        message = self.assertRefused(expected, self.export)
        self.assertEqual(before, self.state())
        return message

    def test_each_commit_holds_its_own_patch(self):
        commits = self.export(private=True)
        self.assertEqual(
            {'first': ['heat/first.py', base.SERVICE],
             'secret': ['heat/secret.py', base.SERVICE],
             'last': [base.SERVICE]},
            {name: self.show('--name-only', '--format=', commit).split()
             for name, commit in commits.items()})
        self.assertEqual(self.patchset().content(base.SERVICE),
                         self.service.read_bytes())
        self.assertEqual('', self.git(self.heat, 'status', '--porcelain'))

    def test_private_patch_is_left_out(self):
        self.export()
        self.assertEqual(['Add first', 'Add last'], self.subjects())
        self.assertIn('n10 = 10\nlast = 1\nn11', self.service.read_text())
        self.assertNotIn('secret',
                         self.git(self.heat, 'log', '--all', '--patch'))

    def test_patch_that_needs_the_private_one(self):
        self.add('leaky', '@@ -12 +12 @@\n-s = 2\n+s = 3\n')
        self.assertStops('leaky changes lines of heat/service.py')
        self.assertIn('leaky', self.export(private=True))

    def test_only_a_change_id_is_added_by_default(self):
        commits = self.export()
        self.assertTrue(re.fullmatch(
            r'Add first\n\nWhy.\n\nCloses-Bug: #1\nChange-Id: I[0-9a-f]{40}',
            self.message(commits['first'])))
        self.assertTrue(re.fullmatch(
            r'Add last\n\nIt was missing.\n\nChange-Id: I[0-9a-f]{40}',
            self.message(commits['last'])))

    def test_trailers_on_request(self):
        commits = self.export(signoff=True, trailers=['Generated-By: a model'])
        self.assertEqual(
            ['Generated-By: a model',
             f'Change-Id: {export.change_id(self.patchset().patches[2])}',
             'Signed-off-by: A Tester <tester@example.invalid>'],
            self.message(commits['last']).split('\n\n')[-1].splitlines())

    def test_malformed_trailer(self):
        self.assertRefused('not a trailer', export.Options, False, False,
                           ['by a model'])

    def test_change_id_follows_only_the_name(self):
        # Gerrit would take another id for a new change.
        self.assertEqual('I85fba2d1c44a1489e2f19a474b150dd4d4f022b5',
                         export.change_id(series.Patch('first', 'Anything')))
        self.assertEqual(
            3, len(set(map(export.change_id, self.patchset().patches))))

    def test_change_id_in_a_message_is_kept(self):
        message = f'Add renamed\n\nWhy.\n\nChange-Id: I{"a" * 40}'
        self.add('renamed', message=message)
        self.assertEqual(message, self.message(self.export()['renamed']))

    def test_modes(self):
        (self.root / 'heat/first.py').chmod(0o755)
        self.add('script', '@@ -1,0 +2 @@\n+true\n', path='bin/script')
        self.export()
        self.assertEqual(
            [True, True, False],
            [os.access(self.heat / path, os.X_OK)
             for path in ('heat/first.py', 'bin/script', base.SERVICE)])

    def test_merges_with_a_heat_that_has_moved_on(self):
        base.replace(self.service, 'n6 = 6\n', 'n6 = 6\nupstream = 1\n')
        self.commit_all(self.heat)
        branch = self.git(self.heat, 'branch', '--show-current')
        self.export()
        for lines in ('n2 = 2\nfirst = 1\n', 'n6 = 6\nupstream = 1\n',
                      'n10 = 10\nlast = 1\n'):
            self.assertIn(lines, self.service.read_text())
        self.assertEqual(branch,
                         self.git(self.heat, 'branch', '--show-current'))

    def test_imports_that_both_sides_add_are_kept_in_order(self):
        self.add('imports', '@@ -0,0 +1,2 @@\n+from heat.api import z\n'
                 '+from heat import zebra\n')
        base.replace(self.service, 'n1 = 1\n',
                     'from heat.common import a\nn1 = 1\n')
        self.commit_all(self.heat)
        self.export()
        self.assertEqual(
            ['from heat.api import z', 'from heat.common import a',
             'from heat import zebra', 'n1 = 1'],
            self.service.read_text().splitlines()[:4])

    def test_other_lines_that_both_sides_add_conflict(self):
        base.replace(self.service, 'n2 = 2\n', 'n2 = 2\nfrom heat import a\n')
        self.commit_all(self.heat)
        self.assertStops('first.patch conflicts in heat/service.py')

    def test_conflict(self):
        base.replace(self.service, 'n11 = 11', 'n11 = 0')
        self.commit_all(self.heat)
        message = self.assertStops('last.patch conflicts in heat/service.py')
        self.assertIn('<<<<<<< checkout\nn11 = 0\n', message)

    def test_conflict_with_a_removed_file(self):
        self.service.unlink()
        self.commit_all(self.heat)
        self.assertStops('first.patch conflicts in heat/service.py')

    def test_conflict_with_an_added_file(self):
        base.write(self.heat / 'heat/first.py', 'theirs = 1\n')
        self.commit_all(self.heat)
        self.assertStops('first.patch conflicts in heat/first.py')

    def test_uncommitted_edit_in_the_way(self):
        base.replace(self.service, 'n20 = 20', 'n20 = 0')
        self.assertStops(base.SERVICE)

    def test_untracked_file_in_the_way(self):
        base.write(self.heat / 'heat/first.py', 'mine = 1\n')
        self.assertStops('heat/first.py')

    def test_uncommitted_edit_elsewhere_stays_uncommitted(self):
        base.write(self.heat / 'bin/script', 'mine\n')
        self.git(self.heat, 'add', 'bin/script')
        self.export()
        self.assertEqual('M  bin/script',
                         self.git(self.heat, 'status', '--porcelain'))

    def test_second_export_replaces_the_first(self):
        self.export(private=True)
        base.write(self.root / 'heat/first.py', 'one = 2\n')
        self.export()
        self.assertEqual(['Add first', 'Add last'], self.subjects())
        self.assertEqual('one = 2', self.show('HEAD:heat/first.py'))

    def test_changes_in_the_history_are_not_made_again(self):
        self.export()
        base.write(self.heat / 'mine', '')
        self.commit_all(self.heat, 'Mine')
        self.add('new', '@@ -0,0 +1 @@\n+new = 1\n')
        self.assertEqual(['new'], list(self.export()))
        self.assertEqual(['Add first', 'Add last', 'Mine', 'Add new'],
                         self.subjects())

    def test_folder_that_is_not_a_checkout_of_heat(self):
        self.commit_all(self.root)
        for folder in (self.root, self.heat / 'heat', self.scratch / 'none'):
            self.assertRefused('not a git checkout of Heat', export.onto,
                               self.patchset(), folder, export.Options())

    def test_new_folder_must_be_new(self):
        self.assertRefused('exists', export.to_new, self.patchset(),
                           self.heat, export.Options())
        self.assertTrue(self.service.exists())

    def test_failure_leaves_no_new_folder(self):
        self.setenv(GIT_AUTHOR_NAME='')
        self.assertRefused('empty ident', export.to_new, self.patchset(),
                           self.scratch / 'new', export.Options())
        self.assertFalse((self.scratch / 'new').exists())


def _test(name):
    return f'''\
import unittest

from heat import backend  # noqa: only there once heat.tests.common is loaded
from heat import service


class Test(unittest.TestCase):
    def test(self):
        self.assertTrue(service.{name})
'''


def _test_of(name):
    return {f'heat/tests/test_{name}.py': _test(name)}


class ReviewTest(base.SeriesTestCase):
    def failures(self, *names):
        output = self.useFixture(fixtures.StringStream('stdout')).stream
        with fixtures.MonkeyPatch('sys.stdout', output):
            return list(review.failures(self.patchset(), names))

    def test_a_commit_cannot_lean_on_a_later_or_private_one(self):
        self.add('secret', '@@ -0,0 +1 @@\n+secret = 1\n', private=True)
        self.add('early', files=_test_of('late'))
        self.add('leaky', files=_test_of('secret'))
        self.add('late', '@@ -0,0 +1,2 @@\n+late = 1\n+own = 1\n',
                 _test_of('own'))
        self.assertEqual(
            ['early: unit tests failed', 'leaky: unit tests failed'],
            self.failures())

    def test_a_test_must_need_its_own_commit(self):
        self.add('needed', '@@ -0,0 +1 @@\n+needed = 1\n', _test_of('needed'))
        self.add('idle', '@@ -0,0 +1 @@\n+idle = 1\n', _test_of('n10'))
        self.assertEqual(['idle: its tests pass without its edits to Heat'],
                         self.failures())

    def test_a_commit_gets_only_what_it_needs(self):
        self.topic('[fixes] independent')
        self.add('fix', '@@ -0,0 +1 @@\n+fix = 1\n')
        self.add('beside', files=_test_of('fix'))
        self.topic('[unsaid]')
        self.add('one', files={'heat/tests/test_1.py': _test('fix')})
        self.topic('[said]')
        self.add('two', files={'heat/tests/test_2.py': _test('fix')},
                 needs=['fix'])
        self.assertEqual(['beside: unit tests failed'], self.failures('fixes'))
        self.assertEqual(['one: unit tests failed'],
                         self.failures('unsaid', 'said'))

    def test_only_the_edited_classes_of_a_module_of_heats_run(self):
        path = 'heat/tests/test_service.py'
        self.pin('HEAT', '1.0', {path: _test('absent')})
        for line, name, number in ((9, 'Good', 'n1'), (14, 'Bad', 'n0')):
            self.add(name, f'@@ -{line},0 +{line + 1},5 @@\n+\n+\n'
                     f'+class {name}(unittest.TestCase):\n'
                     f'+    def test(self):\n'
                     f'+        self.assertTrue(service.{number})\n',
                     path=path)
        self.assertEqual(['Bad: unit tests failed'], self.failures())

    def test_private_patch_is_checked_too(self):
        self.add('secret', '@@ -0,0 +1 @@\n+undocumented=1\n', private=True,
                 path=base.RESOURCE)
        self.assertEqual(
            ['secret: flake8 failed', 'secret: guidelines failed'],
            self.failures())

    def test_messages_of_the_named_patches(self):
        self.add('bare', message='Add a thing')
        self.add('wide', message='Add a thing\n\n' + 'word ' * 15 + 'word')
        self.add('unnamed', message='Add a thing.')
        bare, wide = self.failures('bare', 'wide')
        self.assertIn('bare: the message needs', bare)
        self.assertIn('wide: the message is wider', wide)
        self.assertRefused('does not list typo', self.failures, 'typo')
