# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import waits


class NumbersTest(waits.WaitsTest):
    def assertNamed(self, name, kind, **properties):
        response = self.api.post('/stacks/preview', json={
            'stack_name': 'refused', 'template': base.template(
                it={'type': kind, 'properties': properties})})
        self.assertIn(name, self.expect(400, response).text)

    def test_a_share(self):
        for value in (True, 'nan'):
            self.assertNamed('min_success_percent', 'OS::Heat::WaitCondition',
                             handle='a', timeout=9, min_success_percent=value)
            self.assertNamed('MinSuccessPercent',
                             'AWS::CloudFormation::WaitCondition',
                             Handle='a', Timeout=9, MinSuccessPercent=value)

    def test_a_member(self):
        self.assertNamed("member's name or ID", 'OS::Heat::WaitCondition',
                         handle='a', timeout=9, members=[True])

    def test_a_time_limit(self):
        for name in ('timeout', 'delivery_timeout'):
            for kind in ('Software', 'Structured'):
                self.assertNamed(name, f'OS::Heat::{kind}Deployment',
                                 server='a', **{name: True})
                self.assertNamed(name, f'OS::Heat::{kind}DeploymentGroup',
                                 servers={'a': 'a'}, **{name: True})
