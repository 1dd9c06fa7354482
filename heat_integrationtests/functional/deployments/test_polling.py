# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base


class PollingTest(base.DeploymentsTest):
    scenarios = [(transport, {'transport': transport})
                 for transport in ('POLL_SERVER_CFN', 'POLL_SERVER_HEAT')]

    def test_a_server_reads_its_own_metadata_only(self):
        host = base.server(software_config_transport=self.transport)
        stack = self.create(base.template(a=host, b=host))
        first = self.guest(stack, 'a')
        self.guest(stack, 'b')
        self.assertEqual(first.config, first.metadata()['os-collect-config'])

        first.settings.update(path='b.Metadata', resource_name='b')
        self.expect(403, first.poll())
