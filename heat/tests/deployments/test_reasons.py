# SPDX-License-Identifier: Apache-2.0

from heat.tests.deployments import base


class ReasonTest(base.EngineTest):
    def test_missing(self):
        made = self.make_deployment(status_reason=None)
        self.assertEqual('', made['status_reason'])

    def test_trimmed_between_characters(self):
        made = self.make_deployment(status_reason='é' * 40000)
        self.assertEqual('é' * 32767, made['status_reason'])

    def test_half_a_character(self):
        updated = self.update_deployment(self.make_deployment(),
                                         status_reason='a\ud83d')
        self.assertEqual('a\\ud83d', updated['status_reason'])
