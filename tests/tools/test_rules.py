# SPDX-License-Identifier: Apache-2.0

from tests.tools import base
from tools.patchset import rules
from tools.patchset import series

_IMPORT = 'from heat import helper\n'


class RulesTest(base.SeriesTestCase):
    def broken(self):
        return list(rules.broken(self.patchset()))

    def assertBroken(self, expected):
        [problem] = self.broken()
        self.assertIn(expected, problem)

    def test_sound_series(self):
        self.add('helper', files={'heat/helper.py': ''})
        self.add('secret', '@@ -1,0 +2 @@\n+secret = 1\n',
                 {'heat/secret.py': _IMPORT}, private=True)
        self.add('user', f'@@ -0,0 +1 @@\n+{_IMPORT}',
                 {'heat/user.py': _IMPORT})
        self.assertEqual([], self.broken())

    def test_file_with_two_owners(self):
        self.add('one', files={'heat/new.txt': ''})
        self.add('two', files={'heat/new.txt': ''})
        self.assertBroken('two brings heat/new.txt, which already exists')

    def test_large_patch_with_no_reason(self):
        self.add('bare', files={'heat/bare.txt': '\n' * 1001})
        self.add('excused', files={'heat/excused.txt': '\n' * 1001},
                 message='Add it\n\nThis is large because it is one table.')
        self.assertBroken('bare has 1001 lines')

    def test_link_to_a_later_page(self):
        pages = 'doc/source/deployments'
        self.add('one', files={f'{pages}/one.rst': ':doc:`the\nnext <two>`'})
        self.add('two', files={f'{pages}/two.rst': ':doc:`one`'})
        self.assertBroken('two.rst from two, which is later')

    def test_file_with_no_owner(self):
        base.write(self.root / 'releasenotes/notes/stray.yaml', '')
        self.assertBroken('stray.yaml belongs to no patch')

    def test_file_that_is_not_for_heat(self):
        self.add('box', files={'heat_sandbox/notes.txt': ''})
        self.assertBroken('heat_sandbox/notes.txt, which is not under')

    def test_patch_that_is_not_in_the_series(self):
        base.write(series.patch_path(self.root, 'stray'), 'Stray\n---\n')
        self.assertBroken('does not list stray')

    def test_new_file_imports_from_a_later_patch(self):
        self.add('user', files={'heat/user.py': 'import heat.helper\n'})
        self.add('helper', files={'heat/helper.py': ''})
        self.assertBroken('heat/user.py import heat/helper.py from helper')

    def test_edit_imports_from_a_later_patch(self):
        self.add('user', '@@ -0,0 +1,2 @@\n+from heat import \\\n+  helper\n')
        self.add('helper', files={'heat/helper.py': ''})
        self.assertBroken('heat/service.py import heat/helper.py from helper')

    def test_package_comes_from_a_later_patch(self):
        self.add('module', files={'heat/new/module.py': ''})
        self.add('package', files={'heat/new/__init__.py': ''})
        self.assertBroken('import heat/new/__init__.py from package')

    def test_import_from_a_private_patch(self):
        self.add('helper', files={'heat/helper.py': ''}, private=True)
        self.add('user', files={'heat/user.py': _IMPORT})
        self.assertBroken('from helper, which is private')

    def test_import_of_the_sandbox(self):
        self.add('user', files={'heat/user.py': 'import heat_sandbox.cli\n'})
        self.assertBroken('heat_sandbox/cli, which is not in Heat')

    def test_edit_of_a_private_line(self):
        self.add('secret', '@@ -0,0 +1 @@\n+secret = 1\n', private=True)
        self.add('user', '@@ -1 +1 @@\n-secret = 1\n+secret = 2\n')
        self.assertBroken('user changes lines of heat/service.py that come '
                          'from secret')

    def test_patch_that_needs_a_later_one_to_parse(self):
        self.add('opens', '@@ -0,0 +1 @@\n+x = (\n')
        self.add('closes', '@@ -1,0 +2 @@\n+)\n')
        self.assertRefused('After opens, line', self.broken)

    def test_need_of_a_later_or_unknown_patch(self):
        self.add('user', needs=['helper'])
        self.assertRefused('does not list helper', self.broken)
        self.add('helper')
        self.assertBroken('user needs helper, which is later')

    def test_independent_patch_that_needs_another(self):
        self.topic('[fixes] independent')
        self.add('helper', files={'heat/helper.py': ''})
        self.add('user', files={'heat/user.py': _IMPORT})
        self.assertBroken('but its topic is of independent patches')

    def test_round_trip(self):
        self.add('loose', '@@ -1,1 +1,1 @@\n-n1 = 1\n+n1 = 2\n')
        self.assertBroken('loose changes on a round trip')
