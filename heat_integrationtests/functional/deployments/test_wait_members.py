# SPDX-License-Identifier: Apache-2.0

import json
import time

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import waits

REFS = {'get_attr': ['group', 'refs_map']}


def member(generation=0):
    """Define something with an ID, which is replaced by a new generation."""
    return {'type': 'OS::Heat::TestResource', 'properties': {
        'value': str(generation), 'update_replace': True}}


def group(size, generation=0, **properties):
    return {'type': 'OS::Heat::ResourceGroup', 'properties': {
        'count': size, 'resource_def': member(generation), **properties}}


def body(members, **properties):
    return base.template(handle=waits.handle(), group=members,
                         ready=waits.condition(members=REFS, **properties))


class MembersTest(waits.WaitsTest):
    def waiting(self):
        """Wait for the condition to start, and to have had time to finish."""
        def status():
            return self.resource(self.stack, 'ready').get(
                'resource_status', '')
        self.until(lambda: status().endswith('IN_PROGRESS'))
        self.outlast(1)
        self.assertRegex(status(), 'IN_PROGRESS$')

    def created(self, template, *ids, **fields):
        self.start(template, **fields)
        self.signal(*ids)
        self.settle(self.stack, 'CREATE_COMPLETE')

    def change(self, template, *ids, **fields):
        """Update, and see that it waits for those members."""
        self.update(self.stack, template, **fields)
        for id_ in ids:
            self.waiting()
            self.signal(id_, data='new')
        self.settle(self.stack, 'UPDATE_COMPLETE')

    def refs(self):
        return self.attribute(self.stack, 'group', 'refs_map')


class ResizeTest(MembersTest):
    def test_regrow(self):
        self.created(body(group(4)), 0, 1, '2', '3')
        self.change(body(group(2)))
        self.assertEqual({'0': None, '1': None}, self.data())
        self.assertEqual(2, len(self.stored()))
        self.signal(3, status='FAILURE')
        time.sleep(1)  # MySQL keeps a resource's age in whole seconds
        self.change(body(group(4)), 2, 3)
        self.assertEqual({'0': None, '1': None, '2': 'new', '3': 'new'},
                         self.data())

    def test_to_and_from_zero(self):
        self.created(body(group(0)))
        self.change(body(group(1)), 0)
        self.change(body(group(0)))
        self.assertEqual(({}, {}), (self.data(), self.stored()))

    def test_replaced_member_whose_signal_no_condition_saw(self):
        self.created(body(group(2), min_success_percent=50), 0)
        self.signal(1)
        time.sleep(1)  # MySQL keeps a resource's age in whole seconds
        self.change(body(group(2, generation=1)), 0, 1)

    def test_member_that_signals_before_the_condition_starts(self):
        self.created(body(group(1)), 0)
        held = {'resource_registry': {'resources': {
            'ready': {'hooks': 'pre-update'}}}}
        self.update(self.stack, body(group(1, generation=1)), environment=held)
        self.until(lambda: any('Hook' in reason for reason
                               in self.events(self.stack, 'ready')))
        self.signal(0, data='early')
        self.expect(200, self.api.post(f'{self.stack}/resources/ready/signal',
                                       json={'unset_hook': 'pre-update'}))
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual({'0': 'early'}, self.data())

    def test_update_replaces_the_member_that_is_waited_for(self):
        if not self.conf.convergence_engine_enabled:
            self.skipTest('Only convergence takes an update during another.')
        self.start(body(group(1)))
        self.waiting()
        slow = body(group(1, generation=1))
        slow['resources']['delay'] = {
            'type': 'OS::Heat::TestResource', 'depends_on': 'group',
            'properties': {'wait_secs': 4}}
        slow['resources']['ready']['depends_on'] = 'delay'
        self.update(self.stack, slow)
        self.reach(self.stack, 'group', 'UPDATE_COMPLETE')
        # This reaches the condition that still waits for the old member.
        self.signal(0)
        self.settle(self.stack, 'UPDATE_COMPLETE')


class FailureTest(MembersTest):
    def test_failure_goes_with_its_member(self):
        self.start(body(group(2)))
        self.signal(0)
        self.signal(1, status='FAILURE', reason='disk 100% full \N{ROCKET}')
        self.assertRegex(self.settle(self.stack, 'CREATE_FAILED'),
                         r'1 of 2 members failed: 1 \(.+\): disk 100% full')
        self.change(body(group(2, removal_policies=[
            {'resource_list': ['1']}])), 2)

    def test_rollback_of_growth(self):
        self.created(body(group(1)), 0)
        self.update(self.stack, body(group(2)), disable_rollback=False)
        self.waiting()
        self.signal(1, status='FAILURE')
        self.settle(self.stack, 'ROLLBACK_COMPLETE')
        self.assertEqual({'0': None}, self.data())

    def test_rollback_to_a_server_that_has_signalled(self):
        def one(generation):
            return base.template(
                handle=waits.handle(), web=member(generation),
                ready=waits.condition(
                    members={'web': {'get_resource': 'web'}}))
        self.created(one(0), 'web')
        self.update(self.stack, one(1), disable_rollback=False)
        self.waiting()
        self.signal('web', status='FAILURE')
        self.settle(self.stack, 'ROLLBACK_COMPLETE')


class KindsTest(MembersTest):
    def test_autoscaling_group(self):
        def scaling(size):
            template = body({
                'type': 'OS::Heat::AutoScalingGroup', 'properties': {
                    'min_size': 0, 'max_size': 9, 'desired_capacity': size,
                    'resource': member()}})
            template['outputs'] = {
                'data': {'value': {'get_attr': ['ready', 'data']}}}
            return template
        self.start(scaling(1))
        self.waiting()
        first, = self.refs().values()
        self.signal(first)
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.update(self.stack, scaling(2))
        self.waiting()
        second, = set(self.refs().values()) - {first}
        self.signal(second, 'stranger')
        self.settle(self.stack, 'UPDATE_COMPLETE')
        output = self.api.get(f'{self.stack}/outputs/data').json()['output']
        self.assertEqual({first: None, second: None},
                         json.loads(output['output_value']))

    def test_aws_condition(self):
        def aws(size):
            template = base.template(
                handle={'type': 'AWS::CloudFormation::WaitConditionHandle'},
                group=group(size),
                ready={'type': 'AWS::CloudFormation::WaitCondition',
                       'properties': {'Handle': waits.HANDLE, 'Timeout': 300,
                                      'Members': REFS}})
            return {**template, 'outputs': {'url': {'value': waits.HANDLE}}}

        def signal(id_):
            self.expect(200, self.send(
                {'Status': 'success', 'UniqueId': id_, 'Reason': '',
                 'Data': ''}, 'PUT', url))
        self.stack = self.create(aws(0))
        self.settle(self.stack, 'CREATE_COMPLETE')
        url = self.api.get(
            f'{self.stack}/outputs/url').json()['output']['output_value']
        self.assertNotIn('Timestamp', url)
        for _round in range(2):
            self.update(self.stack, aws(1))
            self.waiting()
            signal('0')
            self.settle(self.stack, 'UPDATE_COMPLETE')
            self.change(aws(0))

    def test_count_with_members_is_refused(self):
        refusal = self.expect(400, self.api.post('/stacks', json={
            'stack_name': 'both', 'template': body(group(1), count=1)}))
        self.assertIn('count, members', refusal.text)
