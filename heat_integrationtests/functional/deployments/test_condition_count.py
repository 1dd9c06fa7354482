# SPDX-License-Identifier: Apache-2.0

import json

from heat_integrationtests.functional.deployments import base


def waiting(count, timeout=300):
    return base.template(
        handle={'type': 'OS::Heat::WaitConditionHandle'},
        ready={'type': 'OS::Heat::WaitCondition', 'properties': {
            'handle': {'get_resource': 'handle'}, 'count': count,
            'timeout': timeout}})


class ConditionCountTest(base.DeploymentsTest):
    def change(self, count, *senders, **properties):
        self.update(self.stack, waiting(count, **properties))
        for sender in senders:
            self.until(lambda: self.resource(self.stack, 'ready').get(
                'resource_status') == 'UPDATE_IN_PROGRESS')
            self.expect(200, self.api.post(
                f'{self.stack}/resources/handle/signal', json={'id': sender}))
        self.settle(self.stack, 'UPDATE_COMPLETE')

    def test_the_count_goes_up_and_down_in_place(self):
        self.stack = self.create(waiting(0))
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.change(2, 'a', 'b')
        self.change(1, timeout=600)
        self.change(3, 'c')
        self.assertEqual(['a', 'b', 'c'], sorted(json.loads(
            self.attribute(self.stack, 'ready', 'data'))))
