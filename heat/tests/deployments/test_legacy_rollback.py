# SPDX-License-Identifier: Apache-2.0

from heat.engine import resource
from heat.engine.resources.openstack.heat import test_resource
from heat.engine import stack as parser
from heat.engine import template
from heat.tests import common
from heat.tests.deployments import waits
from heat.tests import utils


def body(value, fail):
    return waits.template(
        first={'type': 'RealTestResource', 'properties': {
            'value': value, 'update_replace': True}},
        second={'type': 'RealTestResource', 'properties': {
            'value': {'get_resource': 'first'}, 'fail': fail}})


class RollbackTest(common.HeatTestCase):
    def test_dependent_refers_to_the_restored_resource(self):
        # The convergence tests leave a fake under its usual name.
        resource._register_class('RealTestResource',
                                 test_resource.TestResource)
        stack = utils.parse_stack(body('old', False))
        stack.create()
        original = stack['first'].FnGetRefId()
        stack.update(parser.Stack(
            stack.context, 'new', template.Template(body('new', True)),
            disable_rollback=False))
        self.assertEqual((stack.ROLLBACK, stack.COMPLETE), stack.state)
        self.assertEqual(original, stack['first'].FnGetRefId())
        self.assertEqual(original,
                         stack['second']._stored_properties_data['value'])
