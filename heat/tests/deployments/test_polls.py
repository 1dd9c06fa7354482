# SPDX-License-Identifier: Apache-2.0

import json
import random

from oslo_db import exception as db_exception
from oslo_utils import timeutils

from heat.common import capability
from heat.common import exception
from heat.db import api as db_api
from heat.db import resource_metadata
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.convergence import generations
from heat.engine.software import guests
from heat.engine.software import polls
from heat.tests.deployments import base
from heat.tests.deployments import running
from heat.tests import utils


class PollTest(running.RunsTest):
    def setUp(self):
        super().setUp()
        self.guest = self.as_guest(self.server._get_user_id())

    def poll(self, ctx=None):
        return self.engine.describe_stack_resource(
            ctx or self.guest, dict(self.stack.identifier()), 'server',
            False)['metadata']

    def code(self):
        return self.show()['diagnosis']['code']

    def test_only_the_servers_own_read_is_a_poll(self):
        self.start()
        before = self.poll(self.ctx)
        self.assertEqual('NEVER_POLLED', self.code())
        self.assertEqual(before, self.poll())
        self.assertEqual('SERVED', self.code())
        self.assertEqual(before, self.poll())

    def test_swift(self):
        self.start()
        db_api.resource_data_set(self.ctx, self.server.id, 'metadata_put_url',
                                 'http://swift.invalid')
        self.assertEqual('UNKNOWN', self.code())

    def test_a_failed_write_does_not_fail_a_poll_with_no_news(self):
        self.start()
        served = self.poll()
        self.patchobject(db_servers, 'update',
                         side_effect=db_exception.DBError)
        self.assertEqual(served, self.poll())

    def test_a_database_error_never_serves_an_expired_run(self):
        self.start(delivery_timeout=60)
        self.pass_time(61)
        self.patchobject(resource_metadata, 'write',
                         side_effect=db_exception.DBError)
        self.assertRaises(db_exception.DBError, self.poll)

    def test_the_record_is_true_though_it_is_seldom_written(self):
        rng, served, written = random.Random(6), {}, set()
        for _ in range(100):
            self.pass_time(2)
            now = timeutils.utcnow()
            if rng.random() < 0.04 or not served:
                run_id = self.start().id
                served[run_id] = now
            self.poll()
            last_at = self.server_record().row.last_poll_at
            written.add(last_at)
            self.assertLess((now - last_at).total_seconds(), 60)
            self.assertEqual(now > served[run_id], last_at > served[run_id])
        self.assertEqual(served, {run.id: run.served_at
                                  for run in db_runs.history(self.ctx, 100)})
        self.assertLessEqual(len(written), 4 + 2 * len(served))


class PollUrlTest(base.EngineTest):
    def test_a_url_reads_its_own_server_while_that_lives(self):
        other = self.make_server(software_config_transport='POLL_URL')
        proofs = [capability.prove(capability.token_of(polls.url_of(other)))]
        server = self.make_server(software_config_transport='POLL_URL')
        proofs.append(
            capability.prove(capability.token_of(polls.url_of(server))))
        self.assertIsNone(server._get_user_id())

        def poll(proof):
            return guests.Endpoint(self.engine).fetch_poll(
                utils.dummy_context(tenant_id=None),
                (server.uuid, proof['token']))['metadata']
        self.assertEqual(server.metadata_get(), json.loads(poll(proofs[1])))
        self.assertRefused(exception.NotFound, poll, proofs[0])
        server.state_set('DELETE', 'COMPLETE')
        self.assertRefused(exception.NotFound, poll, proofs[1])


class GenerationsTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.old = self.make_server()
        self.new = db_api.resource_create(self.ctx, {
            'stack_id': self.stack.id, 'name': 'server', 'requires': [],
            'action': 'CREATE', 'status': 'COMPLETE',
            'rsrc_metadata': {'secret': 'of the successor'}})
        db_api.resource_data_set(self.ctx, self.new.id, 'user_id', 'new')

    def describe(self, user_id, with_attr=False, name='server'):
        return self.engine.describe_stack_resource(
            self.as_guest(user_id), dict(self.stack.identifier()), name,
            with_attr)

    def test_each_polls_its_own(self):
        self.assertEqual(self.old.metadata_get(),
                         self.describe(self.old._get_user_id())['metadata'])
        self.assertEqual(self.new.rsrc_metadata,
                         self.describe('new')['metadata'])

    def test_a_poll_shows_what_the_full_description_does(self):
        self.describe('new')
        db_api.resource_update_and_save(self.ctx, self.new.id, {
            'status': 'FAILED', 'rsrc_metadata': {'has': 'changed'}})
        self.assertEqual(
            self.engine.describe_stack_resource(
                self.ctx, dict(self.stack.identifier()), 'server', False),
            self.describe('new'))

    def test_refusals(self):
        self.assertRefused(exception.Forbidden, self.describe, 'stranger')
        self.assertRefused(exception.Forbidden, self.describe, 'new',
                           name='another')
        self.assertRefused(exception.Forbidden, self.describe,
                           self.old._get_user_id(), with_attr=None)

    def test_a_signal_goes_by_credential_then_by_who_is_waiting(self):
        stack = db_api.stack_get(self.ctx, self.stack.id)

        def meant(user_id):
            return generations.addressee(utils.dummy_context(user_id=user_id),
                                         stack, 'server').id
        self.assertEqual(self.new.id, meant('an-operator'))
        self.old.state_set('DELETE', 'IN_PROGRESS')
        self.assertEqual(self.old.id, meant('an-operator'))
        self.assertEqual(self.new.id, meant('new'))
        self.old.state_set('DELETE', 'COMPLETE')
        self.assertEqual(self.new.id, meant(self.old._get_user_id()))
