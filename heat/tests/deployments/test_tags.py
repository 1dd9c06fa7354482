# SPDX-License-Identifier: Apache-2.0

import random

import testtools

from heat.engine.software.rules import tags


class SelectorTest(testtools.TestCase):
    def test_each_filter_is_as_the_api_guidelines_define_it(self):
        chance = random.Random(1)
        for _ in range(500):
            has, *given = (chance.sample('abcd', chance.randint(0, 3))
                           for _ in range(4))
            every, some, none = ([tag in has for tag in each]
                                 for each in given)
            self.assertEqual(
                all(every) and (not some or any(some)) and not any(none),
                tags.Selector.given_in(dict(zip(
                    ('tags', 'tags-any', 'not-tags'), given))).matches(has),
                (has, given))
