# SPDX-License-Identifier: Apache-2.0

from heat.engine import update
from heat.tests import common
from heat.tests import utils


class StoredMapTest(common.HeatTestCase):
    scenarios = [
        ('deployment', {
            'kept': {'deploy_stdout': 'hi', 'deploy_stderr': '',
                     'deploy_status_code': 0},
            'lost': {'deploy_deferred': None, 'deploy_held': False,
                     'deploy_server_id': 'a'}}),
        ('deployment_group', {
            'kept': {'deploy_stdouts': {}, 'deploy_stderrs': {},
                     'deploy_status_codes': {}},
            'lost': {'deploy_deferred': {'a': None}}}),
        ('instance_group', {
            'kept': {'InstanceList': '192.0.2.1'},
            'lost': {'refs': ['a'], 'refs_map': {'one': 'a'}}})]

    def stack(self, value):
        return utils.parse_stack({
            'heat_template_version': 'wallaby', 'resources': {'consumer': {
                'type': 'OS::Heat::Value',
                'properties': {'value': {'deep': [value]}}}}})

    def is_updated(self, before, after):
        stack = self.stack(before)
        stack.create()
        preview = update.StackUpdate(stack, self.stack(after), None).preview()
        stack.update(self.stack(after))
        self.assertEqual(('UPDATE', 'COMPLETE'), stack.state)
        updated = stack['consumer'].action == 'UPDATE'
        self.assertEqual(updated, 'consumer' in preview['updated'])
        return updated

    def test_losing_the_added_attributes_is_no_change(self):
        self.assertFalse(self.is_updated({**self.kept, **self.lost},
                                         self.kept))

    def test_a_new_value_is_a_change(self):
        self.assertTrue(self.is_updated({**self.kept, **self.lost},
                                        dict.fromkeys(self.kept, 'new')))

    def test_a_map_that_still_has_them_is_compared_whole(self):
        whole = {**self.kept, **self.lost}
        self.assertFalse(self.is_updated(whole, whole))
        self.assertTrue(self.is_updated(
            whole, {**self.kept, **dict.fromkeys(self.lost, 'new')}))

    def test_another_map_with_those_keys_is_compared_whole(self):
        self.assertTrue(self.is_updated({'mine': 1, **self.lost}, {'mine': 1}))
