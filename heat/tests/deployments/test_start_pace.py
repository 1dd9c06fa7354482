# SPDX-License-Identifier: Apache-2.0

from oslo_config import cfg

from heat.engine import scheduler
from heat.engine import stack as parser
from heat.tests.deployments import base
from heat.tests import utils


class StartPaceTest(base.EngineTest):
    scenarios = [('default', {'per_second': None, 'pauses': 4}),
                 ('old pace', {'per_second': 1, 'pauses': 45})]

    def test_pauses(self):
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
        clock = self.patchobject(parser, 'time')
        scheduler.ENABLE_SLEEP = True
        stack._converge_create_or_update()
        self.assertEqual((45, self.pauses),
                         (started.call_count, clock.sleep.call_count))
