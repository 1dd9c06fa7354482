# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


class FieldsTest(base.DeploymentsTest):
    def test_a_bad_field_is_named(self):
        good = {'config_id': self.new_config(), 'server_id': 'a-server'}
        path = self.new_deployment(status='IN_PROGRESS', **good)
        for field, value in (('status', ['FAILED']), ('action', 'x' * 256)):
            for response in (
                    self.api.post('/software_deployments',
                                  json={**good, field: value}),
                    self.api.put(path, json={field: value})):
                self.assertIn(field, self.expect(400, response).text)
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])

    def test_a_caller_keeps_its_own_words(self):
        path = self.new_deployment(action='BACKUP', status='QUEUED')
        self.expect(200, self.api.put(path, json={'status': 'UPLOADING'}))
        found = self.deployment(path)
        self.assertEqual(('BACKUP', 'UPLOADING'),
                         (found['action'], found['status']))

    def test_a_missing_field_is_named(self):
        response = self.api.post('/software_deployments',
                                 json={'config_id': self.new_config()})
        self.assertIn('server_id', self.expect(400, response).text)
