# SPDX-License-Identifier: Apache-2.0

import datetime

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import exception
from heat.db.software import runs as db_runs
from heat.engine.software import explain
from heat.engine.software.rules import outcome
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import signals
from heat.engine.software import timeouts
from heat.tests.deployments import running


class SignsOfLifeTest(running.RunsTest):
    def setUp(self):
        super().setUp()
        self.clock = self.patchobject(timeutils, 'utcnow',
                                      return_value=timeutils.utcnow())

    def after(self, seconds):
        self.clock.return_value += datetime.timedelta(seconds=seconds)
        timeouts.time_out(self.ctx, self.uuid)
        return self.show()['run_state']

    def note(self, text=None, **details):
        self.signal(deploy_status='In_Progress', deploy_status_reason=text,
                    **details)

    def polls(self, count, is_prompt=True):
        for _poll in range(count):
            runs.serve(self.ctx, self.server_record(), {}, is_prompt)
        return self.show()['run_state']

    def test_a_declared_deploy_status_is_a_result(self):
        self.assertIsNone(outcome.note_in({'deploy_status': 'IN_PROGRESS'},
                                          [{'name': 'deploy_status'}]))

    def test_a_note_is_bounded_and_ends_nothing(self):
        run = self.start()
        self.note('x' * 9999, deploy_status_code=1, out='y' * 10 ** 5)
        self.assertEqual(('SERVED', 'x' * 255),
                         (self.show()['run_state'], self.show()['progress']))
        shown = explain.format_run_in_full(self.ctx,
                                           db_runs.get(self.ctx, run.id))
        self.assertEqual(({'out': 'y' * 65536}, ['out'], None), (
            shown['output_values'], shown['output_cut'], shown['exit_code']))

    def test_a_note_after_a_cancel_is_told_so(self):
        self.start()
        runs.cancel(self.ctx, self.uuid, states.Code.SET_BY_USER, 'Stop')
        self.assertIn('CANCELLED', str(
            self.assertRaises(exception.SignalRefused, self.note, 'late')))
        self.assertIsNone(self.show()['progress'])

    def test_the_heartbeat_counts_from_the_fetch_and_each_note(self):
        self.start(heartbeat_timeout=10)
        self.assertEqual('PUBLISHED', self.after(100))
        self.serve()
        self.assertEqual('SERVED', self.after(9))
        self.note()
        self.assertEqual('SERVED', self.after(9))
        self.assertEqual('TIMED_OUT', self.after(1))
        self.assertIn('(heartbeat_timeout: 10 s)',
                      self.show()['status_reason'])

    def test_notes_do_not_put_off_the_timeout(self):
        self.start(heartbeat_timeout=10, timeout=12)
        self.after(9)
        self.note()
        self.after(3)
        self.assertEqual([('TIMED_OUT', 'TIMEOUT')], self.history())

    def test_a_note_read_again_from_swift_is_no_heartbeat(self):
        self.start(heartbeat_timeout=10)
        written = self.clock.return_value
        for state in ('SERVED', 'TIMED_OUT'):
            signals.take_fetched_signal(self.ctx, self.uuid, {
                'details': {'deploy_status': 'IN_PROGRESS'}}, written)
            self.assertEqual(state, self.after(6))

    def test_lost_at_the_third_poll_after_the_first(self):
        self.start(fail_if_lost=True)
        self.assertEqual('SERVED', self.polls(3))
        self.assertEqual('LOST', self.polls(1))

    def test_slow_polls_do_not_count_and_a_note_starts_again(self):
        self.start(fail_if_lost=True)
        self.assertEqual('SERVED', self.polls(6, is_prompt=False))
        self.polls(3)
        self.note()
        self.assertEqual('SERVED', self.polls(3))

    def test_stderr_can_be_kept_out_of_reasons(self):
        def reason():
            return explain.failure(self.ctx,
                                   db_runs.record(self.ctx, self.uuid))
        self.start()
        self.signal(deploy_status_code=4, deploy_stderr='hush\n')
        self.assertIn('End of stderr: "hush"', reason())
        cfg.CONF.set_override('stderr_in_status_reasons', False)
        self.assertNotIn('hush', reason())
        self.assertIn(self.server.resource_id, reason())
