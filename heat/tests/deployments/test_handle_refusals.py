# SPDX-License-Identifier: Apache-2.0

import datetime

from oslo_utils import timeutils

from heat.common import exception
from heat.engine.wait_conditions import handle_signals
from heat.tests.deployments import waits


class RefusalsTest(waits.WaitTest):
    def setUp(self):
        super().setUp()
        self.make_handle(ready=waits.condition(),
                         more=waits.condition(count=2))
        self.clock = self.patchobject(timeutils, 'utcnow',
                                      return_value=timeutils.utcnow())

    def wait(self, seconds):
        self.clock.return_value += datetime.timedelta(seconds=seconds)

    def refuse(self, problem):
        self.assertRaises(exception.SignalUnreadable, handle_signals.receive,
                          self.engine, self.handle, {'problem': problem})

    def events(self):
        return sorted(
            event['resource_status_reason'] for event in
            self.engine.list_events(self.ctx, self.stack.identifier())
            if event['resource_action'] == 'SIGNAL')

    def timeout(self, name='ready', **changes):
        self.begin(name, **changes)
        self.wait(61)
        return self.assertRaises(exception.ResourceFailure,
                                 self.finishes).error_message

    def test_one_event_a_minute(self):
        for problem in 'abcd':
            self.refuse(problem)
            self.wait(25)
        self.assertEqual(['1 signal was refused: a',
                          '1 signal was refused: d'], self.events())

    def test_the_timeout_counts_them_all(self):
        self.refuse('first')
        self.refuse('second')
        self.assertEqual(
            '0 of 1 received. 2 signals were refused, the last: second',
            self.timeout())

    def test_the_cause_is_short_and_storable(self):
        self.refuse('\ud800' * 10000)
        self.assertLess(len(self.timeout().encode()), 255)

    def test_a_condition_forgets_those_before_it_completed(self):
        self.refuse('old')
        self.signal('a', reason='up')
        self.begin()
        self.assertTrue(self.finishes())
        self.assertEqual('1 of 2 received - up', self.timeout(count=2))
        self.assertEqual('1 of 2 received - up. 1 signal was refused: old',
                         self.timeout('more'))
