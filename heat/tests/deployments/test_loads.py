# SPDX-License-Identifier: Apache-2.0

from heat.db import api as db_api
from heat.engine import resource
from heat.tests.deployments import base
from heat.tests import utils


class SparingTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {
                'a': {'type': 'OS::Heat::None', 'properties': {'n': 1}},
                'b': {'type': 'OS::Heat::None'},
                'off': {'type': 'OS::Heat::None', 'condition': False}}})
        self.stack.convergence = True
        self.stack.store()
        self.stack['a'].store()

    def load(self, traversal=None):
        return resource.Resource.load(self.ctx, self.stack['a'].id, traversal,
                                      False, {})

    def begin(self, traversal, edges):
        db_api.stack_update(self.ctx, self.stack.id, {
            'current_traversal': traversal, 'current_deps': {'edges': edges}})

    def test_only_the_one_definition_is_parsed(self):
        loaded, definition, _stack = self.load()
        self.assertEqual(self.stack['a'].t, loaded.t)
        self.assertEqual(['a'], list(definition.single_definitions))
        self.assertIsNone(definition._resource_defns)
        self.assertRaises(KeyError, definition.resource_definition, 'off')
        self.assertEqual({'a', 'b'}, definition.enabled_rsrc_names())

    def test_the_steps_of_a_traversal_share_its_template_and_graph(self):
        self.begin('one', [[[1, True], None]])
        first = self.load('one')[2]
        db_api.stack_update(self.ctx, self.stack.id, {'status': 'FAILED'})
        second = self.load('one')[2]
        self.assertIs(first.t.t, second.t.t)
        self.assertIs(first.convergence_dependencies,
                      second.convergence_dependencies)
        self.assertEqual(('FAILED', {'edges': [[[1, True], None]]}),
                         (second.status, second.current_deps))

    def test_a_late_step_sees_what_the_next_traversal_stored(self):
        self.begin('one', [[[1, True], None]])
        self.load('one')
        self.begin('two', [[[1, True], None]])
        self.load('one')  # before the new graph is there
        self.begin('two', [[[2, True], None]])
        self.stack.t.remove_resource('b')
        self.stack.t.store(self.ctx)
        for traversal in ('one', 'two'):
            stack = self.load(traversal)[2]
            self.assertNotIn('b', stack.t.t['resources'])
            self.assertEqual(
                [2], [node.rsrc_id for node in stack.convergence_dependencies])
