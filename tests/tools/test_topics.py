# SPDX-License-Identifier: Apache-2.0

from tests.tools import base
from tools.patchset import export
from tools.patchset import rules


class TopicsTest(base.SeriesTestCase):
    def setUp(self):
        super().setUp()
        self.topic('[fixes] independent')
        self.add('unused', '@@ -1,0 +2 @@\n+unused = 1\n')
        self.add('rewritten', '@@ -2,0 +3 @@\n+size = 1\n')
        self.add('declared', '@@ -3,0 +4 @@\n+declared = 1\n')
        self.topic('[base]')
        self.add('below')
        self.add('secret', private=True)
        self.add('imported', files={'heat/helper.py': ''})
        self.add('above')
        self.topic('[feature]')
        self.add('start', '@@ -3 +3 @@\n-size = 1\n+size = 2\n')
        self.add('end', files={'heat/end.py': 'from heat import helper\n'},
                 needs=['declared'])
        self.heat = self.scratch / 'heat'

    def export(self, *names, private=False):
        options = export.Options(private=private, only=names)
        send = export.onto if self.heat.exists() else export.to_new
        return list(send(self.patchset(), self.heat, options))

    def test_a_topic_comes_with_only_what_it_needs(self):
        self.assertEqual([], list(rules.broken(self.patchset())))
        self.assertEqual(
            ['rewritten', 'declared', 'below', 'imported', 'start', 'end'],
            self.export('feature'))
        self.assertEqual(
            base.NUMBERS.replace('n2 =', 'size = 2\ndeclared = 1\nn2 ='),
            (self.heat / base.SERVICE).read_text())

    def test_one_fix_comes_alone_and_replaces_the_last_export(self):
        self.export('feature')
        self.assertEqual(['declared'], self.export('declared'))
        self.assertEqual(base.NUMBERS.replace('n2 =', 'declared = 1\nn2 ='),
                         (self.heat / base.SERVICE).read_text())

    def test_a_merged_patch_of_another_topic_is_no_conflict(self):
        self.export('unused')
        base.write(self.heat / 'news', '')
        self.commit_all(self.heat)
        self.assertEqual(['rewritten'], self.export('rewritten'))
        self.assertIn('unused = 1\nsize = 1\n',
                      (self.heat / base.SERVICE).read_text())

    def test_a_private_patch_must_be_asked_for(self):
        self.assertEqual(['below', 'imported', 'above'], self.export('base'))
        self.assertRefused('needs --private', self.export, 'secret')
        self.assertEqual(['below', 'secret'],
                         self.export('secret', private=True))

    def test_unknown_topic(self):
        self.assertRefused('does not list typo', self.export, 'typo')
        self.assertFalse(self.heat.exists())

    def test_a_topic_and_a_patch_of_one_name(self):
        self.topic('[end]')
        self.assertRefused('names end twice', self.patchset)
