# SPDX-License-Identifier: Apache-2.0

from concurrent import futures
import threading

from heat.db import api as db_api
from heat.engine import scheduler
from heat.engine import service
from heat.engine import stack as parser
from heat.engine import template
from heat.engine.waiting import parking
from heat.engine.waiting import wake_ups
from heat.engine.waiting import watches
from heat.rpc import namespaces
from heat.tests.deployments import base
from heat.tests import utils

SUBJECT = ('a-stack', 'a-resource')


class WakeUpsTest(base.EngineTest):
    def test_a_watch_is_due_at_first_and_on_its_own_news(self):
        with watches.Watch([SUBJECT], 3600) as watch:
            self.assertEqual([True, False], [watch.due(), watch.due()])
            watches.notify(('a-stack', 'another'))
            self.assertFalse(watch.due())
            watches.notify(SUBJECT)
            self.assertEqual([True, False], [watch.due(), watch.due()])
        self.assertFalse(watches.sleep(1))

    def test_a_watch_is_due_without_news_in_the_end(self):
        with watches.Watch([SUBJECT], 0) as watch:
            self.assertEqual([True, True], [watch.due(), watch.due()])

    def test_waiters_leave_the_pool_and_wake(self):
        scheduler.ENABLE_SLEEP = True
        news, woken = threading.Event(), []

        def task():
            with watches.Watch([SUBJECT], 3600):
                yield
                while not news.is_set():
                    yield
            woken.append(True)

        @parking.parkable
        def handler(service, cnxt):
            scheduler.TaskRunner(task)(wait_time=120)

        with futures.ThreadPoolExecutor(1) as pool:
            for _ in range(3):
                pool.submit(handler, None, self.ctx).result(60)
        self.assertEqual([], woken)
        news.set()
        watches.notify(SUBJECT)
        parking.wait_for_all()
        self.assertEqual(3, len(woken))

    def test_an_error_before_parking_reaches_the_caller(self):
        scheduler.ENABLE_SLEEP = True
        handler = parking.parkable(lambda service, cnxt: 1 / 0)
        self.assertRaises(ZeroDivisionError, handler, None, self.ctx)

    def watched_nested_stack(self, convergence):
        empty = {'heat_template_version': 'wallaby'}
        parent = utils.parse_stack(empty)
        nested = parser.Stack(self.ctx, f'in-{parent.id}',
                              template.Template(empty), owner_id=parent.id,
                              parent_resource='group', convergence=convergence)
        nested.store()
        watch = watches.Watch([(parent.id, 'group')], 3600).__enter__()
        self.addCleanup(watch.__exit__)
        watch.due()
        return nested, watch

    def test_a_cancelled_nested_stack_wakes_its_parent(self):
        nested, watch = self.watched_nested_stack(convergence=True)
        # A cancel loads it like this.
        bare = parser.Stack.load(self.ctx, nested.id, load_template=False)
        bare.state_set(bare.CREATE, bare.FAILED, 'cancelled')
        self.assertTrue(watch.due())

    def test_the_parent_is_woken_after_the_purge(self):
        for end in (parser.Stack.mark_complete,
                    lambda stack: stack.mark_failed('It broke')):
            nested, watch = self.watched_nested_stack(convergence=True)
            purge = self.patchobject(
                nested, 'purge_db',
                side_effect=lambda: self.assertFalse(watch.due()))
            end(nested)
            purge.assert_called_once_with()
            self.assertTrue(watch.due())

    def test_a_legacy_update_wakes_the_parent_as_it_unlocks(self):
        nested, watch = self.watched_nested_stack(convergence=False)
        nested.action, nested.status = nested.UPDATE, nested.COMPLETE
        threads = service.ThreadGroupManager()
        thread = self.patchobject(threads, 'start').return_value
        threads.start_with_lock(self.ctx, nested, 'an-engine', nested.store)
        self.assertFalse(watch.due())
        on_end, = thread.link.call_args.args
        on_end(thread)
        self.assertTrue(watch.due())

    def test_only_the_engine_with_the_lock_is_told(self):
        server = self.make_server()
        client = self.patchobject(namespaces, 'client')
        with server.lock('converging'):
            wake_ups.send(self.ctx, self.stack.id, 'another')
            wake_ups.send(self.ctx, self.stack.id, 'server')
        db_api.stack_lock_create(self.ctx, self.stack.id, 'legacy')
        wake_ups.send(self.ctx, self.stack.id, 'server')
        self.assertEqual(['converging', 'legacy'],
                         [call.kwargs['server'] for call in
                          client.call_args_list])
