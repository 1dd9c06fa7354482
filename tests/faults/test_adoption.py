# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_inventory
from tests.faults import base

AUTOMATIC = {'catch_up': 'automatic', 'signal_transport': 'URL_SIGNAL'}


class AdoptionTest(base.FaultTest, test_inventory.InventoryTest):
    scenarios = [('single', {'is_group': False}),
                 ('group', {'is_group': True})]

    def version(self, number):
        if not self.is_group:
            return self.on(self.host, number, **AUTOMATIC)
        group = stacks.group(number, [], **AUTOMATIC)
        group['properties']['servers'] = {'member': self.host.id}
        return functional.template(config=stacks.config(), run=group)

    def leave_behind(self, stack, number):
        self.hold(self.host)
        self.update(stack, self.version(number))
        self.settle(stack, 'UPDATE_COMPLETE')

    def catch_up(self, stack, number):
        self.release(self.host)
        self.answer(self.host, 'UPDATE', number)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual([], self.missed(self.host))

    def moved(self, stack, number):
        data = self.expect(200, self.api.delete(f'{stack}/abandon')).text
        self.settle(stack, 'DELETE_COMPLETE')
        adopted = self.create(self.version(number), adopt_stack_data=data)
        self.settle(adopted, 'ADOPT_COMPLETE')
        return adopted

    def created(self):
        self.host = self.register()
        stack = self.create(self.version(1))
        self.answer(self.host, 'CREATE', 1)
        self.settle(stack, 'CREATE_COMPLETE')
        return stack

    def assertUnpublishedWith(self, stack):
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
        self.assertEqual([], self.host.runs())

    def test_it_is_caught_up_before_and_after(self):
        stack = self.created()
        self.leave_behind(stack, 2)
        stack = self.moved(stack, 2)
        self.catch_up(stack, 2)
        self.leave_behind(stack, 3)
        self.catch_up(stack, 3)
        self.assertUnpublishedWith(stack)

    def test_it_is_deleted_with_no_update(self):
        self.assertUnpublishedWith(self.moved(self.created(), 1))
