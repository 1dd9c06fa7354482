# SPDX-License-Identifier: Apache-2.0

from heat.db import api as db_api
from heat.scaling import template
from heat.tests import common
from heat.tests.deployments import test_wake_ups


class NestedTakeoverTest(test_wake_ups.NestedStackTest):
    def test_the_nested_stack_is_stopped_before_it_is_updated(self):
        statuses = []
        self.patch(
            'heat.rpc.client.EngineClient._update_stack',
            side_effect=lambda *args, **kwargs: statuses.append(
                db_api.stack_get_status(self.ctx, self.nested.id)[1]))
        self.update(self.GROUP)
        self.assertEqual(['FAILED'], statuses)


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
