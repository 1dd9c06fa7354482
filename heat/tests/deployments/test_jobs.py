# SPDX-License-Identifier: Apache-2.0

from unittest import mock

import requests

from heat.db import api as db_api
from heat.db.software import servers
from heat.engine.software import jobs
from heat.engine.software import timeouts
from heat.tests.deployments import running


class JobsTest(running.RunsTest):
    def test_a_run_past_its_limit_is_ended_and_withdrawn(self):
        self.start(timeout=600, delivery_timeout=60)
        self.serve()
        self.pass_time(500)
        running.apply_deadlines(self)
        self.assertEqual([('SERVED', None)], self.history())
        self.pass_time(101)
        running.apply_deadlines(self)
        self.assertEqual([('TIMED_OUT', 'TIMEOUT')], self.history())
        self.assertEqual([], self.published(self.server))

    def test_a_run_that_cannot_be_ended_gives_way_to_others(self):
        self.start(timeout=1)
        self.patchobject(jobs, '_BATCH', new=1)
        time_out = self.patchobject(timeouts, 'time_out',
                                    side_effect=KeyError)
        for seconds, tries in ((2, 1), (1, 1), (10, 2)):
            self.pass_time(seconds)
            running.apply_deadlines(self)
            self.assertEqual(tries, time_out.call_count)

    def test_a_result_after_the_limit_is_kept(self):
        self.start(timeout=1)
        self.serve()
        self.pass_time(2)
        running.apply_deadlines(self)
        self.signal(deploy_status_code=3)
        self.assertEqual([('FAILED', 'LATE_SIGNAL')], self.history())
        self.assertEqual(3, self.show()['output_values']['deploy_status_code'])

    def test_a_push_is_retried_until_it_arrives(self):
        db_api.resource_data_set(self.ctx, self.server.id, 'metadata_put_url',
                                 'http://swift.invalid?temp_url_sig=secret')
        put = self.patchobject(requests, 'put', side_effect=[
            OSError('secret'), OSError('secret'), mock.Mock()])
        running.in_foreground(self)
        run, retry = self.start(), jobs.PushRetrier()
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
        self.patchobject(jobs, 'time')
        for days, kept in ((29, ['SUPERSEDED', 'SUCCEEDED']),
                           (2, ['SUCCEEDED'])):
            self.pass_time(days * 86400)
            jobs.prune(self.ctx)
            self.assertEqual(kept, [state for state, _code in self.history()])

    def test_what_an_older_heat_deleted_is_let_go(self):
        self.start()
        jobs.remove_orphans(self.ctx)
        self.assertEqual([('PUBLISHED', None)], self.history())
        db_api.software_deployment_delete(self.ctx, self.uuid)
        db_api.resource_delete(self.ctx, self.server.id)
        jobs.remove_orphans(self.ctx)
        self.assertEqual([('CANCELLED', 'DEPLOYMENT_DELETED')], self.history())
        self.assertEqual([], servers.of_resource(self.ctx, self.server.id))
