# SPDX-License-Identifier: Apache-2.0

"""An update that arrives while a nested stack is busy with an older one."""

import time

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks


class OverlapsTest(stacks.StacksTest):
    def setUp(self):
        super().setUp()
        self.require_convergence()

    def grouped(self, version):
        return self.body(extra={'run': stacks.group(
            version, ['server'], signal_transport=self.transport)})

    def test_the_old_run_signals_as_a_newer_update_arrives(self):
        stack, host = self.created(self.grouped(1))
        for old, delay in ((2, 0), (4, 0.3), (6, 0.8)):
            self.update(stack, self.grouped(old))
            run = self.take(host, 'UPDATE', old)
            self.expect(202, self.api.put(
                stack, json={'template': self.grouped(old + 1)}))
            time.sleep(delay)
            run.signal()
            self.answer(host, 'UPDATE', old + 1)
            self.settle(stack, 'UPDATE_COMPLETE')

    def test_a_rollback_takes_over_from_a_waiting_group(self):
        stack, host = self.created(self.grouped(1))
        self.update(stack, self.grouped(2))
        self.take(host, 'UPDATE', 2)
        self.act(stack, 'cancel_update')
        self.answer(host, 'UPDATE', 1)
        self.settle(stack, 'ROLLBACK_COMPLETE')

    def hold_two_waiting_members(self, group):
        def body(**hold):
            return base.template(
                server=base.SERVER, config=stacks.config(),
                group=group(stacks.deployment(
                    signal_transport=self.transport, **hold)))
        stack = self.create(body())
        host = self.guest(stack)
        self.until(lambda: len(host.runs()) == 2)
        self.update(stack, body(no_new_deployments=True))
        self.settle(stack, 'UPDATE_COMPLETE')

    def test_a_hold_reaches_every_waiting_member_of_a_scaling_group(self):
        self.hold_two_waiting_members(lambda member: {
            'type': 'OS::Heat::AutoScalingGroup',
            'properties': {'min_size': 2, 'max_size': 2, 'resource': member}})

    def test_a_hold_reaches_every_waiting_member_of_a_batched_group(self):
        self.hold_two_waiting_members(lambda member: {
            'type': 'OS::Heat::ResourceGroup',
            'update_policy': {'rolling_update': {'max_batch_size': 1}},
            'properties': {'count': 2, 'resource_def': member}})
