# SPDX-License-Identifier: Apache-2.0

from heat.engine.convergence import wake_ups
from heat.engine import stack as parser
from heat.engine import template
from heat.tests.deployments import test_waits
from heat.tests.deployments import waits


class NestedStackTest(test_waits.RestingTest):
    """A group waits for a nested stack, which the test ends."""

    GROUP = waits.template(group={
        'type': 'OS::Heat::ResourceGroup',
        'properties': {'resource_def': {'type': 'OS::Heat::None'}}})

    def setUp(self):
        super().setUp()
        self.patch('heat.rpc.client.EngineClient._create_stack',
                   side_effect=self.make_nested)
        self.create(self.GROUP)
        self.work()
        self.assertEnds('CREATE_IN_PROGRESS')

    def make_nested(self, *args, **kwargs):
        self.nested = parser.Stack(
            self.ctx, 'nested', template.Template(waits.template()),
            owner_id=self.stack.id, parent_resource='group', convergence=True,
            current_traversal='its own')
        self.nested.store()
        return dict(self.nested.identifier())


class ParentTest(NestedStackTest):
    def test_a_cancelled_nested_stack_wakes_its_parent(self):
        # A cancel loads it like this.
        bare = parser.Stack.load(self.ctx, self.nested.id, load_template=False)
        bare.state_set(bare.CREATE, bare.FAILED, 'cancelled')
        self.work()
        self.assertEnds('CREATE_FAILED', 'cancelled')

    def assertWakesAfterThePurge(self, end, state):
        purge = self.patchobject(
            self.nested, 'purge_db',
            side_effect=lambda: self.assertEqual([], self.resumes))
        end()
        purge.assert_called_once_with()
        self.work()
        self.assertEnds(state)

    def test_a_success(self):
        self.assertWakesAfterThePurge(self.nested.mark_complete,
                                      'CREATE_COMPLETE')

    def test_a_failure(self):
        self.assertWakesAfterThePurge(
            lambda: self.nested.mark_failed('It broke'), 'CREATE_FAILED')

    def test_an_end_that_nobody_has_announced_is_found(self):
        self.patchobject(wake_ups, 'note')
        self.nested.mark_complete()
        self.supervise()
        self.assertEnds('CREATE_IN_PROGRESS')
        for job in wake_ups.jobs():
            job.work(self.ctx)
        self.supervise()
        self.assertEnds('CREATE_COMPLETE')
