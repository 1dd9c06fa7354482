# SPDX-License-Identifier: Apache-2.0

"""Each feature of signals.1, carried between that release and today's.

A story is a generator that yields twice. Each time it has left work
unfinished, and the release changes before it goes on. One that is `prepared`
finishes its work before the first change.
"""

from concurrent import futures
import json
import time

import requests

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits
from heat_sandbox import settings
from tests.outages import releases
from tools import releases as builds


class StoredFormatTest(releases.ReleasesTest):
    def test_upgrade_from_signals_1(self):
        self.begin_with(builds.signals_1())
        stories = [*self.stories(), self.held_server(), self.limits(),
                   self.consumer_of_all_attributes()]
        self.advance(stories)

        before = self.everything()
        engine = self.cloud.start(releases.ENGINE, builds.today())
        logged = engine.log.stat().st_size
        self.assertRaises(settings.SandboxError, engine.wait_until_ready)
        self.assertIn(b'heat-manage db_sync', engine.log.read_bytes()[logged:])

        self.move_engines(builds.today())
        self.assertEqual(before, self.everything())
        self.advance(stories)  # through the old API

        self.move_to(builds.today())
        self.advance(stories)
        self.assertHistory()

    def test_back_to_signals_1_and_forward(self):
        self.begin_with(builds.today())
        # The manual says to release holds, and to wait for runs with limits.
        stories = [*self.stories(), self.held_server(prepared=True),
                   self.limits(prepared=True)]
        self.advance(stories)

        before, in_flight = self.everything(), self.open_runs()
        self.move_engines(builds.signals_1())
        self.assertIn('heat-engine is older', self.expect(
            503, self.api.get('/software_runs')).text)
        self.move_api(builds.signals_1())
        self.assertEqual(before, self.everything())
        self.advance(stories)

        self.move_to(builds.today())
        self.advance(stories)
        # signals.1 keeps no result of a run that another has followed.
        for run in in_flight:
            self.endings.pop(run['config_id'], None)
        self.assertHistory()

    def stories(self):
        return [self.failed_run(), self.members(),
                self.run_in_flight('POLL_URL', 'URL_SIGNAL'),
                self.run_in_flight('POLL_SERVER_CFN', 'CFN_SIGNAL'),
                self.standalone_in_flight(), self.standalone_ended(),
                self.deleted_stacks()]

    def advance(self, stories):
        with futures.ThreadPoolExecutor(4) as pool:
            steps = [pool.submit(next, story, None) for story in stories]
        if errors := [step.exception() for step in steps if step.exception()]:
            raise ExceptionGroup('Stories failed', errors)

    def lone_server(self):
        stack = self.create(functional.template(server=releases.server()))
        self.settle(stack, 'CREATE_COMPLETE')
        return self.watched(stack)

    def held_server(self, prepared=False):
        def body(version, held):
            return self.body(version, {
                'server': releases.server(no_new_deployments=held)})
        stack, _ = self.created(body(1, False))
        host = self.watched(stack)
        for version, finishes in ((2, prepared), (3, False)):
            self.assertQuiet(stack, host, body(version, True))
            self.endings[self.next_run(host).id] = 'SUCCEEDED'
            if not finishes:
                yield
            self.assertEqual('UPDATE',
                             self.attribute(stack, 'run', 'deploy_deferred'))
            self.expect(409, self.api.post('/software_deployments', json={
                'server_id': host.id, 'config_id': self.new_config(),
                'signal_transport': 'URL_SIGNAL'}))
            self.assertQuiet(stack, host, body(version, True))
            self.assertEqual(f'ran {version - 1}', self.stdout(stack))
            self.update(stack, body(version, False))
            self.answer(host, 'UPDATE', version)
            self.settle(stack, 'UPDATE_COMPLETE')
            self.assertIsNone(self.attribute(stack, 'run', 'deploy_deferred'))
            if finishes:
                yield

    def failed_run(self):
        def body(version):
            return self.body(version, {'server': releases.server()},
                             actions=stacks.ALL)
        stack = self.create(body(1))
        host = self.watched(stack)
        for action, version in (('CREATE', 1), ('UPDATE', 2)):
            if action == 'UPDATE':
                self.update(stack, body(version))
            failed = self.answer(host, action, version, code=3)
            self.settle(stack, f'{action}_FAILED')
            path = self.deployment_of(stack)
            yield
            self.endings[failed.id] = 'FAILED'
            self.expect(409, failed.signal())
            self.update(stack, body(version))
            self.answer(host, action, version)
            self.settle(stack, 'UPDATE_COMPLETE')
            self.assertEqual(path, self.deployment_of(stack))
            self.assertQuiet(stack, host, body(version))

    def run_in_flight(self, polls, signals):
        def body(version):
            return self.body(version, {'server': releases.server(polls)},
                             signal_transport=signals)
        stack = self.create(body(1))
        host = self.watched(stack)
        for action, version in (('CREATE', 1), ('UPDATE', 2)):
            if action == 'UPDATE':
                self.update(stack, body(version))
            run = self.take(host, action, version)
            self.deployment_of(stack)
            yield
            self.expect(200, run.signal(deploy_stdout=f'ran {version}'))
            self.endings[run.id] = 'SUCCEEDED'
            # The engine that was waiting has gone.
            self.assertQuiet(stack, host, body(version))
            self.assertEqual(f'ran {version}', self.stdout(stack))

    def members(self):
        """Of two members that a group gains, one signals on each side."""
        def body(size):
            refs = {'get_attr': ['group', 'refs_map']}
            return functional.template(
                group={'type': 'OS::Heat::ResourceGroup', 'properties': {
                    'count': size,
                    'resource_def': {'type': 'OS::Heat::RandomString'}}},
                handle=waits.handle(), signed=waits.handle('CFN_SIGNAL'),
                ready=waits.condition(900, members=refs),
                also=waits.condition(900, members=refs,
                                     handle={'get_resource': 'signed'}))

        def signal(member):
            for method, url in urls.items():
                self.expect(200, requests.request(method, url, timeout=120,
                                                  json={'id': str(member)}))
        stack = self.create(body(0))
        self.settle(stack, 'CREATE_COMPLETE')
        urls = {
            method: json.loads(
                self.attribute(stack, name, 'signal'))['alarm_url']
            for method, name in (('POST', 'handle'), ('PUT', 'signed'))}
        for size in (2, 4):
            self.update(stack, body(size))
            for name in ('ready', 'also'):
                self.until(lambda: self.resource(stack, name)[
                    'resource_status'] == 'UPDATE_IN_PROGRESS')
            signal(size - 2)
            yield
            signal(size - 1)
            self.update(stack, body(size))
            self.settle(stack, 'UPDATE_COMPLETE')
            for name in ('ready', 'also'):
                self.assertEqual(
                    {str(member) for member in range(size)},
                    set(json.loads(self.attribute(stack, name, 'data'))))

    def standalone_in_flight(self):
        host = self.lone_server()
        for transport in ('URL_SIGNAL', 'CFN_SIGNAL'):
            path, run = self.standalone(host, signal_transport=transport,
                                        input_values={'word': 'kept'})
            yield
            self.assertEqual('SERVED',
                             self.deployment(path)['diagnosis']['code'])
            self.expect(200, run.signal(deploy_stdout='first'))
            self.assertResult(path, 'COMPLETE', 'first')
            self.endings[run.id] = 'SUCCEEDED'

            self.expect(200, self.api.put(
                path, json={'signal_transport': transport}))
            self.answered.append(again := self.next_run(host, *self.answered))
            self.assertEqual(('UPDATE', 'kept'),
                             (again.action, again.inputs['word']))
            self.expect(404, run.signal())
            self.expect(404, self.api.get(f'/software_configs/{run.id}'))
            self.expect(200, again.signal(deploy_stdout='second'))
            self.assertResult(path, 'COMPLETE', 'second')

    def standalone_ended(self):
        host = self.lone_server()
        for _ in range(2):
            done, done_run = self.standalone(host)
            self.expect(200, done_run.signal(deploy_stdout='done'))
            cancelled, cancelled_run = self.standalone(host)
            self.expect(200, self.api.put(cancelled,
                                          json={'status': 'FAILED'}))
            late, late_run = self.standalone(host)
            self.expect(200, self.api.put(late, json={'timeout': 1}))
            self.assertEqual('FAILED', self.finished(late)['status'])
            self.until(lambda: [run.id for run in host.runs()]
                       == [done_run.id])
            self.endings.update({done_run.id: 'SUCCEEDED',
                                 cancelled_run.id: 'CANCELLED',
                                 late_run.id: 'TIMED_OUT'})
            yield
            self.expect(200, done_run.signal(deploy_stdout='done'))
            self.expect(409, cancelled_run.signal())
            self.expect(409, late_run.signal())
            # This writes the server's list afresh.
            self.expect(204, self.api.delete(done))
            self.assertEqual([], host.runs())
            self.expect(404, self.api.get(f'/software_configs/{done_run.id}'))

    def limits(self, prepared=False):
        host, seconds = self.lone_server(), 15
        for finishes in (prepared, False):
            served, run = self.standalone(host, timeout=900,
                                          delivery_timeout=seconds)
            unanswered = self.new_deployment(signal_transport='URL_SIGNAL',
                                             timeout=seconds)
            self.endings[self.deployment(unanswered)['config_id']] = (
                'TIMED_OUT')
            expiry = time.monotonic() + seconds + 1
            if not finishes:
                yield
            time.sleep(max(0, expiry - time.monotonic()))
            self.assertIn(f'(timeout: {seconds} s)',
                          self.finished(unanswered)['status_reason'])
            self.assertEqual('IN_PROGRESS', self.deployment(served)['status'])
            self.expect(200, run.signal())
            if finishes:
                yield

    def deleted_stacks(self):
        for _ in range(2):
            stack, host = self.created(self.body(
                1, {'server': releases.server()}, actions=stacks.ALL))
            yield
            self.delete(stack)
            self.answer(host, 'DELETE', 1)
            self.settle(stack, 'DELETE_COMPLETE')
            self.expect(404, host.poll())

    def consumer_of_all_attributes(self):
        body = self.body(1, {
            'server': releases.server(),
            'report': stacks.deployment(signal_transport='URL_SIGNAL')})
        body['resources']['report']['properties']['input_values'] = {
            'all': {'get_attr': ['run']}}
        stack = self.create(body)
        host = self.watched(stack)
        self.answer_next(host, 2)
        self.settle(stack, 'CREATE_COMPLETE')
        for _ in range(2):
            yield
            self.assertQuiet(stack, host, body)
