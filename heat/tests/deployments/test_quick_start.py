# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from heat.engine.deployments import quick_start
from heat.engine import scheduler
from heat.engine.waiting import start_pace
from heat.rpc import namespaces
from heat.tests.deployments import base
from heat.tests import utils


class QuickStartTest(base.EngineTest):
    def test_deployments_are_not_paced_and_other_resources_are(self):
        deployment = {'type': 'OS::Heat::SoftwareDeployment',
                      'properties': {'server': 'a-server'}}
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {
                **{f'd{number}': deployment for number in range(45)},
                **{f'n{number}': {'type': 'OS::Heat::None'}
                   for number in range(11)}}})
        stack.convergence, stack.current_traversal = True, 'a-traversal'
        self.patchobject(stack, 'store')
        one_by_one = self.patchobject(stack.worker_client, 'check_resource')
        clock = self.patchobject(start_pace, 'time')
        clock.monotonic.return_value = 0
        checked = mock.Mock()
        worker = quick_start.Endpoint(checked)
        self.patchobject(namespaces, 'client').return_value.cast = (
            lambda cnxt, method, **sent: getattr(worker, method)(cnxt, **sent))
        scheduler.ENABLE_SLEEP = True
        stack._converge_create_or_update()

        names = {each.id: name for name, each in stack.items()}
        self.assertCountEqual(
            [f'd{number}' for number in range(45)],
            [names[call.args[1]] for call in checked.call_args_list])
        self.assertCountEqual(
            [f'n{number}' for number in range(11)],
            [names[call.args[1]] for call in one_by_one.call_args_list])
        clock.sleep.assert_called_once_with(1)
