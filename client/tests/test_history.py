# SPDX-License-Identifier: Apache-2.0

from osc_lib import exceptions

from heat_signals_client.commands import history
from heat_signals_client.commands import rollout
from tests import base

PURGED = '0a5c1b9e-7d41-4f0c-9a53-2c6d8e1f7b30'
OUTPUT = '\x1b[2Jgröße\r\n\0\n\n'


def run(number, **fields):
    return {**dict.fromkeys((
        'deployment_id', 'config_id', 'server_id', 'stack_id', 'code',
        'reason', 'started_by', 'ended_by', 'created_at', 'published_at',
        'served_at', 'ended_at', 'resource_name', 'progress', 'progress_at',
        'erased_at', 'erased_by')),
        'id': str(number), 'server_name': 'web\x07', 'action': 'CREATE',
        'state': 'FAILED', 'exit_code': 3, **fields}


class HistoryTest(base.CommandTest):
    def setUp(self):
        super().setUp()
        self.runs, self.queries = [run(0)], []
        self.heat.pages['/software_runs'] = self.page

    def page(self, query):
        self.queries.append(query)
        start = int(query.get('marker', -1)) + 1
        self.assertLessEqual(int(query['limit']), 1000)
        return {'software_runs': self.runs[start:][:int(query['limit'])]}

    def refusal(self, *arguments):
        return str(self.assertRaises(exceptions.CommandError, self.openstack,
                                     *arguments))


class ListTest(HistoryTest):
    command = history.RunList

    def listed(self, *arguments):
        self.openstack('-f', 'json', *arguments)
        return [int(row['id']) for row in self.printed()]

    def test_every_page(self):
        for count in (0, 1000, 2001):
            self.runs = [run(number) for number in range(count)]
            self.assertEqual(list(range(count)), self.listed())

    def test_limit_and_marker(self):
        self.runs = [run(number) for number in range(2500)]
        self.assertEqual([8, 9], self.listed('--limit', '2', '--marker', '7'))
        self.assertEqual(1, len(self.queries))
        self.assertEqual(list(range(1500)), self.listed('--limit', '1500'))

    def test_filters(self):
        self.heat.pages['/stacks/web'] = lambda query: {'stack': {'id': '1'}}
        self.listed('--server', 'a&b=c', '--deployment', 'd', '--stack', 'web',
                    '--state', 'failed', '--since', '2027-01-31T18:00+01:00')
        self.assertEqual(
            [{'server_id': 'a&b=c', 'deployment_id': 'd', 'stack_id': '1',
              'state': 'FAILED', 'since': '2027-01-31T18:00+01:00',
              'limit': '1000'}], [query for query in self.queries
                                  if 'marker' not in query][-1:])

    def test_a_filter_that_is_empty_or_is_not_text(self):
        self.patch(history.argparse.ArgumentParser, 'error', self.fail)
        for value, cause in (('', 'empty'), ('\udcff', 'not valid text')):
            self.assertRaisesRegex(AssertionError, cause, self.openstack,
                                   '--server', value)

    def test_a_stack_that_has_gone(self):
        self.listed('--stack', PURGED)
        self.assertEqual(PURGED, self.queries[0]['stack_id'])
        self.assertIn('give its ID', self.refusal('--stack', 'web'))

    def test_a_servers_name_is_escaped(self):
        self.openstack('--long')
        self.assertRegex(self.text(), r'(?s)started_by.*web\\x07')


class ShowTest(HistoryTest):
    command = history.RunShow

    def setUp(self):
        super().setUp()
        self.shown = run(0, output_cut=['deploy_stderr'], output_values={
            'deploy_stdout': OUTPUT, 'deploy_stderr': 'the end',
            'deploy_status_code': 3, 'ports': [80], 'unset': None,
        }, transitions=[
            {'state': 'PUBLISHED', 'code': None, 'by': 'ann', 'at': 'T1'},
            {'state': 'FAILED', 'code': 'EXIT', 'by': 'server', 'at': 'T2'}])
        self.heat.pages['/software_runs/0'] = lambda query: {
            'software_run': self.shown}

    def test_a_table(self):
        self.openstack('0')
        self.assertRegex(self.text(), r'(?s)web\\x07.*\\x1b\[2Jgröße.*'
                                      r'T1 PUBLISHED by ann.*'
                                      r'T2 FAILED \(EXIT\) by server')
        self.assertNotIn('\x1b', self.text())

    def test_json(self):
        self.openstack('0', '-f', 'json')
        self.assertEqual(
            [OUTPUT, {'ports': [80], 'unset': None}, ['deploy_stderr'],
             self.shown['transitions']],
            [self.printed()[name] for name in (
                'stdout', 'outputs', 'output_cut', 'transitions')])

    def test_the_exact_output_in_any_locale(self):
        self.encoding = 'ascii'
        for name, content in (('stdout', OUTPUT.encode()), ('ports', b'[80]'),
                              ('unset', b'')):
            self.assertEqual(0, self.openstack('0', '--output', name))
            self.assertEqual(content, self.stdout.buffer.getvalue())
        self.assertEqual('', self.log.output)

    def test_a_terminal_that_lacks_a_letter(self):
        self.encoding = 'ascii'
        for output_format in ('table', 'value', 'shell'):
            self.openstack('0', '-f', output_format)
            self.assertIn(r'gr\xf6\xdfe', self.text())

    def test_output_that_was_cut(self):
        self.openstack('0', '--output', 'stderr')
        self.assertEqual('the end', self.text())
        self.assertIn('only the end', self.log.output)

    def test_output_that_is_not_there(self):
        self.assertIn('ports', self.refusal('0', '--output', 'port'))
        self.shown.update(state='SERVED', output_values=None)
        self.assertIn('SERVED', self.refusal('0', '--output', 'stdout'))

    def test_no_such_run(self):
        self.assertEqual('Not found. (HTTP 404)', self.refusal('9'))

    def test_output_that_was_erased(self):
        self.shown.update(output_values=None, erased_at='T3', erased_by='ann')
        self.assertIn('erased at T3 by ann',
                      self.refusal('0', '--output', 'stdout'))
        self.openstack('0', '-f', 'json')
        self.assertEqual(('T3', 'ann'), (self.printed()['erased_at'],
                                         self.printed()['erased_by']))


class RemovalTest(HistoryTest):
    def test_one_refusal_does_not_stop_the_rest(self):
        self.heat.meddle = lambda method, path, answer: (
            base.fault(409, 'Not ended.') if 'open' in path else (204, None))
        for self.command, path in (
                (history.RunErase, '/software_runs/done/output'),
                (rollout.RolloutDelete, '/software_rollouts/done')):
            self.assertEqual('open: Not ended. (HTTP 409)',
                             self.refusal('open', 'done'))
            self.assertEqual(('DELETE', path, None), self.heat.requests[-1])
