# SPDX-License-Identifier: Apache-2.0

from oslo_config import cfg

from heat.engine.deployments import runs
from heat.tests.deployments import waiting


class UrlSignalTest(waiting.WaitingTest):
    def test_a_run_gets_a_url_to_put_to_and_no_user(self):
        cfg.CONF.set_override('api_url', 'http://heat.invalid/v1',
                              'capability_urls')
        resource = self.define(signal_transport='URL_SIGNAL')
        self.begin(resource)
        inputs = runs.Run.load(self.ctx, resource.resource_id).inputs
        self.assertEqual('PUT', inputs['deploy_signal_verb'])
        self.assertTrue(inputs['deploy_signal_id'].startswith(
            'http://heat.invalid/v1/deployment_signals/'
            f'{resource.resource_id}?token='), inputs)
        self.assertIsNone(resource._get_user_id())
