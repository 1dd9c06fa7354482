# SPDX-License-Identifier: Apache-2.0

import random

from heat.common import excerpts
from heat.tests import common


class ExcerptsTest(common.HeatTestCase):
    def test_any_text_comes_out_short_printable_and_storable(self):
        dice = random.Random(0)
        for _case in range(200):
            text = ''.join(dice.choices('a é\n\r\0\x1b\x9b\u202e\ud800😀%',
                                        k=dice.randrange(2000)))
            for shown in (excerpts.line(text), excerpts.tail(text)):
                self.assertTrue(shown.isprintable())
                self.assertLess(len(shown.encode()), 5010)
                self.assertLess(max(shown, default=''), '\U00010000')

    def test_the_tail_is_the_last_five_lines(self):
        self.assertEqual(r'...3\n4\n5\n6\né',
                         excerpts.tail('1\n2\n3\n4\n5\n6\né\n'))

    def test_a_traced_signal_url_loses_its_secret_even_where_it_is_cut(self):
        for name in ('token', 'Signature', 'temp_url_sig'):
            self.assertEqual(f'+ curl u?{name}=******&a=b',
                             excerpts.tail(f'+ curl u?{name}={"s" * 600}&a=b'))
