# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from oslo_config import cfg

from heat.api.aws import exception
from heat.api.cfn.v1 import stacks
from heat.tests import common
from heat.tests import utils


class CfnPolicyTest(common.HeatTestCase):
    def setUp(self):
        super().setUp(mock_find_file=False)
        cfg.CONF([], project='heat', default_config_files=[])

    def enforce(self, role, action):
        request = mock.Mock(context=utils.dummy_context(roles=[role]))
        return stacks.StackController({})._enforce(request, action)

    def test_a_server_may_poll(self):
        self.assertIsNone(
            self.enforce('heat_stack_user', 'DescribeStackResource'))

    def test_a_member_may_create(self):
        self.assertIsNone(self.enforce('member', 'CreateStack'))

    def test_a_server_may_not_create(self):
        self.assertRaises(exception.HeatAccessDeniedError,
                          self.enforce, 'heat_stack_user', 'CreateStack')
