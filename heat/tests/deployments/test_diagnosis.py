# SPDX-License-Identifier: Apache-2.0

import dataclasses
import itertools
import random

from heat.db import api as db_api
from heat.db import server_polls
from heat.engine.deployments import diagnosis
from heat.engine.deployments import polls
from heat.tests import common
from heat.tests.deployments import base

FACTS = diagnosis.Facts('a-server', 'run', 'script', 100,
                        diagnosis.Route.POLLED, polls.Polls())


class DiagnoseTest(common.HeatTestCase):
    def diagnose(self, **facts):
        return diagnosis.diagnose(dataclasses.replace(FACTS, **facts))

    def test_each_case_has_its_own_words(self):
        before = polls.Polls(90)
        served = polls.Polls(110, 0.1, {'run': 110})
        for code, words, facts in (
                ('NEVER_POLLED', 'never polled', {}),
                ('NOT_SERVED', 'before this run', {'polls': before}),
                ('NOT_SERVED', 'deployment d,',
                 {'polls': before, 'busy_with': 'd'}),
                ('NOT_SERVED', 'took 12 s', {'polls': polls.Polls(90, 12.5)}),
                ('SERVED', 'no further poll', {'polls': served}),
                ('SERVED', "missing 'script' hook",
                 {'polls': dataclasses.replace(served, last_at=111)}),
                ('SERVED', 'no signal is expected',
                 {'polls': served, 'expects_signal': False}),
                ('SIGNAL_REFUSED', '100%d', {'refusal': '100%d'}),
                ('SIGNALLED', 'result', {'signalled': True, 'refusal': 'x'}),
                ('NO_ROUTE', 'no route', {'route': diagnosis.Route.NONE}),
                ('UNKNOWN', 'Swift', {'route': diagnosis.Route.UNSEEN})):
            found = self.diagnose(**facts)
            self.assertEqual(code, found['code'])
            self.assertIn(words, found['message'])
            self.assertIn('a-server', found['message'])


class PollsTest(common.HeatTestCase):
    def test_the_record_is_true_though_it_is_seldom_written(self):
        rng = random.Random(6)
        for _ in range(100):
            record, first_served, writes = polls.Polls(), {}, 0
            published, names = [], map(str, itertools.count())
            for now in range(1, 300, 2):
                if rng.random() < 0.03:
                    published = published[-2:] + [next(names)]
                    first_served[published[-1]] = now
                if latest := record.after(now, 0.1, published):
                    record = polls.Polls.loads(latest.dumps())
                    writes += 1
                self.assertLess(now - record.last_at, 60)
                for run in published:
                    self.assertEqual(first_served[run], record.served_at(run))
                    self.assertEqual(now > first_served[run],
                                     record.last_at > first_served[run])
            self.assertLessEqual(writes, 5 + 2 * len(first_served))

    def test_it_fits_its_column(self):
        ids = [f'{number:013}-and-more' for number in range(5000)]
        self.assertLess(
            len(polls.Polls().after(1e10 / 3, 0.1, ids).dumps()), 65535)


class ObserverTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.server = self.make_server()
        self.made = self.make_deployment(server_id=self.server.resource_id)
        self.guest = self.as_guest(self.server._get_user_id())

    def poll(self, ctx):
        return self.engine.describe_stack_resource(
            ctx, dict(self.stack.identifier()), 'server', False)['metadata']

    def code(self):
        return self.engine.show_software_deployment(
            self.ctx, self.made['id'])['diagnosis']['code']

    def test_only_the_servers_own_read_is_a_poll(self):
        before = self.poll(self.ctx)
        self.assertEqual('NEVER_POLLED', self.code())
        self.assertEqual(before, self.poll(self.guest))
        self.assertEqual('SERVED', self.code())
        self.assertEqual(before, self.poll(self.guest))

    def test_a_failed_write_does_not_fail_the_poll(self):
        self.patchobject(server_polls, 'store', side_effect=OSError)
        self.assertEqual(self.poll(self.ctx), self.poll(self.guest))

    def test_swift(self):
        db_api.resource_data_set(self.ctx, self.server.id, 'metadata_put_url',
                                 'http://swift.invalid')
        self.assertEqual('UNKNOWN', self.code())
