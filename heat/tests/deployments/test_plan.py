# SPDX-License-Identifier: Apache-2.0

import dataclasses
import itertools
import random
import types

from heat.engine.software.rules import plan
from heat.engine.software.rules import states
from heat.tests import common

Do, Step = plan.Do, plan.Step
HELD = states.Code.HELD
ACTIONS = ('CREATE', 'UPDATE', 'DELETE', 'SUSPEND', 'RESUME')
FAILURES = ('FAILED', 'TIMED_OUT', 'CANCELLED')


@dataclasses.dataclass
class History:
    latest: object = None
    last_attempt: object = None
    deferred: object = None


class Deployment:
    """Carries out plans, and keeps the runs that they lead to."""

    def __init__(self, triggers=ACTIONS):
        self.triggers, self.history = triggers, History()
        self._clock = itertools.count(1)

    def plan(self, action, content, **flags):
        return plan.next_step(action, self.history, plan.Wanted(
            self.triggers, content, definition=content, **flags))

    def do(self, action, content, ending='SUCCEEDED', **flags):
        step = self.plan(action, content, **flags)
        run = types.SimpleNamespace(
            action=step.action, state='DEFERRED', code=step.code,
            content=content, definition=content, baseline=None,
            created_at=next(self._clock), ended_at=None)
        if step.do is Do.ISSUE:
            self._keep(latest=run)
            if step.action in ('CREATE', 'UPDATE', 'DELETE'):
                self._keep(last_attempt=run, deferred=None)
        elif step.do is Do.DEFER:
            self._keep(deferred=run)
        elif step.do in (Do.NOTHING, Do.AWAIT) and action == 'UPDATE' and (
                step.action != 'RESUME'):
            self._keep(deferred=None)
        if step.do in (Do.ISSUE, Do.AWAIT):
            self.end(ending)
        return step

    def end(self, state):
        self.history.latest.state = state
        if state != 'PUBLISHED':
            self.history.latest.ended_at = next(self._clock)

    def _keep(self, **runs):
        self.history = dataclasses.replace(self.history, **runs)

    def behind(self):
        return plan.behind(self.history, self.triggers)


def created(triggers=ACTIONS):
    deployment = Deployment(triggers)
    deployment.do('CREATE', 'a')
    return deployment


class AfterAFailureTest(common.HeatTestCase):
    scenarios = [(ending, {'ending': ending}) for ending in FAILURES]

    def test_create(self):
        deployment = Deployment()
        deployment.do('CREATE', 'a', self.ending)
        self.assertEqual('CREATE', deployment.behind())
        self.assertEqual(Step(Do.ISSUE, 'CREATE'),
                         deployment.do('UPDATE', 'b', changed=True))
        self.assertEqual(Step(Do.NOTHING), deployment.plan('UPDATE', 'b'))

    def test_update_even_if_the_values_go_back(self):
        deployment = created()
        deployment.do('UPDATE', 'b', self.ending)
        self.assertEqual(Step(Do.ISSUE, 'UPDATE'),
                         deployment.plan('UPDATE', 'a'))

    def test_resume_then_update_if_something_has_changed(self):
        for content, following in (('a', None), ('b', 'UPDATE')):
            deployment = created()
            deployment.do('RESUME', 'a', self.ending)
            self.assertEqual(
                ['RESUME', following],
                [deployment.do('UPDATE', content).action for _ in range(2)])

    def test_delete_or_create_if_it_is_wanted_again(self):
        deployment = created()
        deployment.do('DELETE', 'a', self.ending)
        self.assertEqual(Step(Do.ISSUE, 'DELETE', needs_create=True),
                         deployment.plan('DELETE', 'a'))
        self.assertEqual(Step(Do.ISSUE, 'CREATE'),
                         deployment.plan('UPDATE', 'a'))


class DeleteValuesTest(common.HeatTestCase):
    def test_a_run_that_succeeded_after_its_update_had_ended(self):
        deployment = created()
        deployment.do('UPDATE', 'b')
        self.assertEqual([True, False], [
            plan.has_other_values(deployment.history, ACTIONS, stored)
            for stored in 'ab'])

    def test_with_no_update_the_templates_unless_the_create_was_late(self):
        triggers = 'CREATE', 'DELETE'
        history = created(triggers).history
        self.assertFalse(plan.has_other_values(history, triggers, 'b'))
        history.last_attempt.code = states.Code.LATE_SIGNAL
        self.assertTrue(plan.has_other_values(history, triggers, 'b'))


