# SPDX-License-Identifier: Apache-2.0

from heat.common import exception
from heat.engine import properties
from heat.tests import common


class StrictNumberTest(common.HeatTestCase):
    scenarios = [(kind, {'kind': kind}) for kind in ('Integer', 'Number')]

    def validated(self, value, **options):
        given = properties.Properties(
            {'share': properties.Schema(self.kind, **options)},
            {'share': value})
        given.validate()
        return given['share']

    def test_refused(self):
        for value in (True, False, float('nan'), 'NaN', float('inf'), 'half',
                      [1], {'a': 1}):
            self.assertRaisesRegex(
                exception.StackValidationFailed, 'share: .* is not a number',
                self.validated, value, strict_number=True)

    def test_accepted(self):
        for value, number in ((0, 0), ('7', 7), (2.0, 2), (None, 0),
                              (10 ** 400, 10 ** 400)):
            self.assertEqual(number, self.validated(value, strict_number=True))

    def test_other_properties_are_as_they_were(self):
        self.assertEqual(1, self.validated(True))
