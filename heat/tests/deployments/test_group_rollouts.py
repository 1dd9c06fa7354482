# SPDX-License-Identifier: Apache-2.0

import random
import types

from heat.db.software import resources as db_resources
from heat.engine.fleet import group_rollouts
from heat.engine import scheduler
from heat.tests.deployments import base
from heat.tests import utils


class OrderTest(base.EngineTest):
    def roll_out(self, present, wanted, **policy):
        """List the changed and the removed members of each nested update."""
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'run': {
                'type': 'OS::Heat::SoftwareDeploymentGroup',
                'update_policy': {'rolling_update': policy},
                'properties': {
                    'config': 'c', 'signal_transport': 'NO_SIGNAL',
                    'servers': {name: f'id-{name}' for name in wanted}}}}})
        group, updates = stack['run'], []
        group.resource_id = 'nested'
        group.state_set('UPDATE', 'IN_PROGRESS')
        members = dict.fromkeys(present, 'old')

        def apply_members(after):
            updates.append((
                ''.join(name for name in after
                        if after[name] is not members.get(name)),
                set(members) - set(after)))
            members.clear()
            members.update(after)
            yield

        self.patchobject(group, 'present_members', side_effect=members.copy)
        self.patchobject(group, 'apply_members', side_effect=apply_members)
        scheduler.TaskRunner(group_rollouts.Rollout(group).run)()
        return updates

    def test_every_member_is_reached_once_and_few_at_a_time(self):
        rng = random.Random(0)
        for _ in range(40):
            present, wanted = (rng.sample('abcdef', rng.randrange(7))
                               for _side in range(2))
            size = rng.randint(1, 3)
            changed, removed = zip(*self.roll_out(present, wanted,
                                                  max_batch_size=size))
            self.assertLessEqual(max(map(len, changed)), size)
            self.assertCountEqual(wanted, ''.join(changed))
            self.assertEqual(set(present) - set(wanted), set().union(*removed))

    def test_a_failed_member_is_mended_before_any_other_is_touched(self):
        self.patchobject(db_resources, 'unsettled', return_value=[
            types.SimpleNamespace(name='b', status='FAILED')])
        self.assertEqual('b', self.roll_out('bc', 'abc',
                                            max_batch_size=1)[0][0])

    def test_named_canaries_go_first_and_alone(self):
        self.assertEqual(['bd', 'a', 'ce', 'f'], [
            changed for changed, _removed in self.roll_out(
                'abcdef', 'abcdef', first=['d', 'b', 'd'],
                batch_sizes=[1, '25%'])])
