# SPDX-License-Identifier: Apache-2.0

import random

from heat.engine.deployments import outcome
from heat.engine.deployments import runs
from heat.tests import common
from heat.tests.deployments import base

ZERO = (0, 0.0, '0', ' 0 ', '0\r\n', '', None)
NOT_ZERO = (1, -9, 256, '1', ' 2', 'error', 0.5, True, False, [], {}, [0])


class JudgeTest(common.HeatTestCase):
    def test_status_codes(self):
        for codes, status in ((ZERO, 'COMPLETE'), (NOT_ZERO, 'FAILED')):
            for code in codes:
                judged = outcome.judge({'deploy_status_code': code}, [])
                self.assertEqual(status, judged.status, repr(code))

    def test_a_declared_status_is_only_an_output(self):
        details = {'status': 'FAILED'}
        self.assertEqual('FAILED', outcome.judge(details, []).status)
        self.assertEqual('COMPLETE',
                         outcome.judge(details, [{'name': 'status'}]).status)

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
            self.assertEqual('FAILED' if chosen else 'COMPLETE',
                             outcome.judge(details, declared).status, details)

    def test_the_reason_fits_and_the_output_is_whole(self):
        text = '\N{SLIGHTLY SMILING FACE}' + 'x' * 70000
        judged = outcome.judge({'err': text},
                               [{'name': 'err', 'error_output': True}])
        self.assertEqual(text, judged.output_values['err'])
        self.assertEqual(65535, len(judged.status_reason.encode()))
        self.assertTrue(judged.status_reason.isascii())


class RunTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.outputs = [{'name': 'out'}]
        self.made = self.make_deployment(
            config_id=self.make_config(outputs=self.outputs))
        self.early = runs.Run.load(self.ctx, self.made['id'])

    def signal(self, **details):
        return self.engine.signal_software_deployment(
            self.ctx, self.made['id'], details, None)

    def rerun(self):
        self.update_deployment(
            self.made, config_id=self.make_config(outputs=self.outputs),
            status='IN_PROGRESS')

    def test_a_signal_that_read_too_early_loses(self):
        self.signal(deploy_status_code=1)
        self.assertIsNone(self.early.finish({'out': 'late'}))
        stored = self.stored(self.made)
        self.assertEqual('FAILED', stored.status)
        self.assertNotIn('out', stored.output_values)

    def test_a_signal_cannot_land_on_the_next_run(self):
        self.rerun()
        self.assertIsNone(self.early.finish({}))
        self.assertEqual('IN_PROGRESS', self.stored(self.made).status)

    def test_an_omitted_output_is_cleared(self):
        self.signal(out='first')
        self.rerun()
        self.signal()
        self.assertNotIn('out', self.stored(self.made).output_values)

    def test_cancelling_keeps_a_result(self):
        self.signal(out='done')
        after = self.update_deployment(self.made, status='FAILED',
                                       status_reason=runs.CANCELLED)
        self.assertEqual('COMPLETE', after['status'])

    def test_cancelling_ends_a_waiting_run(self):
        self.update_deployment(self.made, status='FAILED',
                               status_reason=runs.CANCELLED)
        self.assertIsNone(self.signal())
        self.assertEqual('FAILED', self.stored(self.made).status)
