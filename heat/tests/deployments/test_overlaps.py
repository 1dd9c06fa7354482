# SPDX-License-Identifier: Apache-2.0

from heat.common import exception
from heat.db import api as db_api
from heat.engine import scheduler
from heat.engine.waiting import takeover
from heat.scaling import template
from heat.tests import common
from heat.tests import utils

GROUP = {'heat_template_version': 'wallaby', 'resources': {'group': {
    'type': 'OS::Heat::ResourceGroup',
    'properties': {'resource_def': {'type': 'OS::Heat::None'}}}}}


class NestedTakeoverTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.ctx = utils.dummy_context()
        self.stack, self.nested = self.new_stack(), self.new_stack()
        self.group = self.stack['group']
        self.group.store()
        self.group._calling_engine_id = 'engine'
        self.patchobject(self.group, 'handle_create', side_effect=lambda:
                         self.group.resource_id_set(self.nested.id))
        self.task = scheduler.TaskRunner(self.group.create)
        self.task.start()

    def new_stack(self):
        stack = utils.parse_stack(GROUP)
        stack.convergence, stack.current_traversal = True, 'older'
        db_api.stack_update(self.ctx, stack.id, {
            'convergence': True, 'current_traversal': 'older'})
        return stack

    def preempt(self):
        db_api.stack_update(self.ctx, self.stack.id,
                            {'current_traversal': 'newer'})
        stack = type(self.stack).load(self.ctx, self.stack.id)
        group = stack['group']
        self.assertRaises(exception.UpdateInProgress, group.update_convergence,
                          stack.t.id, set(), 'other', 60, stack)
        group.handle_preempt()

    def nested_status(self):
        return db_api.stack_get_status(self.ctx, self.nested.id)[1]

    def test_the_holder_stops_the_nested_stack_before_it_lets_go(self):
        self.preempt()
        self.assertEqual('IN_PROGRESS', self.nested_status())
        self.assertRaises(takeover.Superseded, self.task.step)
        self.assertEqual('FAILED', self.nested_status())


class UnfinishedMembersTest(common.HeatTestCase):
    def changed(self, batch, unfinished):
        return ''.join(
            name for name, definition in template.member_definitions(
                [(name, 'old') for name in 'abcd'], 'new', 4, batch, None,
                unfinished=set(unfinished)) if definition == 'new')

    def test_they_are_all_in_the_first_batch(self):
        self.assertEqual('cd', self.changed(1, 'cd'))

    def test_they_count_towards_its_size(self):
        self.assertEqual('ad', self.changed(2, 'd'))
