# SPDX-License-Identifier: Apache-2.0

from heat.engine import stack as parser
from heat.engine import template
from heat.engine import update
from heat.tests.deployments import base
from heat.tests import utils


def body(value):
    return {'heat_template_version': 'wallaby', 'resources': {
        'first': {'type': 'OS::Heat::RandomString',
                  'properties': {'salt': value}},
        'second': {'type': 'OS::Heat::RandomString',
                   'properties': {'salt': {'get_resource': 'first'}}}}}


class PreviewTest(base.EngineTest):
    def test_a_reference_changes_only_with_its_resource(self):
        stack = utils.parse_stack(body('a'))
        stack.create()
        for value, change in (('a', 'unchanged'), ('b', 'replaced')):
            new = parser.Stack(self.ctx, stack.name,
                               template.Template(body(value)))
            preview = update.StackUpdate(stack, new, None).preview()
            self.assertEqual(['first', 'second'], sorted(preview[change]))
