# SPDX-License-Identifier: Apache-2.0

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

    def load(self):
        return resource.Resource.load(self.ctx, self.stack['a'].id, None,
                                      False, {})

    def test_only_the_one_definition_is_parsed(self):
        loaded, definition, _stack = self.load()
        self.assertEqual(self.stack['a'].t, loaded.t)
        self.assertEqual(['a'], list(definition.single_definitions))
        self.assertIsNone(definition._resource_defns)
        self.assertRaises(KeyError, definition.resource_definition, 'off')
        self.assertEqual({'a', 'b'}, definition.enabled_rsrc_names())

    def test_a_template_is_shared_only_while_it_is_equal(self):
        first, second = self.load()[2], self.load()[2]
        self.assertIs(first.t.t, second.t.t)
        self.stack.t.remove_resource('b')
        self.stack.t.store(self.ctx)
        self.assertNotIn('b', self.load()[2].t.t['resources'])
