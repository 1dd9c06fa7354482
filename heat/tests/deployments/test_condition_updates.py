# SPDX-License-Identifier: Apache-2.0

from heat.tests.deployments import waits


class UpdateTest(waits.WaitTest):
    def test_higher_count_waits_for_the_extra_signals(self):
        self.make_handle(ready=waits.condition(count=2))
        self.signal('a', 'b')
        self.make('ready')
        self.begin(count=3)
        self.assertFalse(self.finishes())
        self.signal('c')
        self.assertTrue(self.finishes())

    def test_zero_completes_whatever_was_sent(self):
        self.make_handle(ready=waits.condition(count=0))
        self.signal('a', status='FAILURE')
        self.stack.validate()
        self.begin()
        self.assertTrue(self.finishes())

    def test_timeout_updates_in_place(self):
        self.make_handle(ready=waits.condition())
        self.signal('a')
        self.make('ready')
        self.begin(timeout=5)
        self.assertTrue(self.finishes())

    def test_aws(self):
        self.make_handle(waits.AWS_HANDLE, ready=waits.aws_condition(Count=0))
        self.make('ready')
        self.begin(Timeout=5)
        self.assertTrue(self.finishes())
