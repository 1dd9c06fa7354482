# SPDX-License-Identifier: Apache-2.0

"""Deployments' signals that are badly timed or badly written."""

import contextlib
import time
from unittest import mock

from keystoneauth1 import exceptions

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from tests.stores import base


def _until_a_second_begins():
    # Swift dates an object in whole seconds.
    time.sleep(1 - time.time() % 1)


class TimingTest(base.PlayedServerTest):
    def retry_at_once(self, version):
        """Update, and return the new run the moment that it is published."""
        known = {run.id for run in self.host.runs()}
        self._request(lambda: self.api.put(
            self.stack, json={'template': self.body(version)}))
        for _poll in range(2000):
            for run in self.host.runs():
                if run.id not in known:
                    return run
            time.sleep(0.02)
        self.fail('No run was published')

    def created(self):
        self.send(self.begin(), {'deploy_stdout': 'ran 1'})
        self.settle(self.stack, 'CREATE_COMPLETE')

    def assertAnswers(self, run, version):
        self.send(run, {'deploy_stdout': f'ran {version}'})
        self.settle(self.stack, 'UPDATE_COMPLETE', timeout=40)
        self.assertEqual(f'ran {version}', self.stdout(self.stack))

    def test_a_signal_in_the_second_that_its_run_began_is_taken(self):
        self.created()
        for version in (2, 3, 4):
            _until_a_second_begins()
            self.assertAnswers(self.retry_at_once(version), version)

    def test_a_late_signal_in_the_second_that_the_retry_began_is_not(self):
        self.created()
        self.update(self.stack, self.body(2))
        late = self.take(self.host, 'UPDATE', 2)
        self.expect(200, self.api.put(self.deployment_of(self.stack), json={
            'status': 'FAILED', 'status_reason': 'Deployment cancelled.'}))
        self.settle(self.stack, 'UPDATE_FAILED')
        _until_a_second_begins()
        self.send(late, {'deploy_stdout': 'ran 2'})
        retry = self.retry_at_once(3)
        self.assertStillWaiting(self.stack)
        self.assertAnswers(retry, 3)

    def test_a_late_signal_after_the_retry_began_is_not(self):
        late = self.begin()
        self.expect(200, self.api.put(self.deployment_of(self.stack),
                                      json={'status': 'FAILED'}))
        self.settle(self.stack, 'CREATE_FAILED')
        retry = self.retry_at_once(2)
        _until_a_second_begins()
        with contextlib.suppress(exceptions.Unauthorized):
            self.send(late, {'deploy_stdout': 'ran 1'})
        self.assertStillWaiting(self.stack)
        self.assertAnswers(retry, 2)

    def test_a_late_signal_is_kept_if_no_run_has_followed(self):
        late = self.begin(heartbeat_timeout=1)
        self.settle(self.stack, 'CREATE_FAILED')
        self.send(late, {'deploy_stdout': 'ran 1'})
        self.update(self.stack, self.body())
        self.settle(self.stack, 'UPDATE_COMPLETE', timeout=40)
        self.assertNothingNew(self.host)
        self.assertEqual('ran 1', self.stdout(self.stack))


class TooLargeTest(base.StoresTest):
    scenarios = [base.ZAQAR]

    def test_a_run_that_zaqar_will_not_carry_fails(self):
        body = self.body()
        body['resources']['config']['properties']['config'] = '#' * 300000
        body['resources']['small'] = stacks.deployment(name='z')
        body['resources']['small']['properties']['config'] = self.new_config()
        stack = self.create(body)
        self.assertRegex(self.settle(stack, 'CREATE_FAILED'),
                         r'resources\.run: .*max_messages_post_size')


class FirstUseTest(base.StoresTest):
    scenarios = [base.SWIFT]

    def test_resources_that_first_use_swift_together(self):
        names = [f'server{number}' for number in range(4)]
        body = functional.template(**dict.fromkeys(
            names, functional.server(software_config_transport=self.poll)))
        self.enterContext(mock.patch.object(self, 'api', self.neighbour()))
        for stack in [self.create(body) for _ in range(3)]:
            self.settle(stack, 'CREATE_COMPLETE')
            for name in names:
                self.expect(200, self.guest(stack, name).poll())


class ProgressTest(base.PlayedServerTest):
    def noted(self, run, text):
        self.send(run, {'deploy_status': 'IN_PROGRESS',
                        'deploy_status_reason': text})
        path = self.deployment_of(self.stack)
        self.until(lambda: self.deployment(path)['progress'] == text)

    def test_a_result_just_after_a_note_is_taken_and_not_lost(self):
        run = self.begin(fail_if_lost=True)
        self.noted(run, 'one')
        _until_a_second_begins()
        for _note in range(12):
            self.send(run, {'deploy_status': 'IN_PROGRESS'})
        self.send(run, {'deploy_stdout': 'done'})
        for _poll in range(5):
            self.host.poll()
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual('done', self.stdout(self.stack))
        self.assertIn('Progress: one', self.events(self.stack, 'run'))

    def test_a_note_that_stays_there_does_not_keep_its_run_alive(self):
        self.noted(self.begin(fail_if_lost=True), 'one')
        self.until(lambda: self.host.poll() and self.show(
            self.stack)['stack_status'] == 'CREATE_FAILED', timeout=60)
        self.assertIn('Deployment lost',
                      self.settle(self.stack, 'CREATE_FAILED'))


class RefusedBodyTest(base.PlayedServerTest):
    scenarios = [
        (name, {'transport': transport, 'sent': sent, 'cause': cause})
        for name, transport, sent, cause in (
            ('swift_text', 'TEMP_URL_SIGNAL', b'{"a": "b"c"}', 'not JSON'),
            ('swift_huge', 'TEMP_URL_SIGNAL', {'a': 'b' * 2**21}, 'limit'),
            ('zaqar_list', 'ZAQAR_SIGNAL', ['done'], 'JSON object'))]

    def refused(self):
        run = self.begin()
        path = self.deployment_of(self.stack)
        self.send(run, self.sent)
        self.until(lambda: self.deployment(path)['diagnosis']['code']
                   == 'SIGNAL_REFUSED', timeout=30)
        found = self.deployment(path)
        self.assertEqual('IN_PROGRESS', found['status'])
        self.assertIn(self.cause, found['diagnosis']['message'])
        return run

    def test_the_run_still_waits(self):
        self.send(self.refused(), {'deploy_stdout': 'again'})
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual('again', self.stdout(self.stack))

    def test_the_stack_can_be_deleted(self):
        self.require_convergence()
        self.refused()
        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')


class SwiftBodyTest(base.PlayedServerTest):
    scenarios = [
        ('raw_newline', {'sent': '{"deploy_stdout": "ä\nb"}'.encode()}),
        ('utf16', {'sent': '{"deploy_stdout": "ä\\nb"}'.encode('utf-16')})]
    transport = 'TEMP_URL_SIGNAL'

    def test_it_is_read_as_on_other_transports(self):
        self.send(self.begin(), self.sent)
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual('ä\nb', self.stdout(self.stack))
        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')
