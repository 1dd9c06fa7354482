# SPDX-License-Identifier: Apache-2.0

from heat.engine import attributes
from heat.engine import node_data
from heat.engine import resource
from heat.engine import stk_defn
from heat.tests import common
from heat.tests import utils


class Grown(resource.Resource):
    properties_schema = {}
    attributes_schema = {'old': attributes.Schema('Old.'),
                         'new': attributes.Schema('New.', named_only=True)}

    def _resolve_attribute(self, name):
        return f'the {name} one'


def value(*attribute):
    return {'type': 'OS::Heat::Value',
            'properties': {'value': {'get_attr': ['grown', *attribute]}}}


class NamedOnlyTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        resource._register_class('Test::Grown', Grown)

    def created(self, **consumers):
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'grown': {'type': 'Test::Grown'}, **consumers}})
        stack.create()
        return stack

    def test_it_is_left_out(self):
        stack = self.created(every=value())
        self.assertEqual({'old': 'the old one'},
                         stack['every'].FnGetAtt('value'))
        self.assertEqual({'old'}, stack['grown'].referenced_attrs())

    def test_naming_it_elsewhere_does_not_bring_it_in(self):
        stack = self.created(every=value(), one=value('new'))
        self.assertEqual('the new one', stack['one'].FnGetAtt('value'))
        self.assertEqual({'old': 'the old one'},
                         stack['every'].FnGetAtt('value'))

        # Convergence passes the data between engines.
        sent = stack['grown'].node_data().as_dict()
        stk_defn.update_resource_data(stack.defn, 'grown',
                                      node_data.NodeData.from_dict(sent))
        self.assertEqual({'old': 'the old one'},
                         stack.defn['grown'].FnGetAtts())
        self.assertEqual('the new one', stack.defn['grown'].FnGetAtt('new'))

    def test_a_provider_template_need_not_have_it(self):
        stack = utils.parse_stack(
            {'heat_template_version': 'wallaby',
             'resources': {'grown': {'type': 'Test::Grown'}}},
            params={'resource_registry': {'Test::Grown': 'mine.yaml'}},
            files={'mine.yaml': 'heat_template_version: wallaby\n'
                                'outputs: {old: {value: 1}}'})
        self.patch('heat.engine.resources.stack_resource.StackResource.'
                   'validate_nested_stack')
        self.assertIsNone(stack['grown'].validate())
