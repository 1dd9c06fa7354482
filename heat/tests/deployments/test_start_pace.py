# SPDX-License-Identifier: Apache-2.0

from oslo_config import cfg
import oslo_messaging

from heat.engine import scheduler
from heat.engine.waiting import start_pace
from heat.rpc import namespaces
from heat.tests.deployments import base
from heat.tests import utils


class StartPaceTest(base.EngineTest):
    """How long it takes to start 45 resources."""

    scenarios = [
        ('idle', {'seconds': 4}),
        ('old pace', {'per_second': 1, 'seconds': 44}),
        ('busy', {'answer_takes': 2, 'seconds': 12}),
        ('full', {'answer_takes': 9, 'seconds': 40,
                  'error': oslo_messaging.MessagingTimeout('')}),
        ('old engine', {'seconds': 40, 'error': oslo_messaging.RemoteError(
            'UnsupportedVersion')})]
    per_second = error = None
    answer_takes = now = 0

    def pass_time(self, seconds):
        self.now += seconds

    def answer(self, *args, **kwargs):
        self.pass_time(self.answer_takes)
        if self.error:
            raise self.error
        return 'an-engine'

    def test_pace(self):
        if self.per_second:
            cfg.CONF.set_override('resources_started_per_second',
                                  self.per_second)
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {f'r{number}': {'type': 'OS::Heat::None'}
                          for number in range(45)}})
        stack.convergence, stack.current_traversal = True, 'a-traversal'
        self.patchobject(stack, 'store')
        started = self.patchobject(stack.worker_client, 'check_resource')
        clock = self.patchobject(start_pace, 'time')
        clock.monotonic, clock.sleep = lambda: self.now, self.pass_time
        self.patchobject(namespaces, 'client').return_value.call = self.answer
        scheduler.ENABLE_SLEEP = True
        stack._converge_create_or_update()
        self.assertEqual((45, self.seconds), (started.call_count, self.now))
