# SPDX-License-Identifier: Apache-2.0

import testtools

from heat_signals_client import live_output

CUT = '[heat-agent cut the first 9 characters]\n'


class ReaderTest(testtools.TestCase):
    def shown(self, *texts):
        reader = live_output.Reader()
        return ''.join(new for text in texts for _name, new in reader.news(
            {'output_values': text and {'deploy_stdout': text}}))

    def test_each_line_is_shown_once(self):
        self.assertEqual('a\na\nb', self.shown(None, 'a\n', 'a\n', 'a\na\nb'))

    def test_a_window_that_moves_and_then_the_whole(self):
        lines = [f'{number}\n' for number in range(5000)]
        self.assertEqual(''.join(lines), self.shown(
            ''.join(lines[:2000]), CUT + ''.join(lines[1000:3000]),
            ''.join(lines)))

    def test_what_was_missed_is_marked(self):
        self.assertEqual('a\n[...]\nz\n', self.shown('a\n', CUT + 'z\n'))
