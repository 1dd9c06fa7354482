# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


class ReasonTest(base.DeploymentsTest):
    def test_missing_then_long(self):
        path = self.new_deployment()
        self.assertEqual('', self.deployment(path)['status_reason'])
        self.expect(200, self.api.put(path,
                                      json={'status_reason': 'x' * 70000}))
        self.assertEqual('x' * 65535, self.deployment(path)['status_reason'])

    def test_a_user_may_say_that_it_timed_out(self):
        change = {'status': 'FAILED',
                  'status_reason': 'Deployment timed out in our pipeline'}
        for status in ('IN_PROGRESS', 'COMPLETE'):
            path = self.new_deployment(status=status)
            self.expect(200, self.api.put(path, json=change))
            found = self.deployment(path)
            self.assertEqual(change, {name: found[name] for name in change})
