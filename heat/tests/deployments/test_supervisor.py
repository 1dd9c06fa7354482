# SPDX-License-Identifier: Apache-2.0

import threading
from unittest import mock

import futurist
import sqlalchemy

from heat.db.software import leases
from kombu import exceptions as kombu_errors
import oslo_messaging

from heat.common import outages
from heat.engine.convergence import supervisor
from heat.tests.deployments import base


class OutagesTest(base.EngineTest):
    def test_a_broker_that_refuses_a_connection_is_away(self):
        self.assertTrue(outages.caused(kombu_errors.OperationalError()))

    def test_a_statement_that_failed_elsewhere_is_a_fault(self):
        self.assertFalse(outages.caused(
            oslo_messaging.RemoteError('OperationalError')))


class LanesTest(base.EngineTest):
    def test_a_job_that_hangs_holds_up_only_its_own_lane(self):
        unstuck, done = threading.Event(), threading.Event()
        self.addCleanup(unstuck.set)
        work, again = supervisor.Lanes(), mock.Mock()
        work.start('a', lambda cnxt: unstuck.wait(60))
        work.start('a', again)
        work.start('b', lambda cnxt: done.set())
        self.assertTrue(done.wait(30))
        again.assert_not_called()


class SupervisorTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.working = set()

        def repeat(_filtered, job):
            self.working.add(job.work)
            return mock.Mock(stop=lambda: self.working.remove(job.work))

        self.patchobject(supervisor, 'repeat', side_effect=repeat)

    def engine_named(self, name):
        return supervisor.Supervisor(name, [supervisor.Job(name)])

    def test_one_engine_does_the_jobs_until_its_lease_runs_out(self):
        first, second = map(self.engine_named, 'ab')
        first.renew(self.ctx)
        second.renew(self.ctx)
        self.assertEqual({'a'}, self.working)
        self.pass_time(60)
        second.renew(self.ctx)
        first.renew(self.ctx)
        self.assertEqual({'b'}, self.working)

    def test_an_engine_that_stops_hands_over_at_once(self):
        first, second = map(self.engine_named, 'ab')
        first.renew(self.ctx)
        first.stop()
        second.renew(self.ctx)
        self.assertEqual({'b'}, self.working)

    def test_nothing_is_done_if_the_lease_cannot_be_read(self):
        engine = self.engine_named('a')
        engine.renew(self.ctx)
        self.patchobject(leases, 'hold', side_effect=OSError)
        self.assertRaises(OSError, engine.renew, self.ctx)
        self.assertEqual(set(), self.working)

    def test_only_due_jobs_start_and_one_that_fails_stops_no_other(self):
        self.patchobject(supervisor, 'futures').ThreadPoolExecutor = (
            lambda _at_once: futurist.SynchronousExecutor())
        work = [mock.Mock(side_effect=OSError), mock.Mock(), mock.Mock()]
        supervisor.Supervisor('a', [
            supervisor.Job(each, only_if=sqlalchemy.literal(is_due))
            for each, is_due in zip(work, (True, False, True))
        ]).start_due_jobs(self.ctx)
        self.assertEqual([1, 0, 1], [each.call_count for each in work])


class RepeatTest(base.EngineTest):
    def test_a_job_that_fails_is_done_again(self):
        done = threading.Semaphore(0)

        def work(cnxt):
            done.release()
            raise OSError()

        worker = supervisor.repeat(supervisor.Job(work, 0.01))
        self.addCleanup(worker.wait, 30)
        self.addCleanup(worker.stop)
        for _time in range(2):
            self.assertTrue(done.acquire(timeout=30))


class LeaseTest(base.EngineTest):
    def hold(self, engine_id, name='job'):
        return leases.hold(self.ctx, name, engine_id, 60)

    def test_it_is_one_engines_for_as_long_as_that_renews_it(self):
        for _ in range(3):
            self.assertEqual([True, False], [self.hold('a'), self.hold('b')])
            self.pass_time(40)
        self.assertTrue(self.hold('b', 'another job'))
        self.pass_time(40)
        self.assertEqual([True, False], [self.hold('b'), self.hold('a')])

    def test_only_its_holder_releases_it(self):
        self.hold('a')
        leases.release(self.ctx, 'job', 'b')
        self.assertFalse(self.hold('b'))
        leases.release(self.ctx, 'job', 'a')
        self.assertTrue(self.hold('b'))

    def test_of_two_that_read_together_one_wins(self):
        self.hold('dead')
        self.pass_time(61)
        expired = leases.get(self.ctx, 'job')
        self.assertTrue(self.hold('a'))
        self.patchobject(leases, 'get', side_effect=[expired, None])
        self.assertEqual([False, False], [self.hold('b'), self.hold('c')])
