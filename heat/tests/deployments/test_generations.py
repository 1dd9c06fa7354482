# SPDX-License-Identifier: Apache-2.0

from heat.common import exception
from heat.db import api as db_api
from heat.engine.guests import generations
from heat.tests.deployments import base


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
            rows = generations.db_generations.of(self.ctx, stack, 'server')
            chosen = generations.meant(rows, user_id, stack)
            self.assertIs(chosen,
                          generations.meant(rows[::-1], user_id, stack))
            return chosen.id
        self.assertEqual(self.new.id, meant('an-operator'))
        self.old.state_set('DELETE', 'IN_PROGRESS')
        self.assertEqual(self.old.id, meant('an-operator'))
        self.assertEqual(self.new.id, meant('new'))
        self.old.state_set('DELETE', 'COMPLETE')
        self.assertEqual(self.new.id, meant(self.old._get_user_id()))
