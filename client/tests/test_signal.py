# SPDX-License-Identifier: Apache-2.0

import json

from osc_lib import exceptions

from heat_signals_client.commands import signal
from tests import base


class SignalTest(base.CommandTest):
    command = signal.Signal

    def setUp(self):
        super().setUp()
        self.heat.deployments['d'] = {'id': 'd', 'server_id': 's',
                                      'config_id': 'c'}
        self.heat.configs['c'] = {'outputs': [{'name': 'a'}, {'name': 'b'}]}

    def test_options_override_the_file(self):
        self.openstack(
            'd', '-f', 'json', '--data-file', '-', '--exit-code', '0',
            '--output-value', 'b=3',
            stdin='{"a": [1], "b": 2, "deploy_status_code": 1}'.encode(
                'utf-16'))
        self.assertEqual({'a': [1], 'b': '3', 'deploy_status_code': 0},
                         self.printed()['output_values'])

    def test_an_undeclared_key_is_refused_by_name(self):
        for key in ('exit_code', 'A', 'Deploy_Stdout'):
            for option in (['--data-file', '-'], [f'--output-value={key}=1']):
                self.assertRaisesRegex(
                    exceptions.CommandError, f"no output '{key}'",
                    self.openstack, 'd', *option,
                    stdin=json.dumps({'a': 1, key: 1}).encode())
        self.assertEqual({'GET'}, {sent[0] for sent in self.heat.requests})

    def test_the_standard_keys_need_no_declaration(self):
        details = dict.fromkeys((
            'deploy_stdout', 'deploy_stderr', 'Deploy_Status_Code', 'status',
            'deploy_status', 'deploy_status_reason'), '')
        self.openstack('d', '-f', 'json', '--data-file', '-',
                       stdin=json.dumps(details).encode())
        self.assertEqual(details, self.printed()['output_values'])

    def test_an_empty_file_name_is_not_sent_as_a_success(self):
        self.patch(signal.argparse.ArgumentParser, 'error', self.fail)
        self.assertRaisesRegex(AssertionError, 'empty', self.openstack, 'd',
                               '--data-file', '')

    def test_a_bad_file_is_not_sent_as_a_success(self):
        for content in (b'', b'{', b'[]', b'\xff',
                        b'{"deploy_status_code": 1, "deploy_status_code": 0}'):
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
