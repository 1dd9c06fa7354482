# SPDX-License-Identifier: Apache-2.0

import os

from heat_sandbox import pinned
from tests.tools import base
from tools.patchset import series
from tools.patchset import tree


class LoadTest(base.SeriesTestCase):
    def test_wrong_hash(self):
        self.archive.write_bytes(b'something else')
        error = self.assertRaises(pinned.SourceError, self.patchset)
        self.assertIn(f'the pinned hash is {pinned.HEAT.sha256}', str(error))

    def test_line_that_heat_does_not_have(self):
        self.add('stale', '@@ -3 +3 @@\n-n3 = 4\n+n3 = 5\n')
        self.assertRefused('stale.patch does not apply to heat/service.py: '
                           'line 3 is not', self.patchset)

    def test_hunk_past_the_end(self):
        self.add('far', '@@ -21,0 +22 @@\n+x = 1\n')
        self.assertRefused('far.patch does not apply', self.patchset)

    def test_miscounted_hunk(self):
        self.add('short', '@@ -3,0 +4,2 @@\n+x = 1\n')
        self.assertRefused('miscounts its lines', self.patchset)

    def test_context_lines(self):
        self.add('wide', '@@ -3,0 +4 @@\n+x = 1\n n4 = 4\n')
        self.assertRefused('expected a hunk', self.patchset)

    def test_file_that_heat_does_not_have(self):
        self.add('lost', '@@ -0,0 +1 @@\n+x = 1\n', path='heat/gone.py')
        self.assertRefused('heat/gone.py: Heat has no such', self.patchset)

    def test_missing_file_of_ours(self):
        self.add('new', files={'heat/new.py': ''})
        (self.root / 'heat/new.py').unlink()
        self.assertRefused('heat/new.py, which is missing', self.patchset)

    def test_file_of_ours_over_one_of_heats(self):
        self.add('new', files={base.SERVICE: ''})
        self.assertRefused('service.py, which Heat has', self.patchset)

    def test_missing_patch(self):
        base.write(self.root / 'patches/series', 'absent\n')
        self.assertRefused('absent.patch, which is missing', self.patchset)

    def test_patch_listed_twice(self):
        self.add('same')
        self.add('same')
        self.assertRefused('names same twice', self.patchset)

    def test_malformed_patch(self):
        self.assertRefused('has no "---"', series.Patch.parse, 'p', 'Add\n')
        self.assertRefused("cannot read 'Disclosure: public'",
                           series.Patch.parse, 'p',
                           'Add\n---\nDisclosure: public\n')


