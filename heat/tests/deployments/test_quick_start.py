# SPDX-License-Identifier: Apache-2.0

import itertools
from unittest import mock

from heat.engine.deployments import quick_start
from heat.engine import scheduler
from heat.engine.waiting import start_pace
from heat.rpc import namespaces
from heat.tests.deployments import base
from heat.tests import utils


class QuickStartTest(base.EngineTest):
    """45 deployments and 11 other resources are started on two workers."""

    def setUp(self):
        super().setUp()
        deployment = {'type': 'OS::Heat::SoftwareDeployment',
                      'properties': {'server': 'a-server'}}
        self.stack = stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {
                **{f'd{number}': deployment for number in range(45)},
                **{f'n{number}': {'type': 'OS::Heat::None'}
                   for number in range(11)}}})
        stack.convergence, stack.current_traversal = True, 'a-traversal'
        self.patchobject(stack, 'store')
        self.one_by_one = self.patchobject(stack.worker_client,
                                           'check_resource')
        self.clock = self.patchobject(start_pace, 'time')
        self.clock.monotonic.return_value = 0
        self.workers = {'one': mock.Mock(), 'other': mock.Mock()}
        self.turns = itertools.cycle(self.workers)
        self.patchobject(namespaces, 'client', side_effect=self.client)
        scheduler.ENABLE_SLEEP = True
        stack._converge_create_or_update()

    def client(self, namespace, topic, server=None, timeout=None):
        """Deliver as a broker does: in turn, unless a worker is named."""
        def send(cnxt, method, **sent):
            worker = server or next(self.turns)
            endpoint = (quick_start.Endpoint(self.workers[worker])
                        if method == 'start' else start_pace.Endpoint(worker))
            return getattr(endpoint, method)(cnxt, **sent)
        return mock.Mock(call=send, cast=send)

    def started_by(self, *checks):
        names = {each.id: name for name, each in self.stack.items()}
        return [names[call.args[1]] for check in checks
                for call in check.call_args_list]

    def test_deployments_are_not_paced_and_other_resources_are(self):
        self.assertCountEqual([f'd{number}' for number in range(45)],
                              self.started_by(*self.workers.values()))
        self.assertCountEqual([f'n{number}' for number in range(11)],
                              self.started_by(self.one_by_one))
        self.clock.sleep.assert_called_once_with(1)

    def test_workers_share_the_deployments(self):
        for check in self.workers.values():
            self.assertGreaterEqual(len(self.started_by(check)), 20)
