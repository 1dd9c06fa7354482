# SPDX-License-Identifier: Apache-2.0

from oslo_utils import timeutils

from heat.db.software import engines
from heat.db.software import servers as db_servers
from heat.engine.convergence import downtime
from heat.engine.software import reachability
from heat.tests.deployments import running


class DowntimeTest(running.RunsTest):
    """By default, a server is silent four minutes after its last poll."""

    def setUp(self):
        super().setUp()
        self.live(0)
        self.pass_time(3)
        db_servers.update(self.ctx, self.server_record().row,
                          {'last_poll_at': timeutils.utcnow()})

    def live(self, seconds, apis=('heat-api', 'heat-api-cfn')):
        for passed in range(0, seconds + 1, 10):
            self.pass_time(10 if passed else 0)
            for name in apis:
                downtime.note_api(self.ctx, name)

    def judged(self):
        verdict, = reachability.judge_all(self.ctx, self.ctx.project_id,
                                          [self.server.resource_id]).values()
        return verdict.reachability

    def test_a_server_gets_its_time_again_after_an_outage(self):
        self.live(300, ['heat-api'])
        self.assertEqual('ONLINE', self.judged())
        self.live(20)
        self.pass_time(7200)
        self.assertEqual('ONLINE', self.judged())
        self.live(230)
        self.assertEqual('ONLINE', self.judged())
        self.live(20)
        self.assertEqual('SILENT', self.judged())

    def test_one_that_was_silent_before_stays_so(self):
        self.live(260)
        self.pass_time(300)
        self.assertEqual('SILENT', self.judged())
        self.live(10)
        self.assertEqual('SILENT', self.judged())

    def test_an_api_that_was_switched_off_excuses_nobody(self):
        self.live(3700, ['heat-api'])
        self.assertEqual('SILENT', self.judged())

    def test_a_time_limit_waits_for_the_api(self):
        engines.add(self.ctx, 'engine', 'host')
        engines.set_reachable(self.ctx, 'engine', after_downtime=True)
        self.start(timeout=200)
        for seconds, apis, state in (
                (300, ['heat-api'], 'PUBLISHED'),
                (100, ['heat-api', 'heat-api-cfn'], 'PUBLISHED'),
                (30, ['heat-api', 'heat-api-cfn'], 'TIMED_OUT')):
            self.live(seconds, apis)
            engines.set_reachable(self.ctx, 'engine', after_downtime=False)
            running.apply_deadlines(self)
            self.assertEqual(state, self.history()[0][0])

    def test_a_time_limit_waits_while_a_report_is_late(self):
        engines.add(self.ctx, 'engine', 'host')
        engines.set_reachable(self.ctx, 'engine', after_downtime=True)
        self.live(130)
        self.start(timeout=8)
        self.pass_time(10)
        for state in ('PUBLISHED', 'TIMED_OUT'):
            engines.set_reachable(self.ctx, 'engine', after_downtime=False)
            running.apply_deadlines(self)
            self.assertEqual(state, self.history()[0][0])
            self.live(0)

    def test_a_script_that_outlasts_its_run_keeps_its_server_busy(self):
        self.start(timeout=1)
        self.serve()
        self.live(300)
        running.apply_deadlines(self)
        self.assertEqual([('TIMED_OUT', 'TIMEOUT')], self.history())
        self.assertEqual('BUSY', self.judged())
        self.assertEqual({self.server.resource_id}, reachability.absent(
            self.ctx, self.ctx.project_id, [self.server.resource_id]))
