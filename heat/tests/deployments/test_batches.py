# SPDX-License-Identifier: Apache-2.0

import random
from unittest import mock

from heat.common import grouputils
from heat.engine.deployments import batches
from heat.tests import common
from heat.tests import utils


class BatchesTest(common.HeatTestCase):
    def test_every_member_is_reached_once_and_few_at_a_time(self):
        rng = random.Random(0)
        for _ in range(500):
            current, wanted = (
                dict.fromkeys(rng.sample('abcdef', rng.randrange(7)), version)
                for version in (1, 2))
            size, reached = rng.randint(1, 3), []
            for _ in range(0, len(wanted), size):
                before = current
                current = batches.next_batch(before, wanted, set(), size)
                batch = [name for name in current
                         if current[name] != before.get(name)]
                self.assertLessEqual(len(batch), size)
                self.assertEqual(set(before) - set(wanted),
                                 set(before) - set(current))
                reached += batch
            self.assertCountEqual(wanted, reached)

    def test_a_failed_member_is_mended_before_any_other_is_touched(self):
        self.assertEqual({'b': 1, 'c': 2}, batches.next_batch(
            {'b': 1, 'c': 1}, dict.fromkeys('abc', 2), {'c'}, 1))

    def test_a_group_swaps_one_server_for_another(self):
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'run': {
                'type': 'OS::Heat::SoftwareDeploymentGroup',
                'properties': {'config': 'c', 'servers': {'new': 'id'}}}}
        })
        group = stack['run']
        self.patchobject(grouputils, 'get_member_definitions',
                         return_value=[('old', mock.Mock())])
        members = group._assemble_for_rolling_update(1, 1).t['resources']
        self.assertEqual({'new': 'id'}, {
            name: member['properties']['server']
            for name, member in members.items()})
