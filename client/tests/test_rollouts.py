# SPDX-License-Identifier: Apache-2.0

import collections
import json
import pathlib
import signal
import uuid

import fixtures
from osc_lib import exceptions
import requests

from heat_signals_client.commands import rollout
from heat_signals_client.commands import run
from tests import base

A, B, C, D, UNKNOWN = (str(uuid.UUID(int=number)) for number in range(5))
START = ('POST', '/software_rollouts')
CANCEL = ('POST', '/software_rollouts/r/cancel')


def server(server_id, name, path=None, tags=(), **fields):
    return {'id': server_id, 'name': name, 'stack_name': path and 'app',
            'resource_path': path, 'tags': tags, 'held': False,
            'reachability': 'ONLINE', **fields}


class RolloutCase(base.CommandTest):
    """Each look at the rollout moves it on by one item of `story`."""

    def setUp(self):
        super().setUp()
        self.servers = [
            server(A, 'web10', 'web/10', ['eu']),
            server(B, 'web9', 'web/9', ['eu'], held=True),
            server(C, 'db', 'webdb', reachability='SILENT'),
            server(D, 'db', tags=['eu'])]
        self.runs, self.story = {}, []
        self.heat.meddle = self.answer
        self.heat.pages.update({
            '/software_servers': lambda query: {'software_servers': [
                each for each in self.servers
                if query.get('name') in (None, each['name'])
                and query.get('tags') in (None, *each['tags'])
                and (each['stack_name'] or 'stack_id' not in query)]},
            '/stacks/app': lambda query: {'stack': {'id': 'app-id'}},
            '/software_runs': lambda query: {'software_runs': [
                each for each in reversed(self.runs.values())
                if query.get('state') in (None, each['state'])
                and (each['ended_at'] or '') >= query.get('ended_since', '')]},
        })

    def queue(self, server_ids):
        names = {each['id']: each['name'] for each in self.servers}
        self.runs = {server_id: {
            **dict.fromkeys(('code', 'reason', 'exit_code', 'progress',
                             'served_at', 'ended_at', 'output_values',
                             'erased_at')),
            'id': server_id, 'server_id': server_id, 'state': 'QUEUED',
            'server_name': names.get(server_id), 'config_id': 'c',
            'output_cut': []} for server_id in server_ids}

    def answer(self, method, path, usual):
        if path.startswith('/software_runs/'):
            return 200, {'software_run': self.runs[path.split('/')[2]]}
        for each in self.servers:
            if path == f'/software_servers/{each["id"]}':
                return 200, {'software_server': each}
        if not path.startswith('/software_rollouts'):
            return usual()
        if (method, path) == START:
            self.queue(self.heat.requests[-1][2]['servers'])
        elif (method, path) == CANCEL:
            for each in self.runs.values():
                each.update(ended('CANCELLED'))
        elif path.endswith('/r') and self.story:
            self.story.pop(0)()
        is_over = all(each['ended_at'] for each in self.runs.values())
        return 200, {'software_rollout': {
            'id': 'r', 'status': 'COMPLETE' if is_over else 'IN_PROGRESS',
            'status_reason': None, 'total': len(self.runs), 'keep': False,
            'counts': {'SERVED': 0, 'PUBLISHED': 0, **collections.Counter(
                each['state'] for each in self.runs.values())}}}

    def then(self, server_id, fields):
        self.story.append(lambda: self.runs[server_id].update(fields))

    def then_signal(self, number):
        self.addCleanup(signal.signal, number,
                        signal.signal(number, signal.default_int_handler))
        self.story.append(lambda: signal.raise_signal(number))

    def sent(self, request):
        return [each[2] for each in self.heat.requests if each[:2] == request]


def ended(state, at='2027-01-01T00:01:00Z', **outputs):
    return {'state': state, 'ended_at': at, 'output_values': outputs}


