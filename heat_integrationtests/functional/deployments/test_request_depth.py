# SPDX-License-Identifier: Apache-2.0

import json

from heat_integrationtests.functional.deployments import base


class RequestDepthTest(base.DeploymentsTest):
    def test_a_body_that_is_nested_too_deep(self):
        path, config_id = self.new_deployment(), self.new_config()
        run = {'config_id': config_id, 'input_values': {'a': 'DEEP'}}
        for depth in (101, 900):
            for method, url, body in (
                    ('POST', '/software_deployments',
                     {**run, 'server_id': 's'}),
                    ('PUT', path, {**run, 'signal_transport': 'URL_SIGNAL'}),
                    ('POST', '/software_configs',
                     {'name': 'deep', 'options': {'a': 'DEEP'}})):
                self.expect(400, self.api.request(
                    url, method, headers={'Content-Type': 'application/json'},
                    data=json.dumps(body).replace(
                        '"DEEP"', '[' * depth + ']' * depth)))
