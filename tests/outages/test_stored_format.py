# SPDX-License-Identifier: Apache-2.0

"""Each feature of an earlier release, carried from there to today's.

A story is a generator that yields twice. Each time it has left work
unfinished. The release changes the first time, and Heat restarts the second.
"""

from concurrent import futures
import json

import requests

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts
from heat_integrationtests.functional.deployments import waits
from tests.outages import engines
from tests.outages import releases
from tools import releases as builds


class StoredFormatTest(releases.ReleasesTest, test_rollouts.Rollouts,
                       test_inventory.InventoryTest):
    def test_upgrade_from_signals_1(self):
        self.begin_with(builds.signals(1))
        stories = [*self.stories(), self.consumer_of_all_attributes()]
        self.advance(stories)

        before = self.everything()
        engine = engines.start(self.cloud, 'too-early',
                               PYTHONPATH=builds.today())
        self.addCleanup(engine.stop)
        self.until(lambda: not engine.running())
        self.assertIn('heat-manage db_sync', engine.log.read_text())
        self.finish(stories, before)

    def test_upgrade_from_signals_2(self):
        self.begin_with(builds.signals(2))
        stories = [*self.stories(), self.rollouts_on_registered_servers()]
        self.advance(stories)
        self.finish(stories, self.everything())

    def finish(self, stories, before):
        self.move_engines(builds.today())
        self.move_api(builds.today())
        self.assertEqual(before, self.everything())
        self.advance(stories)
        self.restart(releases.ENGINE, releases.API, heat=builds.today())
        self.advance(stories)
        self.assertHistory()

    def stories(self):
        return [self.failed_run(), self.members(),
                self.run_in_flight('POLL_URL', 'URL_SIGNAL'),
                self.run_in_flight('POLL_SERVER_CFN', 'CFN_SIGNAL'),
                self.standalone_in_flight(), self.standalone_ended(),
                self.deleted_stacks(), self.held_server(), self.limits()]

    def advance(self, stories):
        with futures.ThreadPoolExecutor(4) as pool:
            steps = [pool.submit(next, story, None) for story in stories]
        if errors := [step.exception() for step in steps if step.exception()]:
            raise ExceptionGroup('Stories failed', errors)

    def lone_server(self):
        stack = self.create(functional.template(server=releases.server()))
        self.settle(stack, 'CREATE_COMPLETE')
        return self.watched(stack)

    def held_server(self):
        def body(version, held):
            return self.body(version, {
                'server': releases.server(no_new_deployments=held)})
        stack, _ = self.created(body(1, False))
        host = self.watched(stack)
        for version in (2, 3):
            self.assertQuiet(stack, host, body(version, True))
            self.endings[self.next_run(host).id] = 'SUCCEEDED'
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
                                 late_run.id: 'SUCCEEDED'})
            yield
            self.expect(200, done_run.signal(deploy_stdout='done'))
            self.expect(200, late_run.signal())
            # This writes the server's list afresh.
            for path in (done, late):
                self.expect(204, self.api.delete(path))
            self.assertEqual([], host.runs())
            self.expect(404, self.api.get(f'/software_configs/{done_run.id}'))

    def limits(self):
        host, seconds = self.lone_server(), 15
        for _ in range(2):
            served, run = self.standalone(host, timeout=900,
                                          delivery_timeout=seconds)
            unanswered = self.new_deployment(signal_transport='URL_SIGNAL',
                                             timeout=seconds)
            self.endings[self.deployment(unanswered)['config_id']] = (
                'TIMED_OUT')
            yield
            self.assertIn(f'(timeout: {seconds} s)',
                          self.finished(unanswered)['status_reason'])
            self.assertEqual('IN_PROGRESS', self.deployment(served)['status'])
            self.expect(200, run.signal())

    def deleted_stacks(self):
        for _ in range(2):
            stack, host = self.created(self.body(
                1, {'server': releases.server()}, actions=stacks.ALL))
            yield
            self.delete(stack)
            self.answer(host, 'DELETE', 1)
            self.settle(stack, 'DELETE_COMPLETE')
            self.expect(404, host.poll())

    def rollouts_on_registered_servers(self):
        """Its first server fails, which in signals.2 stopped no rollout."""
        first, second = hosts = self.register(), self.register()
        self.hosts += hosts
        path = self.start(hosts, max_parallel=1,
                          input_values={'word': 'marigold'})
        run = self.next_run(first)
        yield
        self.expect(200, run.signal(1))
        self.expect(200, self.next_run(second).signal())
        self.ended(path, 'FAILED')
        yield
        path = self.post(f'{path}/retry')
        run = self.next_run(first, run)
        self.assertEqual('marigold', run.inputs['word'])
        self.expect(200, run.signal())
        self.ended(path, 'COMPLETE')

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
