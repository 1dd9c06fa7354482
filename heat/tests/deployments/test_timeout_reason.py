# SPDX-License-Identifier: Apache-2.0

import datetime

from heat.common import exception
from heat.db.software import unfinished
from heat.engine.software import stack_reasons
from heat.engine.wait_conditions import handle_signals
from heat.tests.deployments import waits


class TimeoutReasonTest(waits.WaitTest):
    def wait_for(self, **properties):
        self.make_handle(ready=waits.condition(**properties))
        self.signal('a')
        self.begin()
        self.assertFalse(self.finishes())

    def reason(self):
        state_set = self.patchobject(self.stack, 'state_set')
        self.stack.mark_failed('Timed out')
        return state_set.call_args.args[2]

    def test_a_count_and_a_refusal(self):
        self.wait_for(count=3)
        self.assertRaises(exception.SignalUnreadable, handle_signals.receive,
                          self.engine, self.handle, {'problem': 'not\x1bJSON'})
        self.finishes()
        self.assertEqual(r'Timed out. Still waiting: ready has 1 of 3 signals.'
                         r' 1 signal was refused: not\x1bJSON', self.reason())

    def test_members_are_named(self):
        self.wait_for(members=['a', 'b'])
        self.assertIn('ready has 1 of 2 signals. No signal from b',
                      self.reason())

    def test_only_what_this_operation_stopped_is_listed(self):
        self.wait_for(count=2)
        self.task.cancel()
        self.assertIn('ready has 1 of 2', self.reason())
        self.stack.updated_time = (self.stack.created_time
                                   + datetime.timedelta(hours=1))
        self.assertEqual('Timed out', self.reason())

    def test_many_resources_are_counted(self):
        self.make_handle(ready=waits.condition(), **{
            f'r{number}': {'type': 'OS::Heat::None'} for number in range(12)})
        for number in range(12):
            self.stack[f'r{number}'].state_set('CREATE', 'IN_PROGRESS')
        self.assertEqual('Timed out', self.reason())
        self.begin()
        self.finishes()
        self.assertEqual(
            'Timed out. Still waiting: ready has 0 of 1 signals; in progress: '
            'r0 (CREATE), r1 (CREATE), r2 (CREATE) and 9 more', self.reason())

    def test_the_stack_fails_even_if_the_cause_cannot_be_read(self):
        self.wait_for(count=2)
        self.patchobject(unfinished, 'under', side_effect=OSError)
        self.patchobject(stack_reasons, 'LOG')
        self.assertEqual('Timed out', self.reason())

    def test_a_servers_words_are_not_taken_for_a_path(self):
        nested = 'Timed out. Still waiting: ("Resource CREATE failed: a: b")'
        failure = exception.ResourceFailure(nested, self.make_handle())
        self.assertEqual(f'resources.handle: {nested}', str(failure))
