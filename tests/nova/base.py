# SPDX-License-Identifier: Apache-2.0

"""Helpers for tests on a sandbox that runs Nova."""

import os
import subprocess
import sys

from heat_integrationtests.functional.deployments import base
from heat_sandbox import agent
from heat_sandbox import cloud
from heat_sandbox.nova import user_data
from heat_sandbox import processes

# Runs the installed cfn-signal. Logging is set up first, or it would write
# to /var/log. It imports boto without using it, and boto 2 does not import
# on Python 3.12.
_CFN_SIGNAL = '''
import logging, runpy, shutil, sys, unittest.mock
logging.basicConfig()
sys.modules['boto'] = unittest.mock.Mock()
runpy.run_path(shutil.which('cfn-signal'), run_name='__main__')
'''


class NovaTest(base.DeploymentsTest):
    def setUp(self):
        super().setUp()
        self.cloud = cloud.Cloud(os.environ['HEAT_SANDBOX'])

    def server(self, **properties):
        """Define an OS::Nova::Server that takes deployments."""
        defaults = {'image': self.conf.minimal_image_ref,
                    'flavor': self.conf.minimal_instance_type,
                    'user_data_format': 'SOFTWARE_CONFIG'}
        if self.cloud.settings.options.nova_microversion != '2.36':
            defaults['networks'] = [{'allocate_network': 'none'}]
        return {'type': 'OS::Nova::Server',
                'properties': {**defaults, **properties}}

    def launch_configuration(self, **properties):
        """Define the members of an OS::Heat::InstanceGroup."""
        return {'type': 'AWS::AutoScaling::LaunchConfiguration',
                'properties': {'ImageId': self.conf.minimal_image_ref,
                               'InstanceType': self.conf.minimal_instance_type,
                               **properties}}

    def user_data(self, server_id):
        """Map part names to text. The template's own is ``cfn-userdata``."""
        return user_data.parts(self.cloud.session('admin'), server_id)

    def start_agent(self, server_id):
        """Run the stock agent as the server's user data configures it.

        Clean-ups run in reverse, so it stops before a stack made earlier is
        deleted. Delete a stack that has DELETE actions within the test.
        """
        server = agent.Agent.of_user_data(self.cloud, server_id)
        server.is_stock = True
        self.addCleanup(server.stop)
        server.start()
        return server

    def cfn_signal(self, url, unique_id, *arguments):
        """Run the real cfn-signal, which succeeds on any HTTP status.

        Without an id it would ask the cloud metadata address for one.
        """
        subprocess.run(
            [sys.executable, '-c', _CFN_SIGNAL, f'--id={unique_id}',
             *arguments, url],
            env=processes.environment(), check=True, timeout=60)