class RunTest(RolloutCase):
    command = run.Run

    def run_script(self, *arguments):
        return self.openstack('-f', 'json', '--script', '-', *arguments,
                              stdin=b'#!/bin/sh\n')

    def test_targets(self):
        for arguments, chosen in (
                ('--stack app', [B, A, C]), ('--stack app/web', [B, A]),
                ('web10 --tag eu', [A, B, D]),
                ('--stack app --tag eu --exclude web9', [A]),
                (f'--tag eu --exclude {D}', [B, A]),
                (f'{A} {UNKNOWN} --exclude {UNKNOWN}', [A]),
                (f'app/webdb {D} {C}', [C, D])):
            self.assertEqual(0, self.run_script('--dry-run',
                                                *arguments.split()))
            self.assertEqual(chosen,
                             [row['server_id'] for row in self.printed()])
        self.assertEqual({'GET'}, {sent[0] for sent in self.heat.requests})

    def test_plans(self):
        def plans(*options):
            self.run_script('--dry-run', UNKNOWN, B, C, A, D, *options)
            return [row['plan'] for row in self.printed()]
        self.assertEqual(
            ['fail: unknown', 'skip: held', 'skip: silent', 'run', 'run'],
            plans('--skip-silent'))
        self.assertEqual(['run', 'canary', 'run'], plans('--canary', '1')[2:])
        self.assertEqual(['run', 'canary', 'canary'],
                         plans('--canary', '21%')[2:])
        self.servers[3]['reachability'] = 'BUSY'
        self.assertEqual(['run', 'run, unless stuck'],
                         [plans()[-1], plans('--skip-silent')[-1]])

    def test_targets_that_are_refused(self):
        for arguments, words in (
                ('', 'Name a server'), ('db', f'(?s){C}.*{D}'),
                ('--tag us', '--tag us'), ('--stack app/we', 'app/we'),
                ('--tag eu --exclude wbe9', 'wbe9'),
                (f'--tag eu --exclude {UNKNOWN}', UNKNOWN),
                ('web9 --exclude web9', 'excluded')):
            self.assertRegex(str(self.assertRaises(
                exceptions.CommandError, self.run_script, *arguments.split())),
                words)
        self.assertEqual({'GET'}, {sent[0] for sent in self.heat.requests})

    def test_mistakes_are_found_before_anything_runs(self):
        for arguments in (['--config', 'missing'], ['--config', ''],
                          ['--config', 'c', '--group', 'puppet'],
                          ['--script', '/no/such/file'], ['--script', '-']):
            self.assertRaises(exceptions.CommandError, self.openstack,
                              *arguments, A, stdin=b'no interpreter')
        self.assertRaises(ValueError, self.run_script, '-c', 'stdou', A)
        self.assertEqual({'GET'}, {sent[0] for sent in self.heat.requests})

    def test_stock_heat(self):
        self.heat.meddle = lambda *request: (404, 'Not Found')
        self.assertRaisesRegex(exceptions.CommandError, 'heat-signals patches',
                               self.run_script, A)
        self.assertEqual(['GET'], [sent[0] for sent in self.heat.requests])

    def test_what_is_sent(self):
        self.run_script(A, '--no-wait', '--input-value', 'k=v=w', '--timeout',
                        '9', '--max-errors', '100%', '--action', 'update')
        sent, = self.sent(START)
        self.assertEqual(('v=w', 9, '100%', 'UPDATE'), (
            sent['input_values']['k'], sent['timeout'], sent['max_errors'],
            sent['action']))
        self.assertTrue(sent['input_values']['deploy_batch_id'])

    def test_secrets(self):
        file = pathlib.Path(self.useFixture(fixtures.TempDir()).path, 'a=b')
        file.write_text('#!/bin/sh\n')
        self.heat.configs['mine'] = {}
        for source in (['--script', str(file)], ['--config', 'mine']):
            self.openstack(A, '--no-wait', *source, '--secret-input', 'x=-',
                           '--secret-input', f'y={file}', stdin=b'tiger\n')
            sent = self.sent(START)[-1]
            self.assertEqual((['x', 'y'], 'tiger', '#!/bin/sh'), (
                sent['secret_inputs'], *map(sent['input_values'].get, 'xy')))
        config, = self.sent(('POST', '/software_configs'))
        self.assertEqual([{'name': name, 'secret': True} for name in 'xy'],
                         config['inputs'])

    def test_a_secret_with_stray_white_space_is_pointed_out(self):
        self.heat.configs['c'] = {}
        for content in (b'tiger\r\n', b'tiger \n', b'tiger\n\n', b'a\r\nb'):
            self.openstack(A, '--no-wait', '--config', 'c', '--secret-input',
                           'x=-', stdin=content)
        self.assertEqual(['tiger', 'tiger ', 'tiger\n', 'a\r\nb'], [
            sent['input_values']['x'] for sent in self.sent(START)])
        self.assertEqual(3, self.log.output.count('secret x has white space'))

    def test_secrets_that_are_refused(self):
        for options, words in (
                ('--script - --secret-input x=-', 'only one'),
                ('--config c --secret-input x=- --secret-input y=-', 'only'),
                ('--config c --secret-input x=- --input-value x=1', 'twice'),
                ('--config c --secret-input x=-', 'secret x: it is empty')):
            self.assertRaisesRegex(exceptions.CommandError, words,
                                   self.openstack, A, *options.split())
        self.assertEqual([], self.heat.requests)

    def test_a_given_config_stays(self):
        self.heat.configs['mine'] = {}
        self.then(A, ended('SUCCEEDED', answer='42'))
        self.assertEqual(0, self.openstack('-f', 'json', '--config', 'mine',
                                           A))
        self.assertEqual({'answer': '42'}, self.printed()[0]['outputs'])
        self.assertEqual(['mine'], list(self.heat.configs))

    def test_a_terminal_gets_a_bar_that_is_then_erased(self):
        self.stderr.isatty = lambda: True
        self.then(B, {'state': 'SERVED'})
        self.then(A, ended('FAILED'))
        self.then(B, ended('SUCCEEDED'))
        self.run_script(A, B)
        self.assertRegex(self.stderr.getvalue(),
                         r'(?s)\[#{12}\.{12}\] 1/2 done, 1 in progress, '
                         r'1 failed.*\r +\r\Z')

    def test_a_late_result_takes_the_place_of_a_timeout(self):
        self.then(A, {**ended('TIMED_OUT'), 'served_at': 'earlier'})
        self.then(A, ended('SUCCEEDED', deploy_stdout='late'))
        self.then(B, ended('SUCCEEDED'))
        self.assertEqual(0, self.run_script(A, B))
        self.assertEqual([('COMPLETE', 'late'), ('COMPLETE', '')], [
            (row['status'], row['stdout']) for row in self.printed()])
        self.assertEqual('', self.log.output)

    def test_notes_and_results_come_once_and_stay_text(self):
        self.servers[0]['name'] = '../\x1b[2J'
        folder = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        for _ in range(2):
            self.then(A, {'state': 'SERVED', 'progress': 'half\nway'})
        self.then(B, ended('LOST'))
        # This one is stored long after it ended.
        self.then(A, ended('SUCCEEDED', '2027-01-01T00:00:00Z',
                           deploy_stdout='\x1b!', deploy_status_code=0))
        self.assertEqual(1, self.run_script(A, B, '--output-dir', str(folder)))
        self.assertEqual([('COMPLETE', '\x1b!'), ('FAILED', '')], [
            (row['status'], row['stdout']) for row in self.printed()])
        self.assertEqual([r'../\x1b[2J: half\nway', 'web9: FAILED'],
                         self.stderr.getvalue().splitlines()[1:3])
        self.assertEqual('\x1b!',
                         (folder / f'_.___2J-{A}/stdout').read_text())
        self.assertEqual('FAILED', json.loads(
            (folder / f'web9-{B}/result.json').read_text())['status'])
        self.assertEqual({}, self.heat.configs)

    def test_a_lost_answer_is_asked_for_with_the_same_key(self):
        def lose_the_first(method, path, usual):
            if (method, path) == START and len(self.sent(START)) == 1:
                raise requests.ConnectionError('reset')
            return self.answer(method, path, usual)
        self.heat.meddle = lose_the_first
        self.assertEqual(0, self.run_script(A, '--no-wait', '--canary', '5%'))
        first, second = self.sent(START)
        self.assertEqual((first, '5%'), (second, first['canary']))
        self.assertTrue(first['request_key'])
        self.assertEqual('r', self.printed()[0]['id'])

    def test_ctrl_c_cancels(self):
        self.then(A, {'state': 'SERVED', 'served_at': 'earlier'})
        self.then_signal(signal.SIGINT)
        self.assertEqual(130, self.run_script(A, B))
        self.assertEqual('CANCELLED', self.printed()[0]['status'])
        self.assertIn('may still be running on 1 server', self.log.output)

    def test_an_outage_leaves_it_going(self):
        def go_down():
            self.heat.meddle = lambda *request: base.fault(503)
        self.then(A, ended('SUCCEEDED'))
        self.story.append(go_down)
        self.assertEqual(1, self.run_script(A, B))
        self.assertEqual([A], [row['server_id'] for row in self.printed()])
        self.assertIn('software rollout wait r', self.log.output)
        self.assertEqual([], self.sent(CANCEL))