class TreeTest(base.SeriesTestCase):
    def setUp(self):
        super().setUp()
        self.add('first', '@@ -2,0 +3 @@\n+first = 1\n',
                 {'heat/first.py': 'one = 1\n'})
        self.add('second', '@@ -11 +11 @@\n-n10 = 10\n+second = 2\n')
        self.path = self.root / 'build/tree'
        self.service = self.path / base.SERVICE
        self.tree().compose()

    def tree(self):
        return tree.Tree(self.patchset(), self.path)

    def hunks(self, name):
        text = series.patch_path(self.root, name).read_text()
        return text.partition('+++ b/heat/service.py\n')[2]

    def test_compose(self):
        self.assertEqual(
            base.NUMBERS.replace('n3 =', 'first = 1\nn3 =').replace(
                'n10 = 10', 'second = 2'), self.service.read_text())
        self.assertTrue(os.access(self.path / 'bin/script', os.X_OK))
        self.assertFalse((self.path / 'openstack_heat.egg-info').exists())

    def test_round_trip_changes_nothing(self):
        self.assertEqual([], self.tree().refresh(None))

    def test_our_files_are_shared_with_the_tree(self):
        base.write(self.root / 'heat/first.py', 'one = 2\n')
        self.assertEqual('one = 2\n',
                         (self.path / 'heat/first.py').read_text())

    def test_edit_goes_to_the_patch_whose_line_it_changes(self):
        base.replace(self.service, 'second = 2', 'second = 3')
        self.assertEqual(['second'], self.tree().refresh(None))
        self.assertEqual('@@ -11 +11 @@\n-n10 = 10\n+second = 3\n',
                         self.hunks('second'))

    def test_edit_goes_to_the_patch_it_adjoins_and_moves_later_ones(self):
        base.replace(self.service, 'first = 1\n', 'first = 1\nmore = 1\n')
        self.assertEqual(['first', 'second'], self.tree().refresh(None))
        self.assertEqual('@@ -2,0 +3,2 @@\n+first = 1\n+more = 1\n',
                         self.hunks('first'))
        self.assertEqual('@@ -12 +12 @@\n-n10 = 10\n+second = 2\n',
                         self.hunks('second'))

    def test_edit_elsewhere_needs_a_name(self):
        base.replace(self.service, 'n20 = 20\n', '')
        self.assertRefused('cannot tell which patch the edit at line 21',
                           self.tree().refresh, None)
        self.assertRefused('does not list third', self.tree().refresh, 'third')
        self.assertEqual(['first'], self.tree().refresh('first'))
        self.assertIn('-n20 = 20\n', self.hunks('first'))

    def test_patch_cannot_take_a_later_patchs_line(self):
        base.replace(self.service, 'second = 2', 'second = 3')
        self.assertRefused('from a later patch', self.tree().refresh, 'first')

    def test_final_newline(self):
        base.replace(self.service, 'n20 = 20\n', 'n20 = 20')
        self.assertRefused('end with a newline', self.tree().refresh, 'first')

    def test_file_of_heats_with_no_final_newline(self):
        base.write(self.path / 'heat/unended.txt', 'a newline\n')
        self.assertRefused('no final newline', self.tree().refresh, 'first')

    def test_new_files_on_either_side_join_the_named_patch(self):
        base.write(self.path / 'heat/made_there.py', 'there = 1\n')
        base.write(self.root / 'heat/made_here.py', 'here = 1\n')
        self.assertRefused('Name the patch', self.tree().refresh, None)
        self.tree().refresh('second')
        added = ['heat/made_here.py', 'heat/made_there.py']
        self.assertEqual(added, self.patchset().patches[1].files)
        for path in added:
            self.assertEqual(self.root / path, (self.path / path).resolve())

    def test_file_saved_over_its_link_is_kept(self):
        (self.path / 'heat/first.py').unlink()
        base.write(self.path / 'heat/first.py', 'one = 3\n')
        self.tree().refresh(None)
        self.assertEqual('one = 3\n',
                         (self.root / 'heat/first.py').read_text())

    def test_compose_keeps_edits_unless_told(self):
        composed = self.service.read_text()
        base.write(self.service, 'edited = 1\n')
        self.assertRefused('in no patch: heat/service.py', self.tree().compose)
        self.assertEqual('edited = 1\n', self.service.read_text())
        self.tree().compose(discard=True)
        self.assertEqual(composed, self.service.read_text())

    def test_compose_follows_the_series(self):
        base.write(self.root / 'patches/series', '')
        self.tree().compose()
        self.assertEqual(base.NUMBERS, self.service.read_text())
        self.assertFalse((self.path / 'heat/first.py').is_symlink())

    def test_edit_of_an_outdated_file_does_not_undo_a_new_patch(self):
        base.replace(self.service, 'second = 2', 'second = 3')
        self.add('pulled', '@@ -0,0 +1 @@\n+pulled = 1\n')
        self.assertRefused('its patches have changed since',
                           self.tree().refresh, None)

    def test_show_gives_context_and_new_files(self):
        self.assertEqual(
            'Add first\n\nIt was missing.\n---\n'
            '--- a/heat/service.py\n+++ b/heat/service.py\n'
            '@@ -2,2 +2,3 @@\n n2 = 2\n+first = 1\n n3 = 3\n'
            '--- /dev/null\n+++ b/heat/first.py\n@@ -0,0 +1 @@\n+one = 1\n',
            self.patchset().show('first', 1))

    def older(self, changed):
        self.pin('HEAT_26', '0.9', changed)
        self.setenv(HEAT_RELEASE='0.9')
        return tree.Tree(self.patchset(), tree.folder(self.root),
                         pinned.chosen_heat())

    def test_compose_on_an_older_release(self):
        changed = {base.SERVICE: f'old = 1\n{base.NUMBERS}',
                   'heat/removed_since.py': ''}
        for _time in range(2):
            self.older(changed).compose()
        older = self.root / 'build/tree-0.9'
        self.assertEqual(f'old = 1\n{self.service.read_text()}',
                         (older / base.SERVICE).read_text())
        for path in ('heat/first.py', 'heat/removed_since.py'):
            self.assertTrue((older / path).exists())

    def test_conflict_with_an_older_release(self):
        older = self.older({base.SERVICE: base.NUMBERS.replace('= 10', '= 0')})
        self.assertRefused('conflict with Heat 0.9 in heat/service.py',
                           older.compose)
