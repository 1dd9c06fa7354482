# SPDX-License-Identifier: Apache-2.0

"""Random updates against unreliable servers.

HEAT_WALKS and HEAT_WALK_STEPS make the test longer.
"""

import os
import random
import time

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks

WALKS = int(os.environ.get('HEAT_WALKS', 2))
STEPS = int(os.environ.get('HEAT_WALK_STEPS', 30))


class RandomWalkTest(stacks.StacksTest):
    scenarios = [(f'seed {seed}', {
        'seed': seed, 'transport': ('URL_SIGNAL', 'CFN_SIGNAL')[seed % 2]})
        for seed in range(WALKS)]

    def setUp(self):
        super().setUp()
        self.rng = random.Random(self.seed)
        self.version, self.target = 1, 'a'
        self.stack = self.create(self.wanted())
        self.hosts = {name: self.guest(self.stack, name) for name in 'ab'}
        # What each server has really run, in order, and how each run ended.
        self.ran = {name: [] for name in self.hosts}
        self.codes = {}

    def wanted(self):
        return base.template(
            a=base.SERVER, b=base.SERVER, config=stacks.config(),
            run=stacks.deployment(self.version, self.target,
                                  actions=stacks.ALL,
                                  signal_transport=self.transport))

    def execute(self, name, failure_rate):
        """Run what is new on a server, as the agent does. Signal nothing."""
        for run in self.hosts[name].runs():
            if run.id not in self.codes:
                self.codes[run.id] = int(self.rng.random() < failure_rate)
                self.ran[name].append(run)

    def signal(self, run):
        response = run.signal(self.codes[run.id], deploy_stdout=run.id)
        self.assertLess(response.status_code, 500, response.text)

    def step(self):
        runs = self.ran['a'] + self.ran['b']
        move = self.rng.choices(
            ['update', 'move', 'retry', 'cancel', 'poll', 'latest', 'any'],
            [2, 1, 1, 1, 5, 4, 3])[0]
        if move in ('update', 'move', 'retry'):
            self.version += move == 'update'
            self.target = (self.rng.choice('ab') if move == 'move'
                           else self.target)
            self.api.put(self.stack, json={
                'template': self.wanted(),
                'disable_rollback': self.rng.random() < 0.7})
        elif move == 'cancel':
            self.api.post(f'{self.stack}/actions', json={self.rng.choice(
                ['cancel_update', 'cancel_without_rollback']): None})
        elif move == 'poll':
            self.execute(self.rng.choice('ab'), failure_rate=0.3)
        elif runs:
            latest = [ran[-1] for ran in self.ran.values() if ran]
            self.signal(self.rng.choice(latest if move == 'latest' else runs))

    def check_results(self):
        """Whatever result Heat shows for a run is that run's own."""
        for host in self.hosts.values():
            for found in self.api.get('/software_deployments', params={
                    'server_id': host.id}).json()['software_deployments']:
                if found['diagnosis']['code'] == 'SIGNALLED':
                    run_id = found['config_id']
                    self.assertEqual(
                        (run_id, ('COMPLETE', 'FAILED')[self.codes[run_id]]),
                        (found['output_values']['deploy_stdout'],
                         found['status']))

    def let_it_end(self):
        def ended():
            for name, ran in self.ran.items():
                self.execute(name, failure_rate=0)
                for run in ran[-3:]:
                    self.signal(run)
            return 'IN_PROGRESS' not in self.show(self.stack)['stack_status']
        self.until(ended)

    def test_heat_records_what_the_servers_ran(self):
        for _ in range(STEPS):
            self.step()
            time.sleep(0.2)
            self.check_results()
        self.let_it_end()
        # A run that had failed before this update may fail it, once.
        for _ in range(2):
            self.update(self.stack, self.wanted(), disable_rollback=True)
            self.let_it_end()
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.check_results()

        last = self.ran[self.target][-1]
        self.assertNotEqual('DELETE', last.action)
        self.assertEqual(
            (str(self.version), 0, last.id),
            (last.inputs['version'], self.codes[last.id],
             self.stdout(self.stack)))
        self.assertEqual([last.id], [run.id for host in self.hosts.values()
                                     for run in host.runs()])