class HoldTest(common.HeatTestCase):
    def test_a_create_runs_once_on_release(self):
        deployment = Deployment()
        self.assertEqual(Step(Do.DEFER, 'CREATE', HELD),
                         deployment.do('CREATE', 'a', obstacle=HELD))
        deployment.do('UPDATE', 'b', obstacle=HELD, changed=True)
        self.assertEqual(
            ['CREATE', None],
            [deployment.do('UPDATE', 'b').action for _ in range(2)])

    def test_a_change_and_its_reverse_run_nothing(self):
        deployment = created()
        for content in 'ba':
            deployment.do('UPDATE', content, obstacle=HELD, changed=True)
        self.assertEqual(Step(Do.NOTHING), deployment.plan('UPDATE', 'a'))

    def test_other_actions_are_skipped_and_not_made_up_for(self):
        for action in ('DELETE', 'SUSPEND', 'RESUME'):
            deployment = created()
            self.assertEqual(Step(Do.SKIP, action, HELD),
                             deployment.do(action, 'a', obstacle=HELD))
            self.assertEqual(Step(Do.NOTHING), deployment.plan('UPDATE', 'a'))

    def test_an_interrupted_run_is_owed_unless_the_server_finishes_it(self):
        for ending, owed in (('PUBLISHED', Step(Do.AWAIT, 'CREATE')),
                             ('LOST', Step(Do.ISSUE, 'CREATE')),
                             ('FAILED', Step(Do.ISSUE, 'CREATE')),
                             ('SUCCEEDED', Step(Do.NOTHING))):
            deployment = Deployment()
            deployment.do('CREATE', 'a', 'PUBLISHED')
            deployment.do('UPDATE', 'a', obstacle=HELD)
            deployment.end(ending)
            self.assertEqual(owed, deployment.plan('UPDATE', 'a'))


class ObstacleTest(common.HeatTestCase):
    def test_a_hold_comes_first_and_only_a_change_waits_for_its_batch(self):
        for action, is_held, awaits_batch, is_away, code in (
                ('UPDATE', True, True, True, 'HELD'),
                ('UPDATE', False, True, True, 'NOT_REACHED'),
                ('DELETE', False, True, True, 'UNREACHABLE'),
                ('DELETE', False, True, False, None)):
            self.assertEqual(code, plan.obstacle(action, is_held, awaits_batch,
                                                 is_away))

    def test_a_replacement_waits_for_the_release(self):
        deployment = created()
        self.assertEqual(
            Step(Do.DEFER, 'CREATE', 'WOULD_REPLACE'),
            deployment.do('UPDATE', 'b', replaces=True, obstacle=HELD))
        self.assertEqual(Step(Do.REPLACE),
                         deployment.plan('UPDATE', 'b', replaces=True))

    def test_a_delete_does_not_undo_a_successor(self):
        self.assertEqual(Step(Do.SKIP, 'DELETE', 'WOULD_UNDO'),
                         created().plan('DELETE', 'a', would_undo=True))


class AnyHistoryTest(common.HeatTestCase):
    def lives(self, actions=ACTIONS[1:]):
        """Yield deployments with a random past, and what is wanted next."""
        rng = random.Random(5)
        for _ in range(2000):
            deployment = Deployment(rng.sample(ACTIONS, rng.randint(1, 5)))
            last = None
            for action in ['CREATE'] + rng.choices(actions,
                                                   k=rng.randint(0, 5)):
                content = rng.choice('ab')
                deployment.do(
                    action, content, changed=last not in (None, content),
                    ending=rng.choice(('SUCCEEDED', 'SUCCEEDED', 'PUBLISHED',
                                       *FAILURES)),
                    obstacle=HELD if rng.random() < 0.3 else None)
                last = content
            yield deployment, last, rng

    def test_planning_again_waits_for_the_same_run(self):
        for deployment, _last, rng in self.lives():
            action, content = rng.choice(ACTIONS[1:]), rng.choice('ab')
            first = deployment.do(action, content, 'PUBLISHED')
            if first.action in ACTIONS[:3] or not deployment.history.deferred:
                again = deployment.plan(action, content)
                self.assertEqual(
                    (Do.AWAIT if first.action else first.do, first.action),
                    (again.do, again.action))

    def test_nothing_is_owed_after_a_success_with_what_is_wanted(self):
        for deployment, _last, rng in self.lives():
            content, changed = rng.choice('ab'), rng.random() < 0.5
            step = deployment.do('UPDATE', content, changed=changed)
            if step.action == 'RESUME':
                deployment.do('UPDATE', content, changed=changed)
            self.assertEqual(
                Step(Do.NOTHING),
                deployment.plan('UPDATE', content, changed=changed))
            self.assertIsNone(deployment.history.deferred)

    def test_nothing_runs_while_held_or_on_an_action_not_listed(self):
        for deployment, content, _rng in self.lives():
            for action in ACTIONS:
                self.assertNotIn(
                    deployment.plan(action, content, obstacle=HELD).do,
                    (Do.ISSUE, Do.AWAIT))
                self.assertIn(deployment.plan(action, content).action,
                              (None, *deployment.triggers))

    def test_what_is_shown_is_what_the_release_runs(self):
        for deployment, content, rng in self.lives(['UPDATE']):
            deployment.do('UPDATE', content, obstacle=HELD)
            latest = deployment.history.latest
            if latest and deployment.history.deferred and rng.random() < 0.3:
                deployment.end('SUCCEEDED')
            self.assertEqual(deployment.plan('UPDATE', content).action,
                             deployment.behind())
