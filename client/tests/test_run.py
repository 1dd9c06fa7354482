# SPDX-License-Identifier: Apache-2.0

import signal

from osc_lib import exceptions
import requests

from heat_signals_client import api
from heat_signals_client.commands import run
from tests import base

GOOD = {'deploy_status_code': 0, 'deploy_stdout': 'fine\n'}
BAD = {'deploy_status_code': 3, 'deploy_stderr': 'broken\n'}
START = ('POST', '/software_deployments')


class RunTest(base.CommandTest):
    """Against release signals.1, where the client makes each deployment."""

    command = run.Run

    def run_script(self, *arguments):
        return self.openstack('-f', 'json', '--script', '-', *arguments,
                              stdin=b'#!/bin/sh\r\ntrue\r\n')

    def statuses(self):
        return [row['status'] for row in self.printed()]

    def on_start(self, number, action):
        """Put action(answer) in the place of the nth request to start."""
        def meddle(method, path, answer):
            starts = [sent for sent in self.heat.requests if sent[:2] == START]
            if (method, path) == START and len(starts) == number:
                return action(answer)
            return answer()
        self.heat.meddle = meddle

    def assertNothingLeft(self):
        self.assertEqual(({}, {}), (self.heat.configs, self.heat.deployments))

    def test_results(self):
        self.heat.results = {'a': GOOD, 'b': BAD}
        self.assertEqual(1, self.run_script('a', 'b'))
        self.assertEqual(
            [['a', 'COMPLETE', 0, 'fine\n', '', ''],
             ['b', 'FAILED', 3, '', 'broken\n', 'Signalled']],
            [list(row.values()) for row in self.printed()])
        self.assertNothingLeft()
        self.assertEqual('', self.stderr.getvalue())

    def test_what_is_sent(self):
        self.heat.results = {'a': GOOD}
        self.assertEqual(0, self.run_script(
            'a', '--input-value', 'k=v=w', '--timeout', '9',
            '--delivery-timeout', '4', '--action', 'update'))
        self.assertEqual('#!/bin/sh\ntrue\n',
                         self.heat.requests[2][2]['config'])
        sent, = self.heat.started
        self.assertEqual(('v=w', 9, 4, 'UPDATE'), (
            sent['input_values']['k'], sent['timeout'],
            sent['delivery_timeout'], sent['action']))

    def test_a_server_named_twice_runs_once(self):
        self.heat.results = {'a': GOOD, 'b': GOOD}
        self.run_script('a', 'b', 'a')
        self.assertEqual(['a', 'b'],
                         [sent['server_id'] for sent in self.heat.started])

    def test_max_parallel(self):
        self.heat.results = dict.fromkeys('abcde', GOOD)
        self.assertEqual(0, self.run_script('--max-parallel', '2', *'abcde'))
        self.assertEqual((2, 5),
                         (self.heat.most_at_once, len(self.heat.started)))

    def test_max_errors(self):
        self.heat.results = {'a': BAD, 'b': GOOD, 'c': BAD, 'd': GOOD}
        self.assertEqual(1, self.run_script(
            '--max-parallel', '1', '--max-errors', '1', *'abcd'))
        self.assertEqual(['FAILED', 'COMPLETE', 'FAILED', 'CANCELLED'],
                         self.statuses())
        self.assertEqual(3, len(self.heat.started))

    def test_a_held_server_is_no_error(self):
        self.heat.results = {'b': GOOD}
        self.on_start(1, lambda answer: base.fault(409, kind='ServerHeld'))
        self.assertEqual(0, self.run_script('--max-errors', '0', 'a', 'b'))
        self.assertEqual(['SKIPPED', 'COMPLETE'], self.statuses())

    def test_a_refusal_fails_that_server_alone(self):
        self.heat.results = {'b': GOOD}
        self.on_start(1, lambda answer: base.fault(400, 'Over the quota.'))
        self.assertEqual(1, self.run_script('a', 'b'))
        self.assertEqual(['FAILED', 'COMPLETE'], self.statuses())
        self.assertIn('Over the quota.', self.printed()[0]['reason'])
        self.assertNothingLeft()

    def test_a_lost_answer_neither_repeats_nor_loses_the_run(self):
        def lose(answer):
            answer()
            raise requests.ConnectionError('reset')
        self.heat.results = {'a': GOOD}
        self.on_start(1, lose)
        self.assertEqual(0, self.run_script('a'))
        self.assertEqual(1, len(self.heat.started))
        self.assertNothingLeft()

    def test_a_deployment_that_someone_deletes(self):
        def delete(answer):
            response = answer()
            self.heat.deployments.clear()
            return response
        self.on_start(1, delete)
        self.assertEqual(1, self.run_script('a'))
        self.assertIn('deleted', self.printed()[0]['reason'])

    def test_a_brief_outage(self):
        down = iter([False] * 4 + [True] * 3)
        self.heat.results = {'a': GOOD}
        self.heat.meddle = lambda method, path, answer: (
            base.fault(503) if next(down, False) else answer())
        self.assertEqual(0, self.run_script('a'))
        self.assertNothingLeft()

    def test_a_lasting_outage_names_what_is_left(self):
        self.heat.results = {'a': GOOD}
        self.heat.meddle = lambda method, path, answer: (
            base.fault(503) if len(self.heat.started) == 2 else answer())
        self.assertEqual(1, self.run_script('--max-parallel', '1', *'abc'))
        self.assertEqual(['COMPLETE', 'IN_PROGRESS', 'CANCELLED'],
                         self.statuses())
        for kind, (left,) in (('deployment', self.heat.deployments),
                              ('config', self.heat.configs)):
            self.assertIn(f'software {kind} delete {left}\n', self.log.output)

    def test_one_refused_delete_does_not_stop_the_rest(self):
        self.heat.results = {'a': GOOD, 'b': GOOD}
        self.heat.meddle = lambda *request: (
            base.fault(403) if request[:2] == (
                'DELETE', '/software_deployments/2') else request[2]())
        self.assertEqual(1, self.run_script('a', 'b'))
        self.assertEqual((['2'], {}),
                         (list(self.heat.deployments), self.heat.configs))

    def interrupt_second_start(self):
        def interrupt(answer):
            self.heat.finish(self.heat.started[0], GOOD)
            signal.raise_signal(signal.SIGINT)
            return answer()
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(
            signal.SIGINT, signal.default_int_handler))
        self.on_start(2, interrupt)

    def test_ctrl_c_in_mid_request(self):
        self.interrupt_second_start()
        self.assertEqual(130, self.run_script(*'abc'))
        self.assertEqual(['COMPLETE', 'CANCELLED', 'CANCELLED'],
                         self.statuses())
        self.assertNothingLeft()

    def test_kept_runs_are_still_cancelled(self):
        self.interrupt_second_start()
        self.run_script('--keep', 'a', 'b')
        self.assertEqual(['COMPLETE', 'FAILED'], [
            self.heat.deployments[row['id']]['status']
            for row in self.printed()])
        self.assertEqual({}, self.heat.configs)

    def answer_start_with(self, **fields):
        def answer_with_fields(answer):
            status, body = answer()
            body['software_deployment'].update(fields)
            return status, body
        self.heat.requests.clear()
        self.on_start(1, answer_with_fields)

    def test_a_cancelled_run_is_known_by_its_state(self):
        for state, reason, status in (
                ('CANCELLED', 'Abgebrochen.', 'CANCELLED'),
                ('FAILED', 'Deployment cancelled : an output', 'FAILED')):
            self.answer_start_with(status='FAILED', run_state=state,
                                   status_reason=reason)
            self.run_script('a')
            self.assertEqual([status], self.statuses())

    def test_a_server_with_no_route_is_known_by_its_code(self):
        self.answer_start_with(diagnosis={'code': 'NO_ROUTE',
                                          'message': 'Kein Weg.'})
        self.assertEqual(1, self.run_script('a'))
        row, = self.printed()
        self.assertEqual(('FAILED', 'Kein Weg.'),
                         (row['status'], row['reason']))
        self.assertNothingLeft()

    def test_a_given_config_stays(self):
        self.heat.configs['mine'] = {}
        self.heat.results = {'a': {**GOOD, 'answer': '42'}}
        self.assertEqual(0, self.openstack('-f', 'json', '--config', 'mine',
                                           'a'))
        self.assertEqual({'answer': '42'}, self.printed()[0]['outputs'])
        self.assertEqual(['mine'], list(self.heat.configs))

    def test_mistakes_are_found_before_anything_runs(self):
        for arguments in (['--config', 'missing'], ['--config', ''],
                          ['--config', 'c', '--group', 'puppet'],
                          ['--script', '/no/such/file'], ['--script', '-']):
            self.assertRaises(exceptions.CommandError, self.openstack,
                              *arguments, 'a', stdin=b'no interpreter')
        self.assertRaises(ValueError, self.run_script, '-c', 'stdou', 'a')
        self.assertEqual({'GET'}, {sent[0] for sent in self.heat.requests})

    def test_what_needs_a_rollout_is_refused_by_name(self):
        for option in (['--canary', '1'], ['--tag', 'web'], ['--no-wait'],
                       ['--dry-run'], ['--max-errors', '5%']):
            error = self.assertRaises(exceptions.CommandError,
                                      self.run_script, *option, 'a')
            self.assertRegex(str(error), f'{option[0]}|a percentage')
        self.assertEqual({'GET'}, {sent[0] for sent in self.heat.requests})

    def test_stock_heat(self):
        self.heat.pages['/software_deployments'] = lambda query: {
            'software_deployments': []}
        error = self.assertRaises(api.Refused, self.run_script, 'a')
        self.assertIn('heat-signals patches', str(error))
        self.assertEqual(['GET'], [sent[0] for sent in self.heat.requests])

    def test_a_terminal_gets_a_bar_that_is_then_erased(self):
        self.stderr.isatty = lambda: True
        self.heat.results = {'a': BAD, 'b': GOOD}
        self.run_script('--max-parallel', '1', 'a', 'b')
        self.assertRegex(self.stderr.getvalue(),
                         r'\[#{12}\.{12}\] 1/2 done, 1 in progress, 1 failed'
                         r'\r\r +\r\Z')
