# SPDX-License-Identifier: Apache-2.0

from heat.common import exception
from heat.db import api as db_api
from heat.engine.convergence import claims
from heat.engine.convergence import heartbeat
from heat.engine import template
from heat.tests import common
from heat.tests import utils

EMPTY = {'heat_template_version': 'wallaby'}
GROUP = {**EMPTY, 'resources': {'group': {
    'type': 'OS::Heat::ResourceGroup',
    'properties': {'resource_def': {'type': 'OS::Heat::None'}}}}}


class ResumedGroupTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.stack = utils.parse_stack(GROUP)
        self.nested = utils.parse_stack(EMPTY)
        self.group = self.stack['group']
        self.group.state_set('UPDATE', 'IN_PROGRESS')
        self.rpc = self.patchobject(self.group, 'rpc_client').return_value

    def resume(self, updates, template_id):
        self.group.step.claim = claims.Claim(
            entry=claims.Entry.RESUME,
            notes={'request': [updates, template_id]})

    def sent_of_three_batches(self):
        self.group.resource_id = self.nested.id
        for _batch in range(3):
            self.group.update_with_template(EMPTY, {})
        return self.rpc._update_stack.call_count

    def test_batches_that_arrived_are_not_sent_again(self):
        self.resume(2, self.nested.t.id)
        self.assertEqual(1, self.sent_of_three_batches())

    def test_a_lost_batch_is_sent_again_and_cannot_arrive_late(self):
        lost = template.Template(EMPTY).store(self.stack.context)
        template.Template(EMPTY).store(self.stack.context)  # no ID is reused
        self.resume(2, lost)
        self.assertEqual(2, self.sent_of_three_batches())
        self.assertRaises(exception.NotFound, db_api.raw_template_get,
                          self.stack.context, lost)

    def test_an_engine_that_is_stopping_fails_no_caller(self):
        class ServiceUnavailable_Remote(exception.ServiceUnavailable):
            pass
        self.patchobject(heartbeat, 'recoverable_engine', return_value='id')
        self.group.step.place = self.stack.context, claims.Key(1, 'it', True)
        self.rpc._update_stack.side_effect = ServiceUnavailable_Remote(
            reason='It is stopping.')
        self.assertRaises(exception.ServiceUnavailable,
                          self.sent_of_three_batches)

    def test_a_stack_that_was_made_is_found(self):
        self.resume(0, self.nested.t.id)
        self.group.create_with_template(EMPTY, {})
        self.assertEqual(self.nested.id, self.group.resource_id)
        self.rpc._create_stack.assert_not_called()

    def test_a_delete_that_has_begun_is_not_restarted(self):
        self.resume(0, None)
        self.nested.state_set('DELETE', 'IN_PROGRESS', '')
        self.group.action, self.group.resource_id = 'DELETE', self.nested.id
        self.group.handle_delete()
        self.rpc.delete_stack.assert_not_called()
