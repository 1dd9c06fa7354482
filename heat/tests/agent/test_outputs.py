# SPDX-License-Identifier: Apache-2.0

import json

from heat.agent import outputs
from heat.tests import common


class OutputsTest(common.HeatTestCase):
    def test_a_cut_falls_between_lines_and_cuts_add_up(self):
        once = outputs.tail('aaaa\nbbbb\ncccc\ndddd\n', 17)
        self.assertEqual('[heat-agent cut the first 5 characters]\n'
                         'bbbb\ncccc\ndddd\n', once)
        self.assertEqual(once, outputs.tail(once, 100))
        self.assertEqual('[heat-agent cut the first 10 characters]\n'
                         'cccc\ndddd\n', outputs.tail(once, 12))

    def test_a_line_is_not_shown_until_it_is_whole(self):
        self.assertEqual({'a': 'one\n', 'b': '5%\r', 'c': ''}, outputs.so_far(
            {'a': 'one\nsec', 'b': '5%\r10', 'c': 'sec'}))

    def test_streams_are_cut_before_named_outputs(self):
        kept = outputs.fit({'deploy_stdout': 'x' * 300000, 'out': 'y' * 400000,
                            'deploy_status_code': 3}, 500000)
        self.assertLessEqual(len(json.dumps(kept)), 500000)
        self.assertEqual(('y' * 400000, 3),
                         (kept['out'], kept['deploy_status_code']))

    def test_any_output_can_be_cut(self):
        kept = outputs.fit({'out': list(range(10000))}, 1000)
        self.assertRegex(kept['out'], r'\A\[heat-agent cut .*\n.* 9999\]\Z')
