# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


class UrlSignalTest(base.DeploymentsTest):
    def test_a_url_answers_one_run(self):
        host = self.new_server()
        source = self.new_config(
            inputs=[{'name': 'name'}, {'name': 'greeting', 'default': 'hi'}],
            outputs=[{'name': 'port'}])
        path = self.new_deployment(
            server_id=host.id, config_id=source, input_values={'name': 'one'},
            signal_transport='URL_SIGNAL')
        first = self.next_run(host)
        self.assertEqual(('CREATE', 'one', 'hi'), (
            first.action, first.inputs['name'], first.inputs['greeting']))
        self.expect(400, first.send('{"deploy_status_c'))
        self.expect(200, first.signal(port=80))
        self.expect(409, first.signal(code=1))
        found = self.deployment(path)
        self.assertEqual(('COMPLETE', 80),
                         (found['status'], found['output_values']['port']))

        self.expect(200, self.api.put(path, json={
            'signal_transport': 'URL_SIGNAL',
            'input_values': {'name': 'two'}}))
        second = self.next_run(host, first)
        self.assertEqual(('UPDATE', 'two'),
                         (second.action, second.inputs['name']))
        self.expect(404, first.signal(port=80))
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])
        self.expect(200, second.signal(code=1))
        found = self.deployment(path)
        self.assertEqual(('FAILED', None),
                         (found['status'], found['output_values'].get('port')))

        self.expect(204, self.api.delete(path))
        self.expect(404, second.signal(code=1))
        self.assertEqual([], host.runs())
        for run in (first, second):
            self.expect(404, self.api.get(f'/software_configs/{run.id}'))
        self.expect(200, self.api.get(f'/software_configs/{source}'))
