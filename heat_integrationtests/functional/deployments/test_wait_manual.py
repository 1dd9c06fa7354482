# SPDX-License-Identifier: Apache-2.0

"""Runs the templates in the manual, and the scripts in their user data."""

import json
import pathlib
import re
import subprocess
import textwrap

from heat_integrationtests.functional.deployments import waits

PAGE = (pathlib.Path(__file__).parents[3]
        / 'doc/source/deployments/wait-conditions.rst')

# Stands in for OS::Nova::Server, and shows the user data that it was given.
SERVER = {
    'heat_template_version': 'wallaby',
    'parameters': {name: {'type': 'string'} for name in (
        'image', 'flavor', 'user_data_format', 'user_data')},
    'outputs': {'script': {'value': {'get_param': 'user_data'}}}}


class ManualTest(waits.WaitsTest):
    def setUp(self):
        if not PAGE.exists():
            self.skipTest('The manual is not installed with the tests.')
        super().setUp()
        page = PAGE.read_text().replace('OS::Nova::Server', 'server.yaml')
        self.group, member, self.scaling = map(textwrap.dedent, re.findall(
            r'code-block:: yaml\n\n((?:   .*\n)+)', page))
        self.files = {'member.yaml': member, 'server.yaml': json.dumps(SERVER)}

    def boot(self, stack, name):
        self.reach(stack, name, 'CREATE_COMPLETE')
        subprocess.run(['sh', '-c', self.attribute(stack, name, 'script')],
                       check=True, capture_output=True, timeout=120)

    def test_wait_for_a_group(self):
        self.stack = self.create(self.group, files=self.files)
        self.reach(self.stack, 'ready', 'CREATE_IN_PROGRESS')
        for name in '01':
            self.boot(self.nested(self.stack, 'group'), name)
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual({'0': None, '1': None}, self.data())

    def test_scaling_by_policy(self):
        stack = self.create(self.scaling, files=self.files)
        self.settle(stack, 'CREATE_COMPLETE')
        self.expect(200, self.api.post(f'{stack}/resources/grow/signal'))
        group = self.nested(stack, 'group')
        added, = self.until(
            lambda: self.api.get(f'{group}/resources').json()['resources'])
        member = self.nested(group, added['resource_name'])
        self.reach(member, 'ready', 'CREATE_IN_PROGRESS')
        self.assertEqual('UPDATE_IN_PROGRESS',
                         self.show(group)['stack_status'])
        self.boot(member, 'server')
        self.settle(group, 'UPDATE_COMPLETE')