class WaitTest(RolloutCase):
    command = rollout.RolloutWait

    def test_ctrl_c_only_stops_the_waiting(self):
        self.queue([A])
        self.then(A, {'state': 'SERVED'})
        self.then_signal(signal.SIGINT)
        self.assertEqual(130, self.openstack('r', '-f', 'json'))
        self.assertEqual(('IN_PROGRESS', []),
                         (self.printed()[0]['status'], self.sent(CANCEL)))

    def test_erased_output_does_not_pass_for_none(self):
        self.queue([A])
        self.runs[A].update(ended('SUCCEEDED'), exit_code=0, erased_at='T')
        self.assertEqual(0, self.openstack('r', '-f', 'json'))
        self.assertEqual(0, self.printed()[0]['exit_code'])
        self.assertIn('1 server(s) has been erased', self.log.output)


class SkippedTest(RolloutCase):
    def test_it_fails_only_if_no_server_ran(self):
        for self.command, arguments in (
                (run.Run, ['--script', '-', A, B]),
                (rollout.RolloutWait, ['r']), (rollout.RolloutRetry, ['r'])):
            for state, status in (('SUCCEEDED', 0), ('SKIPPED', 1)):
                self.queue([A, B])
                self.then(A, ended('SKIPPED'))
                self.then(B, ended(state))
                self.assertEqual(status, self.openstack(
                    *arguments, stdin=b'#!/bin/sh\n'))
        self.assertEqual(3, self.log.output.count('Every server was skipped'))


class RetryTest(RolloutCase):
    command = rollout.RolloutRetry

    def test_only_what_is_given_changes(self):
        self.queue([A])
        self.openstack('r', '--no-wait', '--no-skip-silent')
        sent, = self.sent(('POST', '/software_rollouts/r/retry'))
        del sent['request_key']
        self.assertEqual({'skip_silent': False}, sent)
