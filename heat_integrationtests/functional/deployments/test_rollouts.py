# SPDX-License-Identifier: Apache-2.0

import uuid

from heat_integrationtests.functional.deployments import base

PATH = '/software_rollouts'


class Rollouts(base.DeploymentsTest):
    def servers(self, count, **special):
        """Return servers that have polled, and then the special ones."""
        resources = {**{f's{n}': base.SERVER for n in range(count)}, **special}
        self.stack = self.create(base.template(**resources))
        self.settle(self.stack, 'CREATE_COMPLETE')
        hosts = [self.guest(self.stack, name) for name in resources]
        for host in hosts[:count]:
            host.runs()
        return hosts

    def post(self, path, **fields):
        found = self.expect(200, self.api.post(path, json=fields)).json()
        rollout = f'{PATH}/{found["software_rollout"]["id"]}'
        self.addCleanup(self.api.post, f'{rollout}/cancel')
        return rollout

    def start(self, hosts, **fields):
        if 'config_id' not in fields:
            fields['config_id'] = self.new_config()
        return self.post(PATH, servers=[host.id for host in hosts], **fields)

    def rollout(self, path):
        return self.expect(200, self.api.get(path)).json()['software_rollout']

    def ended(self, path, status):
        self.until(lambda: self.rollout(path)['status'] != 'IN_PROGRESS')
        found = self.rollout(path)
        self.assertEqual(status, found['status'], found)
        return found

    def runs(self, path):
        return self.history(rollout_id=path.split('/')[2])[::-1]

    def outcomes(self, path):
        return [(run['state'], run['code']) for run in self.runs(path)]

    def states(self, path):
        return [run['state'] for run in self.runs(path)]

    def deployment_at(self, path, position):
        """Wait for a run to start, and return its deployment's path."""
        self.until(lambda: self.states(path)[position] != 'QUEUED')
        return '/software_deployments/{deployment_id}'.format(
            **self.runs(path)[position])


