# SPDX-License-Identifier: Apache-2.0

"""The patch tool as it is typed, on a copy of the real series."""

from tests.tools import base
from tools.patchset import series


class CommandsTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.clone = self.copy_of_checkout()

    def tool(self, *arguments, **options):
        output = self.python('-m', 'tools.patchset', *arguments,
                             cwd=self.clone, **options)
        self.assertNotIn('Traceback', output)
        return output

    def test_round_trip_then_an_edit(self):
        self.tool('compose')
        self.assertEqual('Rewrote: nothing\n', self.tool('refresh'))
        base.add_patch(self.clone, 'an-edit')
        with (self.clone / 'build/tree/heat/version.py').open('a') as stream:
            stream.write('edited = True\n')
        self.assertIn('in no patch', self.tool('compose', fails=True))
        self.assertEqual('Rewrote: an-edit\n', self.tool('refresh', 'an-edit'))
        self.assertIn('+edited = True\n',
                      series.patch_path(self.clone, 'an-edit').read_text())
        self.assertIn('apply and round-trip', self.tool('check'))

    def test_check_fails(self):
        base.write(self.clone / 'heat/stray.py', '')
        self.assertIn('heat/stray.py belongs to no patch',
                      self.tool('check', fails=True))

    def test_export(self):
        base.add_patch(self.clone, 'a-secret', private=True)
        base.add_patch(self.clone, 'a-file', files={'heat/a_file.py': ''})
        heat = self.scratch / 'heat'
        self.assertIn(' a-secret (private)', self.tool(
            'export', '--new', heat, '--trailer', 'Generated-By: a model'))
        self.assertEqual(
            ['a model' for patch in series.load(self.clone)
             if not patch.private],
            self.git(heat, 'log', '27.0.1..', '--format=%(trailers:valueonly,'
                     'key=Generated-By,separator=%x2C)').splitlines())
        self.assertFalse((heat / 'heat_sandbox').exists())
        self.assertNotIn('a-secret', self.git(heat, 'log', '--format=%s'))

    def test_export_of_a_fix_to_heat_26(self):
        heat = self.scratch / 'heat'
        self.assertIn('Made 1 commits', self.tool(
            'export', '--new', heat, '--topic', 'lost-cancel',
            HEAT_RELEASE='26.0.2'))
        self.assertEqual('26.0.2', self.git(heat, 'describe', '--tags', '@~'))
        self.assertIn('Made', self.tool('export', '--private', '--onto', heat))
        self.assertIn('must be 27.0.1 or 26.0.2',
                      self.tool('compose', HEAT_RELEASE='25', fails=True))
