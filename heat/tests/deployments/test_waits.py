# SPDX-License-Identifier: Apache-2.0

"""Resources that rest, on the real tables, with a queue for a broker."""

import collections
import copy
from unittest import mock

import futurist
import sqlalchemy

from heat.db import api as db_api
from heat.db.software import recoveries
from heat.db.software import waits as db_waits
from heat.engine.convergence import nodes
from heat.engine.convergence import waiter
from heat.engine.convergence import wake_ups
from heat.engine import environment
from heat.engine import properties
from heat.engine import resource
from heat.engine import scheduler
from heat.engine import stack as parser
from heat.engine import template
from heat.rpc import software as rpc
from heat.tests.deployments import base
from heat.tests.deployments import test_steps
from heat.tests.deployments import waits
from heat.tests import utils


class RestingTest(test_steps.TraversalTest):
    pass_time = base.EngineTest.pass_time

    def setUp(self):
        super().setUp()
        self.stub_auth()
        self.patch('heat.engine.clients.os.heat_plugin.HeatClientPlugin.'
                   'url_for', return_value='http://heat.invalid/v1')
        self.resumes = []
        self.patchobject(rpc, 'client').return_value.cast = (
            lambda cnxt, method, wait_ids: self.resumes.append(wait_ids))
        self.patchobject(nodes, 'futures').ThreadPoolExecutor = (
            lambda _at_once: futurist.SynchronousExecutor())
        self.patch('heat.common.service_utils.engine_alive')
        sleeps = collections.Counter()

        def sleep(task, seconds):
            sleeps[task] += 1
            self.assertLess(sleeps[task], 10, 'It polls, and does not rest')

        self.patchobject(scheduler.TaskRunner, '_sleep', new=sleep)

    def work(self):
        super().work()
        while self.resumes:
            self.service.namespaces[0].resume(utils.dummy_context(),
                                              self.resumes.pop(0))
            super().work()

    def supervise(self, after=0):
        self.pass_time(after)
        wake_ups.send_all(self.ctx)
        self.work()

    def load(self):
        self.stack = parser.Stack.load(self.ctx, self.stack.id,
                                       force_reload=True)
        self.stack.thread_group_mgr = self.service.thread_group_mgr
        return self.stack

    def update(self, body, action='UPDATE'):
        self.load().converge_stack(template.Template(copy.deepcopy(body)),
                                   action)
        self.work()

    def resource(self, name):
        row, = (row for row in recoveries.resources(
            self.ctx, self.stack.id).values() if row.name == name)
        return row

    def waits(self):
        with db_api.context_manager.reader.using(self.ctx) as session:
            return session.scalars(sqlalchemy.select(db_waits.Wait.id)).all()

    def assertEnds(self, state, reason=''):
        super().assertEnds(state, reason)
        if not state.endswith('IN_PROGRESS'):
            self.assertEqual([], self.waits())


def gates(*names, key='first'):
    return waits.template(**{
        name: {'type': 'Test::Gate', 'properties': {'key': key}}
        for name in names})


class GateTest(RestingTest):
    """A gate waits until the test has opened it, with the key that it has."""

    in_bulk = False

    def setUp(self):
        super().setUp()
        self.opened, self.looks, self.cancels = set(), [], []
        self.after_look = lambda: None
        test = self

        class Gate(waiter.Waiter):
            properties_schema = {
                'key': properties.Schema('String', update_allowed=True)}
            goes_in_bulk = self.in_bulk

            def handle_create(self):
                test.calls.append((self.name, self.properties['key']))

            def handle_update(self, definition, tmpl_diff, prop_diff):
                self.take_properties(definition)
                self.handle_create()

            def needs_replace_failed(self):
                return False

            def check_create_complete(self, cookie):
                test.looks.append(self.name)
                is_open = (self.name, self.properties['key']) in test.opened
                test.after_look()
                return is_open or self.step.rest()

            def handle_create_cancel(self, cookie):
                test.cancels.append(self.superseded)

            check_update_complete = check_create_complete

        resource._register_class('Test::Gate', Gate)

    def begin(self, body=None, **options):
        self.create(body or gates('a'), **options)
        self.work()
        self.assertEnds('CREATE_IN_PROGRESS')

    def open(self, name='a', key='first'):
        self.opened.add((name, key))
        wake_ups.wake(self.ctx, self.stack.id, name)