class RolloutTest(Rollouts):
    def test_a_canary_then_a_window_and_nothing_left_behind(self):
        *hosts, held = self.servers(
            4, held=base.server(no_new_deployments=True))
        held.runs()
        config_id = self.new_config(config='the-script')
        path = self.start([held, *hosts], config_id=config_id, canary=1,
                          max_parallel='40%', input_values={'word': 'hush'})
        self.expect(204, self.api.delete(f'/software_configs/{config_id}'))

        canary = self.next_run(hosts[0])
        self.assertEqual(('the-script', 'hush'),
                         (canary.config['config'], canary.inputs['word']))
        self.assertEqual(['SKIPPED', 'SERVED'] + ['QUEUED'] * 3,
                         self.states(path))
        output = 'x' * 100000
        self.expect(200, canary.signal(deploy_stdout=output))
        second, third = map(self.next_run, hosts[1:3])
        self.assertEqual([], hosts[3].runs())
        third.signal()
        self.next_run(hosts[3]).signal()
        second.signal()

        found = self.ended(path, 'COMPLETE')
        self.assertEqual({'SUCCEEDED': 4, 'SKIPPED': 1}, {
            state: count for state, count in found['counts'].items() if count})
        self.assertEqual([[]] * 4, [host.runs() for host in hosts])
        first = self.runs(path)[1]
        self.expect(404, self.api.get(f'/software_configs/{canary.id}'))
        self.expect(404, self.api.get(
            f'/software_deployments/{first["deployment_id"]}'))
        shown = self.api.get(f'/software_runs/{first["id"]}')
        self.assertEqual(output, shown.json()['software_run'][
            'output_values']['deploy_stdout'])
        self.assertEqual(found['started_by'], first['started_by'])
        self.assertNotIn('hush', shown.text + self.api.get(PATH).text)
        self.assertEqual('the-script', shown.json()['software_run']['config'])
        # The agent repeats a signal whose answer it missed.
        self.expect(200, canary.signal(deploy_stdout=output))
        self.expect(404, canary.signal(code=1))

    def test_a_failed_canary_and_its_retry(self):
        hosts = self.servers(3)
        path = self.start(hosts, canary=2, max_errors='100%',
                          input_values={'word': 'same'})
        self.expect(409, self.api.post(f'{path}/retry'))
        good, bad = map(self.next_run, hosts[:2])
        bad.signal(code=3)
        good.signal()
        self.assertEqual('CANARY_FAILED', self.ended(path, 'FAILED')['code'])
        self.assertEqual([('SUCCEEDED', 'SIGNAL'), ('FAILED', 'SIGNAL'),
                          ('CANCELLED', 'CANARY_FAILED')], self.outcomes(path))

        key = uuid.uuid4().hex
        again = self.post(f'{path}/retry', request_key=key, canary=0)
        self.assertEqual(again, self.post(f'{path}/retry', request_key=key,
                                          canary=0))
        refusal = self.expect(409, self.api.post(f'{path}/retry'))
        self.assertIn(again.split('/')[2], refusal.text)
        for run in map(self.next_run, hosts[1:]):
            self.assertEqual('same', run.inputs['word'])
            run.signal()
        self.assertEqual(2, self.ended(again, 'COMPLETE')['total'])
        self.expect(409, self.api.post(f'{again}/retry'))

    def test_by_default_one_failure_stops_it(self):
        hosts = self.servers(2)
        path = self.start(hosts, max_parallel=1)
        self.next_run(hosts[0]).signal(code=1)
        self.until(lambda: self.states(path)[1] != 'QUEUED')
        self.assertEqual(('CANCELLED', 'TOO_MANY_ERRORS'),
                         self.outcomes(path)[1])
        self.ended(path, 'FAILED')

    def test_timeouts_spend_the_budget(self):
        hosts = self.servers(3)
        path = self.start(hosts, max_parallel=2, max_errors=1,
                          heartbeat_timeout=1)
        for host in hosts[:2]:
            self.next_run(host)
        self.ended(path, 'FAILED')
        self.assertEqual([('TIMED_OUT', 'HEARTBEAT_TIMEOUT')] * 2
                         + [('CANCELLED', 'TOO_MANY_ERRORS')],
                         self.outcomes(path))

    def test_a_run_that_was_never_fetched_stops_nothing(self):
        dead, canary, last = self.servers(3)
        path = self.post(
            PATH, config_id=self.new_config(), allow_unknown=True, canary=1,
            servers=[dead.id, str(uuid.uuid4()), canary.id, last.id])
        self.expect(200, self.api.put(self.deployment_at(path, 0),
                                      json={'delivery_timeout': 1}))
        self.deployment_at(path, 2)
        self.assertEqual(['PUBLISHED', 'QUEUED'], self.states(path)[2:])
        for host in (canary, last):
            self.next_run(host).signal()
        self.ended(path, 'FAILED')
        self.assertEqual(
            [('TIMED_OUT', 'DELIVERY_TIMEOUT'), ('FAILED', 'NO_ROUTE')]
            + [('SUCCEEDED', 'SIGNAL')] * 2, self.outcomes(path))

    def test_a_script_that_may_be_running_keeps_its_place(self):
        slow, restarted, last = hosts = self.servers(3)
        path = self.start(hosts, max_parallel=1, max_errors='100%',
                          heartbeat_timeout=1)

        def assertWaiting(*states):
            self.until(lambda: self.states(path)[len(states) - 1]
                       == 'TIMED_OUT')
            self.until(lambda: self.rollout(path)['code']
                       == 'WAITING_FOR_SCRIPTS', timeout=30)
            self.assertEqual([*states, *['QUEUED'] * (3 - len(states))],
                             self.states(path))
        run = self.next_run(slow)
        assertWaiting('TIMED_OUT')
        self.expect(200, run.signal(deploy_stdout='late'))
        self.next_run(restarted)
        assertWaiting('SUCCEEDED', 'TIMED_OUT')
        self.assertEqual([], restarted.runs())

        run = self.next_run(last)
        self.assertEqual(1, self.ended(path, 'FAILED')['counts']['SUCCEEDED'])
        self.expect(200, run.signal(deploy_stdout='later'))
        self.until(lambda: self.rollout(path)['counts']['SUCCEEDED'] == 2)
        self.assertIn('1 of 3', self.rollout(path)['status_reason'])
        self.assertEqual(
            [('SUCCEEDED', 'LATE_SIGNAL', 'late'),
             ('SUCCEEDED', 'LATE_SIGNAL', 'later')],
            [(each['state'], each['code'],
              each['output_values']['deploy_stdout'])
             for each in map(self.record, self.runs(path)[::2])])

    def test_the_canary_is_a_server_that_polls(self):
        canary, other, unheard = self.servers(2, unheard=base.SERVER)
        path = self.start([unheard, canary, other], canary=1)
        self.until(lambda: 'PUBLISHED' in self.states(path))
        self.assertEqual(['QUEUED', 'PUBLISHED', 'QUEUED'], self.states(path))
        for host in (canary, other, unheard):
            self.next_run(host).signal()
        self.ended(path, 'COMPLETE')

    def test_silent_servers_are_skipped_on_request(self):
        alive, silent = self.servers(1, silent=base.SERVER)
        path = self.start([silent, alive], skip_silent=True, canary=1)
        self.next_run(alive).signal()
        self.ended(path, 'COMPLETE')
        self.assertEqual([('SKIPPED', 'SILENT'), ('SUCCEEDED', 'SIGNAL')],
                         self.outcomes(path))

        # To skip them all is no success.
        path = self.start([silent], skip_silent=True)
        self.ended(path, 'FAILED')
        self.assertEqual([('SKIPPED', 'SILENT')], self.outcomes(path))

    def test_an_input_with_no_value_is_named(self):
        host, = self.servers(1)
        config_id = self.new_config(inputs=[
            {'name': 'target'}, {'name': 'mode', 'default': 'safe'}])
        for values in ({}, {'tagret': 'x'}, {'target': None}):
            self.assertIn('target', self.expect(400, self.api.post(PATH, json={
                'config_id': config_id, 'servers': [host.id],
                'input_values': values})).text)
        self.start([host], config_id=config_id, input_values={'target': 'x'})
        self.assertEqual('safe', self.next_run(host).inputs['mode'])

    def test_a_repeated_request_and_a_cancel(self):
        hosts = self.servers(2)
        request = {'config_id': self.new_config(), 'max_parallel': 1,
                   'request_key': uuid.uuid4().hex}
        path = self.start(hosts, **request)
        self.next_run(hosts[0])
        self.api.delete(f'/software_configs/{request["config_id"]}')
        self.assertEqual(path, self.start(hosts, **request))
        self.expect(409, self.api.post(PATH, json={
            **request, 'servers': [hosts[1].id]}))

        for _ in range(2):
            self.expect(200, self.api.post(f'{path}/cancel'))
            found = self.ended(path, 'CANCELLED')
        self.assertEqual([('CANCELLED', 'ROLLOUT_CANCELLED')] * 2,
                         self.outcomes(path))
        self.assertEqual({found['started_by']},
                         {run['ended_by'] for run in self.runs(path)})
        self.assertEqual([[], []], [host.runs() for host in hosts])
        self.assertIn(found, self.api.get(PATH, params={
            'status': 'CANCELLED'}).json()['software_rollouts'])

    def test_ten_thousand_servers_in_one_request(self):
        host, = self.servers(1)
        path = self.post(
            PATH, config_id=self.new_config(), allow_unknown=True, canary=1,
            servers=[host.id, *(str(uuid.uuid4()) for _ in range(9999))])
        self.next_run(host).signal(code=1)
        counts = self.ended(path, 'FAILED')['counts']
        self.assertEqual((1, 9999), (counts['FAILED'], counts['CANCELLED']))

    def test_bad_input_is_named(self):
        host, = self.servers(1)
        request = {'config_id': self.new_config(), 'servers': [host.id]}
        for field, values in {
            'config_id': [None, 7, str(uuid.uuid4())],
            'servers': [None, [], host.id, [7], ['\0'], ['not-ours'],
                        [host.id] * 10001],
            'input_values': [[], {'deploy_signal_id': 'x'}],
            'max_parallel': [0, '0%', '101%', 1.5, True, ''],
            'max_errors': [-1, 'many'], 'canary': [[host.id]],
            'timeout': [0, '5'], 'delivery_timeout': [-1],
            'comment': ['x' * 256, 5], 'request_key': ['', 'x' * 256],
            'signal_transport': ['NO_SIGNAL'], 'action': ['RUN'],
            'skip_silent': ['yes'], 'max_paralel': [1],
        }.items():
            for value in values:
                refusal = self.expect(400, self.api.post(
                    PATH, json={**request, field: value}))
                self.assertIn(field, refusal.json()['error']['message'])
        self.expect(400, self.api.post(PATH, json=[request]))
        for field in ('status', 'limit', 'marker', 'staus'):
            self.assertIn(field, self.expect(400, self.api.get(
                PATH, params={field: 'x'})).text)
        self.assertEqual([], self.history(server_id=host.id))

    def test_others_get_nothing(self):
        host, = self.servers(0, server=base.server(
            software_config_transport='POLL_SERVER_HEAT'))
        path = self.start([host])
        stranger = self.neighbour()
        self.assertEqual([], stranger.get(PATH).json()['software_rollouts'])
        self.assertEqual([], self.history(stranger,
                                          rollout_id=path.split('/')[2]))
        self.expect(400, stranger.post(PATH, json={
            'config_id': self.new_config(stranger), 'servers': [host.id]}))
        for api, status in ((stranger, 404), (host.api, 403)):
            self.expect(status, api.get(path))
            self.expect(status, api.post(f'{path}/cancel'))
            self.expect(status, api.post(f'{path}/retry'))
        self.expect(403, host.api.get(PATH))
        self.expect(403, host.api.post(PATH, json={}))
        reader = self.neighbour('reader', self.api.get_project_id())
        self.expect(200, reader.get(path))
        self.expect(403, reader.post(f'{path}/cancel'))
