# SPDX-License-Identifier: Apache-2.0

import re
import subprocess
import textwrap

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import test_wait_manual
from heat_integrationtests.functional.deployments import waits

PASTED = '{"status": "FAILURE", "reason": "package "xyz" not found"}'


class RoutesTest(waits.WaitsTest):
    scenarios = [
        ('url', {'handle': waits.handle('URL_SIGNAL')}),
        ('token', {'handle': waits.handle('TOKEN_SIGNAL')}),
        ('cfn', {'handle': waits.handle('CFN_SIGNAL')}),
        ('aws', {'handle': {
            'type': 'AWS::CloudFormation::WaitConditionHandle'}})]

    def body(self, **resources):
        return base.template(handle=self.handle, reference={
            'type': 'OS::Heat::Value', 'properties': {'value': waits.HANDLE}},
            **resources)

    def post(self, body):
        found = self.resource(self.stack, 'handle')['attributes']
        if 'properties' not in self.handle:
            return self.send(body, 'PUT', self.attribute(
                self.stack, 'reference', 'value'))
        if found['token']:
            return self.send(body, url=found['endpoint'],
                             **{'X-Auth-Token': found['token']})
        url = re.search(r'http[^"]+', found['signal'])[0]
        return self.send(body, 'PUT', url)

    def test_an_event_and_the_timeout_give_the_cause(self):
        self.stack = self.create(self.body())
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.expect(400, self.post({'state': 'FAILURE'}))
        self.expect(400, self.post(PASTED))
        event, = [reason for reason in self.events(self.stack, 'handle')
                  if 'refused' in reason]
        self.assertIn('the key "state" is not one of', event)

        self.update(self.stack, self.body(ready=waits.condition(timeout=1)))
        self.assertIn('0 of 1 received. 2 signals were refused, the last: '
                      'the body is not JSON',
                      self.settle(self.stack, 'UPDATE_FAILED'))


class ManualTest(waits.WaitsTest):
    def test_a_script_that_builds_its_body_safely(self):
        if not test_wait_manual.PAGE.exists():
            self.skipTest('The manual is not installed with the tests.')
        example = textwrap.dedent(re.search(
            r'code-block:: sh\n\n((?:   .*\n)+)',
            test_wait_manual.PAGE.read_text())[1])
        self.start(base.template(handle=waits.handle(),
                                 ready=waits.condition()))
        script = example.replace(
            '$notify', self.attribute(self.stack, 'handle', 'curl_cli'))

        def run(text):
            return subprocess.run(['sh', '-c', text], capture_output=True,
                                  text=True, timeout=120)
        self.assertIn('did not take the signal',
                      run(script.replace('FAILURE', 'BROKEN')).stderr)
        self.assertNotIn('did not take the signal', run(script).stderr)
        self.assertIn('package "xyz" not found',
                      self.settle(self.stack, 'CREATE_FAILED'))
