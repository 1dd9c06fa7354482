# SPDX-License-Identifier: Apache-2.0

from osc_lib import exceptions

from heat_signals_client.commands import signal
from tests import base


class SignalTest(base.CommandTest):
    command = signal.Signal

    def setUp(self):
        super().setUp()
        self.heat.deployments['d'] = {'id': 'd', 'server_id': 's'}

    def test_options_override_the_file(self):
        self.openstack(
            'd', '-f', 'json', '--data-file', '-', '--exit-code', '0',
            '--output-value', 'b=3',
            stdin='{"a": [1], "b": 2, "deploy_status_code": 1}'.encode(
                'utf-16'))
        self.assertEqual({'a': [1], 'b': '3', 'deploy_status_code': 0},
                         self.printed()['output_values'])

    def test_a_bad_file_is_not_sent_as_a_success(self):
        for content in (b'', b'{', b'[]', b'\xff'):
            self.assertRaises(exceptions.CommandError, self.openstack, 'd',
                              '--data-file', '-', stdin=content)
        self.assertEqual([], self.heat.requests)

    def test_a_file_in_another_encoding(self):
        self.assertRaisesRegex(
            exceptions.CommandError, 'Save it as UTF-8', self.openstack, 'd',
            '--data-file', '-', stdin='{"a": "größe"}'.encode('latin-1'))

    def test_an_error_is_escaped(self):
        self.heat.meddle = lambda method, path, answer: (
            base.fault(409, 'Ended\x1b[2J') if method == 'POST' else answer())
        error = self.assertRaises(exceptions.CommandError, self.openstack, 'd')
        self.assertEqual('Ended\\x1b[2J (HTTP 409)', str(error))
