# SPDX-License-Identifier: Apache-2.0

"""Progress notes, heartbeat_timeout and fail_if_lost."""

import json
import time

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks


def note(run, text=None, **fields):
    return run.send(json.dumps({'deploy_status': 'IN_PROGRESS',
                                'deploy_status_reason': text, **fields}))


class SignsOfLife(stacks.StacksTest):
    def standalone(self, **fields):
        self.host = self.new_server(software_config_transport='POLL_URL')
        return self.new_deployment(server_id=self.host.id,
                                   signal_transport='URL_SIGNAL', **fields)

    def polled_until_lost(self, host, path):
        """Return how many polls it took. Heat may not count a slow one."""
        seconds = []
        while self.deployment(path)['run_state'] != 'LOST':
            seconds.append(host.poll().elapsed.total_seconds())
            self.assertLessEqual(sum(each < 4 for each in seconds), 3)
            self.assertLess(len(seconds), 20)
        return len(seconds)


class NotesTest(SignsOfLife):
    scenarios = [(name, {'transport': name})
                 for name in ('URL_SIGNAL', 'CFN_SIGNAL')]

    def test_notes_are_shown_and_do_not_end_the_run(self):
        stack = self.create(self.body())
        run = self.take(self.guest(stack), 'CREATE', 1)
        path = self.deployment_of(stack)

        def events():
            return [text for text in self.events(stack, 'run')
                    if 'Progress' in text]
        self.expect(200, note(run, 'step\x1b 1'))
        self.until(events)
        self.expect(200, note(run, 'step 2', deploy_stdout='so far'))
        self.expect(200, run.send('{"Deploy_Status": "in_progress"}'))

        found, record = self.deployment(path), self.run_of(path)
        self.assertEqual(('IN_PROGRESS', 'step 2', None), (
            found['status'], found['progress'], found['output_values']))
        self.assertIn('"step 2"', found['diagnosis']['message'])
        self.assertEqual(('step 2', {'deploy_stdout': 'so far'}),
                         (record['progress'], record['output_values']))

        run.signal(1, deploy_stderr='x\n' * 9999 + '\x1b[2J100% full\n')
        reason = self.settle(stack, 'CREATE_FAILED')
        self.assertIn(r'x\n\x1b[2J100% full"', reason)
        self.assertLess(len(reason), 1000)
        self.assertEqual([r'Progress: step\x1b 1'], events())
        self.assertEqual('step 2', self.run_of(path)['progress'])


class LimitsTest(SignsOfLife):
    def test_notes_put_off_the_heartbeat_timeout(self):
        path = self.standalone(heartbeat_timeout=6)
        run = self.next_run(self.host)
        for _beat in range(8):
            self.expect(200, note(run, 'alive'))
            time.sleep(1)
        self.until(lambda: self.deployment(path)['status'] == 'FAILED')
        record = self.run_of(path)
        self.assertEqual(('TIMED_OUT', 'HEARTBEAT_TIMEOUT'),
                         (record['state'], record['code']))
        self.assertIn('"alive"', record['reason'])
        self.assertIn('TIMED_OUT', self.expect(409, note(run)).text)

        self.expect(200, self.api.put(path, json={
            'signal_transport': 'URL_SIGNAL', 'heartbeat_timeout': 1}))
        self.outlast(2)  # the clock starts when the server fetches the run
        again = self.deployment(path)
        self.assertEqual(('PUBLISHED', None),
                         (again['run_state'], again['progress']))

    def test_a_run_is_lost_only_if_asked(self):
        path = self.standalone()
        run = self.next_run(self.host)
        for _poll in range(5):
            self.host.poll()
        self.expect(200, self.api.put(path, json={'fail_if_lost': True}))
        self.host.poll()
        self.assertEqual('SERVED', self.deployment(path)['run_state'])
        self.polled_until_lost(self.host, path)
        self.assertEqual([], self.host.runs())
        self.expect(200, run.signal())
        self.assertEqual('LATE_SIGNAL', self.run_of(path)['code'])

    def test_a_group_takes_both_and_changing_them_runs_nothing(self):
        def body(version, **limits):
            return base.template(
                server=base.SERVER, config=stacks.config(),
                run=stacks.group(version, ['server'], **limits))
        limits = {'fail_if_lost': True, 'heartbeat_timeout': 600}
        stack, host = self.created(body(1))
        self.update(stack, body(1, **limits))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)

        self.update(stack, body(2, **limits))
        self.take(host, 'UPDATE', 2)
        self.assertGreater(self.polled_until_lost(host, self.deployment_of(
            self.nested(stack, 'run'), 'server')), 1)
        self.assertIn('Deployment lost', self.settle(stack, 'UPDATE_FAILED'))

    def test_bad_values_are_refused(self):
        path = self.new_deployment(signal_transport='URL_SIGNAL')
        for name, value in (('fail_if_lost', 'yes'), ('heartbeat_timeout', 0)):
            self.assertIn(name, self.expect(400, self.api.put(
                path, json={name: value})).text)
