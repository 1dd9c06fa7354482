# SPDX-License-Identifier: Apache-2.0

import math
import threading
import time
from unittest import mock

from heat.engine import scheduler
from heat.engine import service
from heat.engine.waiting import watches
from heat.engine.waiting import workload
from heat.objects import stack as stack_objects
from heat.tests import common
from heat.tests import utils


class RestTest(common.HeatTestCase):
    """How long a thread means to sleep, with a slow check every hour."""

    def setUp(self):
        super().setUp()
        scheduler.ENABLE_SLEEP = True
        self.thread = self.patchobject(watches, '_this_thread',
                                       new=watches._Sleeper())
        self.thread.alarm = mock.Mock()
        self.addCleanup(workload.end)

    def sleeps(self, until=math.inf, timeout=None):
        def task():
            with watches.Watch([], 3600) as watch:
                yield
                watch.due()
                watch.rest(until)
                yield
                yield
        scheduler.TaskRunner(task)(timeout=timeout)
        return [call.args[0] for call in self.thread.alarm.wait.call_args_list]

    def test_until_the_slow_check_and_only_when_asked(self):
        watches.dedicate_thread(lambda: None)
        rest, step = self.sleeps()
        self.assertAlmostEqual(3150, rest, delta=460)
        self.assertEqual(1, step)

    def test_not_past_a_deadline(self):
        watches.dedicate_thread(lambda: None)
        self.assertAlmostEqual(100, self.sleeps(time.time() + 100)[0],
                               delta=10)

    def test_not_past_the_timeout_of_the_stack(self):
        watches.dedicate_thread(lambda: None)
        self.assertAlmostEqual(200, self.sleeps(timeout=200)[0], delta=10)

    def test_not_in_a_thread_that_steps_other_resources(self):
        self.assertEqual([1, 1], self.sleeps())

    def test_a_cancel_ends_it(self):
        with watches.Watch([('a-stack', watches.MESSAGES)], 3600):
            service.ThreadGroupManager().send('a-stack', 'cancel')
        self.thread.alarm.set.assert_called_once_with()


class TurnTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.patchobject(workload, '_busy', new=set())
        self.patchobject(workload, '_MOST_BUSY', new=1)
        workload.begin()
        self.second = threading.Thread(target=workload.begin_in_turn)

    def test_a_thread_waits_for_room(self):
        self.patchobject(workload, '_LONGEST_TURN_WAIT', new=60)
        self.second.start()
        self.second.join(0.2)
        self.assertNotIn(self.second, workload._busy)
        workload.end()
        self.second.join(30)
        self.assertEqual({self.second}, workload._busy)

    def test_a_stuck_thread_does_not_stop_the_line(self):
        self.second.start()
        self.second.join(30)
        self.assertIn(self.second, workload._busy)


class NestedStackTest(common.HeatTestCase):
    def waiting(self, convergence):
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'group': {
                'type': 'OS::Heat::ResourceGroup', 'properties': {
                    'resource_def': {'type': 'OS::Heat::None'}}}}})
        stack.convergence = convergence
        group = stack['group']
        group.resource_id = 'a-nested-stack'
        self.patchobject(group, 'handle_create', return_value=None)
        status = self.patchobject(stack_objects.Stack, 'get_status')
        status.return_value = ('CREATE', 'IN_PROGRESS', '', None)
        scheduler.ENABLE_SLEEP = True
        task = scheduler.TaskRunner(group.action_handler_task, 'CREATE')
        task.start()
        self.assertFalse(any(task.step() for _step in range(5)))
        status.return_value = ('CREATE', 'COMPLETE', '', None)
        return stack, task, status

    def test_a_busy_one_is_read_only_on_news(self):
        stack, task, status = self.waiting(convergence=True)
        self.assertEqual(1, status.call_count)
        self.assertFalse(task.step())
        watches.notify((stack.id, 'group'))
        self.assertTrue(task.step())

    def test_the_legacy_engine_needs_no_news(self):
        _stack, task, _status = self.waiting(convergence=False)
        self.assertTrue(task.step())