class WaitTest(GateTest):
    scenarios = [('alone', {'in_bulk': False}), ('bulk', {'in_bulk': True})]

    def test_it_holds_no_engine_and_any_other_carries_on(self):
        body = gates('a')
        body['resources']['b'] = {'type': 'Test::Work', 'depends_on': 'a'}
        self.begin(body)
        row = self.resource('a')
        self.assertEqual(('IN_PROGRESS', None), (row.status, row.engine_id))
        self.new_engine()
        self.open()
        self.work()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', 'first'), ('b', False)], self.calls)

    def test_it_is_looked_at_only_on_its_own_news(self):
        self.begin(gates('a', 'b'))
        self.looks.clear()
        self.supervise(after=1800)
        self.open('b')
        self.work()
        self.assertEqual(['b'], self.looks)

    def test_news_that_comes_while_it_is_in_hand_is_not_lost(self):
        for times_rested in (0, 1):
            self.opened.clear()
            actions = [self.open, *[lambda: wake_ups.wake(
                self.ctx, self.stack.id, 'a')] * times_rested]
            self.after_look = lambda: actions and actions.pop()()
            self.create(gates('a'))
            self.work()
            self.assertEnds('CREATE_COMPLETE')

    def test_news_that_its_maker_does_not_pass_on(self):
        self.begin()
        with mock.patch.object(db_waits, 'backlog', side_effect=OSError):
            self.open()
        self.assertEqual([], self.resumes)
        self.supervise()
        self.assertEnds('CREATE_COMPLETE')

    def test_a_lost_message_is_sent_again_after_a_while(self):
        self.begin()
        self.open()
        self.resumes.clear()
        self.supervise(after=1)
        self.assertEnds('CREATE_IN_PROGRESS')
        self.supervise(after=15)
        self.assertEnds('CREATE_COMPLETE')

    def test_of_two_engines_that_are_sent_it_one_works_on_it(self):
        self.begin()
        self.open()
        self.looks.clear()
        self.resumes *= 3
        self.after_look = lambda: self.service.namespaces[0].resume(
            self.ctx, self.resumes.pop())
        self.work()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual(['a'], self.looks)

    def test_a_node_that_is_sent_again_while_it_rests_is_not_begun_again(self):
        self.begin()
        self.service.check_resource(self.ctx, self.resource('a').id,
                                    self.row().current_traversal, {}, True,
                                    None)
        self.open()
        self.work()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', 'first')], self.calls)

    def test_the_stacks_timeout_needs_no_news(self):
        self.begin(gates('a', 'b'), timeout_mins=1)
        self.supervise(after=50)
        self.assertEnds('CREATE_IN_PROGRESS')
        self.supervise(after=20)
        self.assertEnds('CREATE_FAILED', 'Timed out')
        self.assertEqual([False, False], self.cancels)

    def test_a_cancel(self):
        self.begin()
        self.service.stop_traversal(self.load())
        self.service.stop_all_workers(self.stack)
        self.work()
        self.assertEnds('CREATE_FAILED', 'cancelled')
        self.assertEqual(('FAILED', [False]),
                         (self.resource('a').status, self.cancels))

    def test_an_update_that_wants_something_else_takes_over(self):
        self.begin()
        self.update(gates('a', key='second'))
        self.assertEqual(([True], [('a', 'first'), ('a', 'second')]),
                         (self.cancels, self.calls))
        self.open(key='second')
        self.work()
        self.assertEnds('UPDATE_COMPLETE')

    def test_an_update_that_wants_the_same_waits_with_it(self):
        self.begin()
        self.update(gates('a'))
        self.assertEnds('UPDATE_IN_PROGRESS')
        self.open()
        self.work()
        self.assertEnds('UPDATE_COMPLETE')
        self.assertEqual(([], [('a', 'first')]), (self.cancels, self.calls))

    def test_an_update_that_comes_before_it_has_come_to_rest(self):
        actions = [lambda: self.update(gates('a', key='second'))]
        self.after_look = lambda: actions and actions.pop()()
        self.opened.add(('a', 'second'))
        self.create(gates('a'))
        self.work()
        self.assertEnds('UPDATE_COMPLETE')

    def test_an_update_that_removes_it(self):
        self.begin()
        self.update(gates())
        self.assertEnds('UPDATE_COMPLETE')

    def test_a_hook_holds_no_engine_either(self):
        hooks = ['pre-create', 'post-create']
        self.opened.add(('a', 'first'))
        self.begin(env=environment.Environment(
            {'resource_registry': {'resources': {'a': {'hooks': hooks}}}}))
        for handled, hook in enumerate(hooks):
            self.assertEnds('CREATE_IN_PROGRESS')
            self.assertEqual(handled, len(self.calls))
            self.load()['a'].signal({'unset_hook': hook})
            self.work()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', 'first')], self.calls)


class CrowdTest(GateTest):
    in_bulk = True

    def test_news_of_a_crowd_goes_in_batches(self):
        names = [f'r{number}' for number in range(60)]
        self.begin(gates(*names))
        for name in names[:40]:
            self.open(name)
        self.assertEqual([25], list(map(len, self.resumes)))
        self.supervise()
        self.assertEqual(20, len(self.waits()))
        for name in names[40:]:
            self.open(name)
        self.supervise()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual(60, len(self.calls))
