# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


def waiting(name):
    return base.template(**{
        'handle': {'type': 'OS::Heat::WaitConditionHandle'},
        name: {'type': 'OS::Heat::WaitCondition', 'properties': {
            'handle': {'get_resource': 'handle'}, 'timeout': 60}}})


class ConditionRenamedTest(base.DeploymentsTest):
    def test_signals_outlive_a_condition(self):
        stack = self.create(waiting('old'))
        self.until(lambda: self.resource(stack, 'old').get('resource_status')
                   == 'CREATE_IN_PROGRESS')
        self.expect(200, self.api.post(f'{stack}/resources/handle/signal',
                                       json={'id': 'a', 'data': 'kept'}))
        self.settle(stack, 'CREATE_COMPLETE')

        self.update(stack, waiting('new'))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('{"a": "kept"}', self.attribute(stack, 'new', 'data'))
