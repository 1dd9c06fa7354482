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
STEPS = test_random_walk.STEPS // 10
# Seed 3 has updates within the budgets, and seed 4 one that rolls back.
SEEDS = range(3, 3 + test_random_walk.WALKS // 2)
# What may be written, and what it comes to in a group of five.
BUDGETS = [(1, 1), ('30%', 1), ('40%', 2)]
# With no max_unreachable, a group fails only if it reaches nobody.
NOT_ALL = (None, 4)
SIZES = [([1, '50%'], [1, 3]), ([2], [2]), (['30%', 1], [2, 1])]

# Each seed is a test of its own, so that they can run side by side.
load_tests = testscenarios.load_tests_apply_scenarios


def named(text):
    return set(re.findall(r'web-\d', text))


class BudgetWalkTest(test_random_walk.WalkTest):
    scenarios = [(f'seed {seed}', {'seed': seed}) for seed in SEEDS]

    def setUp(self):
        super().setUp()
        servers = self.create(base.template(**{
            name: base.server(name=name, software_config_transport='POLL_URL')
            for name in SERVERS}))
        self.hosts = {name: self.guest(servers, name) for name in SERVERS}
        self.model = model.Model(model.Values('x', '1'), set(SERVERS))
        self.canary = self.rng.choice(SERVERS)
        failures, self.max_failures = self.rng.choice(BUDGETS)
        unreachable, self.max_unreachable = self.rng.choice(
            [*BUDGETS, NOT_ALL])
        sizes, self.sizes = self.rng.choice(SIZES)
        self.budgets = {'max_failures': failures,
                        'max_unreachable': unreachable}
        self.order = {'first': [self.canary], 'batch_sizes': sizes}
        self.catch_up = 'next_update'
        self.steps.append(f'{self.budgets} {self.order}')

    def request(self):
        script, version = self.model.values
        # With no living server to be fair to, the wait can be short.
        patience = (1 if self.dead == set(SERVERS)
                    else test_random_walk.LIMIT // 2)
        group = stacks.group(
            version, [], signal_transport=self.transport,
            actions=[*stacks.ALL, 'SUSPEND', 'RESUME'],
            on_unreachable='defer', catch_up=self.catch_up,
            delivery_timeout=patience, **{
                name: budget for name, budget in self.budgets.items()
                if budget is not None})
        group['properties']['servers'] = {
            name: host.id for name, host in self.hosts.items()}
        group['update_policy'] = {'rolling_update': self.order}
        return stacks.two_deep(config=stacks.config(script), run=group)

    # What the manual says

    def batches(self, due):
        rest = [name for name in SERVERS if name in due - {self.canary}]
        self.first = self.canary
        if self.canary in due:
            yield [self.canary]
            while self.first in self.unreachable and rest:
                self.first = rest.pop(0)
                yield [self.first]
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
                    ([run.action], test_random_walk.values_of(run)), name)
                self.end(name, run, name not in failing)
            self.failed |= (owing - self.dead) & failing
            self.unreachable |= owing & self.dead
            if (self.first in self.failed
                    or len(self.failed) > self.max_failures):
                return self.failed
            if len(self.unreachable) > self.max_unreachable:
                return self.unreachable
        return set()

    # The servers

    def end(self, name, run, succeeded=True):
        self.answered.append(run)
        self.expect(200, run.signal(0 if succeeded else 3))
        self.model.ran(name, run.action, test_random_walk.values_of(run),
                       succeeded)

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

    def inner(self):
        return self.nested(self.nested(self.stack, 'outer'), 'inner')

    def finish(self, action, failed=False):
        """Wait for the end, with no more runs. Return the stack's reason."""
        def ended():
            self.poll()
            status = self.show(self.stack)['stack_status']
            return status.startswith(action) and 'IN_PROGRESS' not in status
        self.until(ended)
        reason = self.settle(self.stack,
                             action + ('_FAILED' if failed else '_COMPLETE'))
        self.steps.append(f'    {reason}')
        if action != 'DELETE':
            shown = self.attribute(self.inner(), 'run', 'deploy_deferred')
            self.assertEqual(self.model.behind(), {
                name: owed for name, owed in shown.items() if owed})
        self.poll()
        return reason

    def check_end(self, action, culprits, cause=()):
        texts = [self.finish(action, bool(culprits)),
                 self.resource(self.inner(), 'run')['resource_status_reason']]
        if cause:
            # After a rollback, the stack's reason also says what led to it.
            self.assertEqual(set(), cause - named(texts.pop(0)))
        for text in texts:
            if culprits:
                self.assertEqual(culprits, named(text), text)
            else:
                self.check_left_behind(text)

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

    def operate(self, action, dead=(), failing=(), old=None):
        """Create or update. With `old` values, a failure rolls back."""
        self.dead, failing = set(dead), set(failing)
        self.steps.append(
            f'{action} {self.model.values}, back to {old}, '
            f'dead {sorted(self.dead)}, failing {sorted(failing)}')
        self.poll()  # those that return find nothing left over
        if action == 'CREATE':
            self.stack = self.create(**self.request())
        else:
            self.update(self.stack, disable_rollback=not old, **self.request())
        culprits, cause = self.roll_out(failing), set()
        if culprits and old:
            self.steps.append('ROLLBACK')
            # The dead that the update got to have their turn to be put back.
            # So do all if the config is replaced, which changes each member.
            changed = (self.reached if old.script == self.model.values.script
                       else SERVERS)
            action, self.model.values, cause = 'ROLLBACK', old, culprits
            culprits = self.roll_out(set(), also=changed)
        self.check_end(action, culprits, cause)
        return not culprits

    def act_on_all(self, action):
        """Suspend, resume or delete, once the dead have returned."""
        self.steps.append(action)
        self.dead = set()
        self.poll()
        skipped, due = self.model.never_created(), self.model.plan(action)
        if action == 'DELETE':
            self.delete(self.stack)
        else:
            self.act(self.stack, action.lower())
        for name, run in self.runs_on(set(due)).items():
            self.assertEqual(action, run.action, name)
            self.assertIn(run.inputs['version'],
                          self.model.versions_for(name, action), name)
            self.end(name, run)
        self.finish(action)
        self.check_skipped(action, skipped)

    def suspend_and_resume(self):
        self.act_on_all('SUSPEND')
        self.act_on_all('RESUME')
        return True

    def start_again(self):
        self.act_on_all('DELETE')
        return self.operate('CREATE', self.some(0.15), self.some(0.15))

    def lift_max_unreachable(self):
        self.budgets['max_unreachable'], self.max_unreachable = NOT_ALL

    def reach_nobody(self):
        self.lift_max_unreachable()
        self.model.values = model.Values('x', 'nobody')
        self.operate('UPDATE', dead=SERVERS)

    def leave_behind(self, failing):
        """Return some that are dead, and that Heat is to catch up."""
        self.lift_max_unreachable()
        self.catch_up = 'automatic'
        self.model.values = model.Values('z', '0')
        dead = self.rng.sample(
            [name for name in SERVERS if name not in {self.canary, *failing}],
            self.rng.choice([2, 3]))
        self.operate('UPDATE', dead, failing)
        return dead

    def let_return(self, *names):
        self.steps.append(f'{names} return')
        self.dead -= set(names)

    def catch_up_through_a_hold(self):
        """Those that return run once, unasked. One that failed does not."""
        failing = self.rng.choice(sorted(set(SERVERS) - {self.canary}))
        first, *others = self.leave_behind([failing])
        self.let_return(first)
        run = self.runs_on({first})[first]
        self.set_hold(first, True)
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.set_hold(first, False)
        self.until_waiting(self.nested(self.inner(), 'run'), first)
        self.end(first, run)
        self.finish('UPDATE')

        self.let_return(*others)
        self.roll_out(set(), left_out={failing})
        self.failed = {failing}
        self.check_end('UPDATE', set())

    def catch_up_after_a_failure(self):
        """It fails the stack, and stops no other server's catch-up."""
        self.budgets['max_failures'] = self.max_failures = 0
        first, *others = self.leave_behind([])
        self.let_return(first)
        self.roll_out({first}, left_out=others)
        self.assertIn(first, self.finish('UPDATE', failed=True))

        self.let_return(*others)
        self.roll_out(set(), left_out={first})
        self.assertIn(first, self.finish('UPDATE', failed=True))

    def test_a_rollout_keeps_to_its_order_and_budgets(self):
        # Each walk takes one of each pair, to be short.
        absent = next(self.in_turn(self.rng.choice(SERVERS), self.canary))
        self.operate('CREATE', dead=[absent])
        complete = next(self.in_turn(self.suspend_and_resume,
                                     self.start_again))()
        for step in range(STEPS):
            old = self.model.values
            if self.rng.random() < 0.8:
                self.model.values = model.Values(self.rng.choice('xy'),
                                                 str(step + 2))
            # The engines differ in what a failed stack goes back to.
            rolls_back = (complete and self.model.values != old
                          and self.rng.random() < 0.6)
            complete = self.operate('UPDATE', self.some(0.3), self.some(0.3),
                                    old if rolls_back else None)
            if complete and step and self.rng.random() < 0.2:
                self.suspend_and_resume()
        if self.seed % 2 == 0:
            self.reach_nobody()
        if self.conf.convergence_engine_enabled:
            next(self.in_turn(self.catch_up_after_a_failure,
                              self.catch_up_through_a_hold))()
        self.operate('UPDATE')
        self.assertEqual({}, self.model.behind())
