# SPDX-License-Identifier: Apache-2.0

"""Random updates of a group, nested two deep, that has budgets and an order.

Servers die and return, and scripts fail. The rules are from "Dead servers and
failures in a stack" and "Catching up". HEAT_WALKS, HEAT_WALK_STEPS and
HEAT_WALK_LIMIT apply.
"""

import itertools
import re

import testscenarios

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import model
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_random_walk

SERVERS = [f'web-{number}' for number in range(5)]
STEPS = test_random_walk.STEPS // 6
# Seed 3 has updates within the budgets, and seed 4 one that rolls back.
SEEDS = range(3, 3 + test_random_walk.WALKS // 2)
# What may be written, and what it comes to in a group of five.
BUDGETS = [(1, 1), ('30%', 1), ('40%', 2)]
SIZES = [([1, '50%'], [1, 3]), ([2], [2]), (['30%', 1], [2, 1])]

# Each seed is a test of its own, so that they can run side by side.
load_tests = testscenarios.load_tests_apply_scenarios


def named(text):
    return set(re.findall(r'web-\d', text))


class BudgetWalkTest(test_random_walk.WalkTest):
    scenarios = [(f'seed {seed}', {'seed': seed}) for seed in SEEDS]

    def require_feature(self):
        self.require_schema('SoftwareDeploymentGroup', 'max_failures')

    def setUp(self):
        super().setUp()
        servers = self.create(base.template(**{
            name: base.server(name=name, software_config_transport='POLL_URL')
            for name in SERVERS}))
        self.hosts = {name: self.guest(servers, name) for name in SERVERS}
        self.model = model.Model(model.Values('x', '1'), set(SERVERS))
        self.canary = self.rng.choice(SERVERS)
        failures, self.max_failures = self.rng.choice(BUDGETS)
        unreachable, self.max_unreachable = self.rng.choice(BUDGETS)
        sizes, self.sizes = self.rng.choice(SIZES)
        self.budgets = {'max_failures': failures,
                        'max_unreachable': unreachable}
        self.order = {'first': [self.canary], 'batch_sizes': sizes}
        self.catch_up = 'next_update'
        self.steps.append(f'{self.budgets} {self.order}')

    def request(self):
        script, version = self.model.values
        group = stacks.group(
            version, [], signal_transport=self.transport, **self.budgets,
            on_unreachable='defer', catch_up=self.catch_up,
            delivery_timeout=test_random_walk.LIMIT // 2)
        group['properties']['servers'] = {
            name: host.id for name, host in self.hosts.items()}
        group['update_policy'] = {'rolling_update': self.order}
        return stacks.two_deep(config=stacks.config(script), run=group)

    # What the manual says

    def batches(self, due):
        if self.canary in due:
            yield [self.canary]
        rest = [name for name in SERVERS if name in due - {self.canary}]
        sizes = itertools.chain(self.sizes, itertools.repeat(self.sizes[-1]))
        while rest:
            size = next(sizes)
            yield rest[:size]
            del rest[:size]

    def roll_out(self, failing, also=(), left_out=()):
        """Play the servers, batch by batch. Return who stopped it, if any."""
        due = {name: actions for name, actions
               in self.model.plan('UPDATE').items() if name not in left_out}
        self.failed, self.unreachable, self.reached = set(), set(), set()
        for batch in self.batches({*due, *also}):
            self.steps.append(f'    batch {batch}')
            self.reached.update(batch)
            owing = set(batch) & set(due)
            for name, run in self.runs_on(owing - self.dead).items():
                self.assertEqual(
                    (due[name], self.model.values),
                    ([run.action],
                     (run.config['config'], run.inputs['version'])), name)
                self.answered.append(run)
                self.expect(200, run.signal(3 * (name in failing)))
                self.model.ran(name, run.action, name not in failing, run.id)
            self.failed |= (owing - self.dead) & failing
            self.unreachable |= owing & self.dead
            if (self.canary in self.failed
                    or len(self.failed) > self.max_failures):
                return self.failed
            if len(self.unreachable) > self.max_unreachable:
                return self.unreachable
        return set()

    # The servers

    def poll(self, allowed=()):
        """Return the new runs of the living. Only some may have one."""
        known = {run.id for run in self.answered}
        found = [(name, run) for name in SERVERS if name not in self.dead
                 for run in self.hosts[name].runs() if run.id not in known]
        names = [name for name, _run in found]
        self.assertCountEqual(set(names) & set(allowed), names,
                              'A run is out of turn, or repeated')
        return dict(found)

    def runs_on(self, names):
        """Wait for a batch, and look once more for runs that are not in it."""
        if not names:
            return {}
        self.until(lambda: set(self.poll(names)) == names)
        return self.poll(names)

    # The checks

    def check_end(self, action, culprits):
        def ended():
            self.poll()
            status = self.show(self.stack)['stack_status']
            return status.startswith(action) and 'IN_PROGRESS' not in status
        self.until(ended)
        reason = self.settle(
            self.stack, action + ('_FAILED' if culprits else '_COMPLETE'))
        self.steps.append(f'    {reason}')
        inner = self.nested(self.nested(self.stack, 'outer'), 'inner')
        group = self.resource(inner, 'run', 'deploy_deferred')
        for text in (reason, group['resource_status_reason']):
            if culprits:
                self.assertEqual(culprits, named(text), text)
            else:
                self.check_left_behind(text)
        shown = group['attributes']['deploy_deferred']
        self.assertEqual(self.model.behind(),
                         {name: owed for name, owed in shown.items() if owed})
        self.poll()

    def check_left_behind(self, reason):
        unreachable, _word, failed = reason.partition('failed:')
        self.assertEqual((self.unreachable, self.failed),
                         (named(unreachable), named(failed)), reason)
        count = len(self.model.behind())
        self.assertEqual([str(count)] if count else [], re.findall(
            r'(\d+) servers? \w+ left behind', reason), reason)

    # The steps

    def some(self, chance):
        return {name for name in SERVERS if self.rng.random() < chance}

    def operate(self, action, trouble, old=None):
        """Create or update. With `old` values, a failure rolls back."""
        self.dead, failing = self.some(trouble), self.some(trouble)
        self.steps.append(
            f'{action} {self.model.values}, back to {old}, '
            f'dead {sorted(self.dead)}, failing {sorted(failing)}')
        self.poll()  # those that return find nothing left over
        if action == 'CREATE':
            self.stack = self.create(**self.request())
        else:
            self.update(self.stack, disable_rollback=not old, **self.request())
        culprits = self.roll_out(failing)
        if culprits and old:
            self.steps.append('ROLLBACK')
            action, self.model.values = 'ROLLBACK', old
            # The dead that the update got to have their turn to be put back.
            culprits = self.roll_out(set(), also=self.reached)
        self.check_end(action, culprits)
        return not culprits

    def leave_some_to_catch_up(self):
        """Those that return run with no request. One that failed does not."""
        self.catch_up = 'automatic'
        self.model.values = model.Values('z', '0')
        failing, *dead = self.rng.sample(
            [name for name in SERVERS if name != self.canary],
            1 + self.max_unreachable)
        self.steps.append(f'catching up: dead {dead}, failing {failing}')
        self.dead = set(dead)
        self.update(self.stack, disable_rollback=True, **self.request())
        self.check_end('UPDATE', self.roll_out({failing}))

        self.dead = set()
        self.roll_out(set(), left_out={failing})
        self.failed = {failing}
        self.check_end('UPDATE', set())
        self.assertEqual({failing}, set(self.model.behind()))

    def test_a_rollout_keeps_to_its_order_and_budgets(self):
        complete = self.operate('CREATE', trouble=0.15)
        for step in range(STEPS):
            old = self.model.values
            if self.rng.random() < 0.8:
                self.model.values = model.Values(self.rng.choice('xy'),
                                                 str(step + 2))
            # The engines differ in what a failed stack goes back to.
            rolls_back = (complete and self.model.values != old
                          and self.rng.random() < 0.6)
            complete = self.operate('UPDATE', 0.3, old if rolls_back else None)
        self.operate('UPDATE', trouble=0)
        self.assertEqual({}, self.model.behind())
        if self.conf.convergence_engine_enabled:
            self.leave_some_to_catch_up()
