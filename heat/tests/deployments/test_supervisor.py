# SPDX-License-Identifier: Apache-2.0

import threading
import time
from unittest import mock

import requests

from heat.db import api as db_api
from heat.db.deployments import leases
from heat.db.deployments import servers
from heat.engine.deployments import lanes
from heat.engine.deployments import service
from heat.engine.deployments import supervisor
from heat.tests.deployments import base
from heat.tests.deployments import runs


class LanesTest(base.EngineTest):
    def test_a_job_that_hangs_holds_up_only_its_own_lane(self):
        unstuck, done = threading.Event(), threading.Event()
        self.addCleanup(unstuck.set)
        work, again = lanes.Lanes(), mock.Mock()
        work.start('a', lambda cnxt: unstuck.wait(60))
        work.start('a', again)
        work.start('b', lambda cnxt: done.set())
        self.assertTrue(done.wait(30))
        again.assert_not_called()


class SupervisorTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        runs.in_foreground(self)

    def test_one_engine_does_the_duties_until_its_lease_runs_out(self):
        duties = {name: mock.Mock() for name in 'ab'}
        first, second = (supervisor.Supervisor(name, [duty])
                         for name, duty in duties.items())
        first.do_duties()
        second.do_duties()
        self.assertEqual([1, 0], [duties[name].call_count for name in 'ab'])
        self.pass_time(60)
        self.patchobject(time, 'monotonic', return_value=time.monotonic() + 60)
        second.do_duties()
        first.do_duties()
        self.assertEqual([1, 1], [duties[name].call_count for name in 'ab'])

    def test_a_duty_that_fails_stops_no_other(self):
        duties = [mock.Mock(side_effect=OSError), mock.Mock()]
        supervisor.Supervisor('a', duties).do_duties()
        duties[1].assert_called_once()

    def test_nothing_is_done_if_the_lease_cannot_be_read(self):
        self.patchobject(leases, 'hold', side_effect=OSError)
        duty = mock.Mock()
        supervisor.Supervisor('a', [duty, duty]).do_duties()
        duty.assert_not_called()


class DutiesTest(runs.RunsTest):
    def test_a_run_past_its_limit_is_ended_and_withdrawn(self):
        self.start(timeout=600, delivery_timeout=60)
        self.serve()
        self.pass_time(500)
        runs.apply_deadlines(self)
        self.assertEqual([('SERVED', None)], self.history())
        self.pass_time(101)
        runs.apply_deadlines(self)
        self.assertEqual([('TIMED_OUT', 'TIMEOUT')], self.history())
        self.assertEqual([], self.published(self.server))

    def test_a_run_that_cannot_be_ended_gives_way_to_others(self):
        self.start(timeout=1)
        self.patchobject(supervisor, '_BATCH', new=1)
        time_out = self.patchobject(service, 'time_out', side_effect=KeyError)
        for seconds, tries in ((2, 1), (1, 1), (10, 2)):
            self.pass_time(seconds)
            runs.apply_deadlines(self)
            self.assertEqual(tries, time_out.call_count)

    def test_a_result_after_the_limit_is_kept(self):
        self.start(timeout=1)
        self.serve()
        self.pass_time(2)
        runs.apply_deadlines(self)
        self.signal(deploy_status_code=3)
        self.assertEqual([('FAILED', 'LATE_SIGNAL')], self.history())
        self.assertEqual(3, self.show()['output_values']['deploy_status_code'])

    def test_a_push_is_retried_until_it_arrives(self):
        db_api.resource_data_set(self.ctx, self.server.id, 'metadata_put_url',
                                 'http://swift.invalid?temp_url_sig=secret')
        put = self.patchobject(requests, 'put', side_effect=[
            OSError('secret'), OSError('secret'), mock.Mock()])
        runs.in_foreground(self)
        run, retry = self.start(), supervisor.PushRetrier()
        for _ in range(4):
            self.pass_time(60)
            retry(self.ctx)
        self.assertEqual(3, put.call_count)
        self.assertIn(run.config_id, put.call_args.args[1])
        self.assertNotIn('secret', self.LOG.output)

    def test_history_is_kept_for_30_days_and_the_last_run_for_ever(self):
        self.start()
        self.start()
        self.signal()
        for days, kept in ((29, ['SUPERSEDED', 'SUCCEEDED']),
                           (2, ['SUCCEEDED'])):
            self.pass_time(days * 86400)
            supervisor.Pruner()(self.ctx)
            self.assertEqual(kept, [state for state, _code in self.history()])

    def test_what_an_older_heat_deleted_is_let_go(self):
        self.start()
        supervisor.remove_orphans(self.ctx)
        self.assertEqual([('PUBLISHED', None)], self.history())
        db_api.software_deployment_delete(self.ctx, self.uuid)
        db_api.resource_delete(self.ctx, self.server.id)
        supervisor.remove_orphans(self.ctx)
        self.assertEqual([('CANCELLED', 'DEPLOYMENT_DELETED')], self.history())
        self.assertEqual([], servers.of_resource(self.ctx, self.server.id))
