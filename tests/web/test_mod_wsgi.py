# SPDX-License-Identifier: Apache-2.0

"""mod_wsgi keeps the Authorization header from Heat, unless told not to."""

from heat_integrationtests.functional.deployments import guest
from tests.faults import base

# The stock agent sends the result, and curl a note before it.
SCRIPT = """#!/bin/sh
curl -fs --noproxy '*' -X PUT -d '{"deploy_status": "IN_PROGRESS",
    "deploy_status_reason": "by curl"}' "$deploy_signal_id"
"""


class ModWsgiTest(base.FaultTest):
    scenarios = [('default', {'mount': 'wsgi-default', 'is_logged': True}),
                 ('passing', {'mount': 'wsgi-passing', 'is_logged': False})]

    def test_the_stock_agents_and_curl(self):
        self.configure('heat', {'capability_urls': {
            'api_url': f'{self.cloud.settings.url("heat-api")}/{self.mount}'}})
        host = self.new_server(software_config_transport='POLL_URL')
        path = self.new_deployment(
            server_id=host.id, config_id=self.new_config(config=SCRIPT),
            signal_transport='URL_SIGNAL')
        run = self.next_run(host)
        self.agent(host)
        self.assertEqual('COMPLETE', self.finished(path)['status'])
        self.assertEqual('by curl', self.run_of(path)['progress'])

        log = (self.cloud.folder / 'logs/apache-default.log').read_text()
        for url in (host.settings['metadata_url'], run.url):
            self.assertIn(f'/{self.mount}/', url)
            self.assertEqual(self.is_logged, guest.token_of(url) in log)
