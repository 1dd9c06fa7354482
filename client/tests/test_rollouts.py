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

A, B, C, D = (str(uuid.UUID(int=number)) for number in range(4))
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
                and query.get('tag') in (None, *each['tags'])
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
                             'ended_at', 'output_values')),
            'id': server_id, 'server_id': server_id, 'state': 'QUEUED',
            'server_name': names[server_id], 'config_id': 'c',
            'output_cut': []} for server_id in server_ids}

    def answer(self, method, path, usual):
        if path.startswith('/software_runs/'):
            return 200, {'software_run': self.runs[path.split('/')[2]]}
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
                (f'app/webdb {D} {C}', [C, D])):
            self.assertEqual(0, self.run_script('--dry-run',
                                                *arguments.split()))
            self.assertEqual(chosen,
                             [row['server_id'] for row in self.printed()])
        self.run_script('--dry-run', '--stack', 'app', '--skip-silent')
        self.assertEqual(['skip: held', 'run', 'skip: silent'],
                         [row['plan'] for row in self.printed()])
        self.assertEqual({'GET'}, {sent[0] for sent in self.heat.requests})

    def test_targets_that_are_refused(self):
        for arguments, words in (
                ('', 'Name a server'), ('db', f'(?s){C}.*{D}'),
                ('--tag us', '--tag us'), ('--stack app/we', 'app/we'),
                ('--tag eu --exclude wbe9', 'wbe9'),
                ('web9 --exclude web9', 'excluded')):
            self.assertRegex(str(self.assertRaises(
                exceptions.CommandError, self.run_script, *arguments.split())),
                words)
        self.assertEqual({'GET'}, {sent[0] for sent in self.heat.requests})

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
        self.then_signal(signal.SIGINT)
        self.assertEqual(130, self.run_script(A))
        self.assertEqual('CANCELLED', self.printed()[0]['status'])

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
