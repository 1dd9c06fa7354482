# SPDX-License-Identifier: Apache-2.0

import random

from heat.engine.software.rules import outcome
from heat.tests import common

ZERO = (0, 0.0, '0', ' 0 ', '0\r\n', '', None)
NOT_ZERO = (1, -9, 256, '1', ' 2', 'error', 0.5, True, False, [], {}, [0])


class JudgeTest(common.HeatTestCase):
    def test_a_note_that_says_failed_is_a_failure(self):
        said, own = {'deploy_status': 'failed'}, [{'name': 'deploy_status'}]
        self.assertEqual('FAILED', outcome.judge(said, []).state)
        self.assertEqual('SUCCEEDED', outcome.judge(said, own).state)

    def test_status_codes(self):
        for codes, status in ((ZERO, 'SUCCEEDED'), (NOT_ZERO, 'FAILED')):
            for code in codes:
                judged = outcome.judge({'deploy_status_code': code}, [])
                self.assertEqual(status, judged.state, repr(code))

    def test_with_no_exit_code_an_unknown_word_is_no_success(self):
        for word, alone in (('FAILURE.', 'FAILED'), ('error', 'FAILED'),
                            (False, 'FAILED'), (' ok', 'SUCCEEDED'),
                            ('Success', 'SUCCEEDED'), (None, 'SUCCEEDED')):
            for key in ('status', 'Deploy_Status'):
                self.assertEqual([alone, alone, 'SUCCEEDED'], [
                    outcome.judge({key: word, **code}, []).state
                    for code in ({}, {'deploy_status_code': ''},
                                 {'deploy_status_code': 0})], word)

    def test_a_declared_status_is_only_an_output(self):
        details = {'status': 'FAILED'}
        self.assertEqual('FAILED', outcome.judge(details, []).state)
        self.assertEqual('SUCCEEDED',
                         outcome.judge(details, [{'name': 'status'}]).state)

    def test_no_other_field_hides_a_failure(self):
        rng = random.Random(1)
        declared = [{'name': 'out'}, {'name': 'err', 'error_output': True}]
        harmless = [('deploy_status_code', 0), ('DEPLOY_STATUS_CODE', '0'),
                    ('out', 'x'), ('status', 'SUCCESS'), ('other', 1)]
        faults = [('deploy_status_code', 3), ('Deploy_Status_Code', 3),
                  ('err', ''), ('Status', 'FAILURE')]
        for _ in range(500):
            chosen = rng.sample(faults, rng.randint(0, 2))
            details = dict(rng.sample(harmless, rng.randint(0, 5)) + chosen)
            details = dict(rng.sample(list(details.items()), len(details)))
            self.assertEqual('FAILED' if chosen else 'SUCCEEDED',
                             outcome.judge(details, declared).state, details)

    def test_the_reason_fits_and_the_output_is_whole(self):
        text = '\N{SLIGHTLY SMILING FACE}' + 'x' * 70000
        judged = outcome.judge({'err': text},
                               [{'name': 'err', 'error_output': True}])
        self.assertEqual(text, judged.output_values['err'])
        self.assertEqual(65535, len(judged.reason.encode()))
        self.assertTrue(judged.reason.isascii())


class KeptOutputTest(common.HeatTestCase):
    def test_the_end_of_a_long_output_is_kept_in_whole_characters(self):
        self.assertEqual(
            ({'long': 'éz', 'short': 'abcd', 'number': 123456}, ['long']),
            outcome.tails({'long': 'aééz', 'short': 'abcd', 'number': 123456},
                          4))

    def test_exit_codes(self):
        for sent, kept in ((0, 0), (' 2', 2), (-9, -9), (None, None),
                           ('error', None), (True, None), (10 ** 30, None)):
            self.assertEqual(kept,
                             outcome.exit_code({'deploy_status_code': sent}))
