# SPDX-License-Identifier: Apache-2.0

import time
from unittest import mock

import requests

from heat.db import api as db_api
from heat.db.deployments import leases
from heat.db.deployments import servers
from heat.engine.deployments import supervisor
from heat.tests.deployments import base
from heat.tests.deployments import runs


class SupervisorTest(base.EngineTest):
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
        supervisor.apply_deadlines(self.ctx)
        self.assertEqual([('SERVED', None)], self.history())
        self.pass_time(101)
        supervisor.apply_deadlines(self.ctx)
        self.assertEqual([('TIMED_OUT', 'TIMEOUT')], self.history())
        self.assertEqual([], self.published(self.server))

    def test_a_push_is_retried_until_it_arrives(self):
        db_api.resource_data_set(self.ctx, self.server.id, 'metadata_put_url',
                                 'http://swift.invalid?temp_url_sig=secret')
        put = self.patchobject(requests, 'put', side_effect=[
            OSError('secret'), OSError('secret'), mock.Mock()])
        pool = self.patch('concurrent.futures.ThreadPoolExecutor')
        pool().submit = lambda work, *args: work(*args) or mock.Mock()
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
