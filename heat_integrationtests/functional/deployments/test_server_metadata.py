# SPDX-License-Identifier: Apache-2.0

from concurrent import futures

from heat_integrationtests.functional.deployments import base


class ServerMetadataTest(base.DeploymentsTest):
    def test_deployments_made_at_once_while_a_handle_is_signalled(self):
        stack = self.create(base.template(
            handle={'type': 'OS::Heat::WaitConditionHandle'},
            wait={'type': 'OS::Heat::WaitCondition', 'properties': {
                'handle': {'get_resource': 'handle'}, 'timeout': 300}},
            server={**base.SERVER,
                    'metadata': {'seen': {'get_attr': ['wait', 'data']}}}))
        self.until(lambda: self.resource(
            stack, 'wait').get('resource_status') == 'CREATE_IN_PROGRESS')
        signal = f'{stack}/resources/handle/signal'
        self.expect(200, self.api.post(signal, json={'id': 'first'}))
        host, config_id = self.guest(stack), self.new_config()

        def work(number):
            if number % 2:
                self.new_deployment(server_id=host.id, config_id=config_id)
            else:
                self.expect(200, self.api.post(signal, json={'id': number}))
        with futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(24)))

        self.expect(200, self.api.post(signal, json={'id': 'last'}))
        self.until(lambda: 'last' in host.metadata()['seen'])
        self.assertEqual(12, len(host.runs()))
