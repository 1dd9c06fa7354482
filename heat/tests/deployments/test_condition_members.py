# SPDX-License-Identifier: Apache-2.0

import random

from oslo_utils import timeutils

from heat.common import exception
from heat.db import api as db_api
from heat.db import resource_metadata
from heat.engine import scheduler
from heat.tests.deployments import waits
from heat.tests import utils


class MembersTest(waits.WaitTest):
    def created(self, members, **others):
        self.make_handle(ready=waits.condition(members=members), **others)
        self.signal(*members)
        self.make('ready')

    def reason(self):
        return self.assertRaises(exception.ResourceFailure,
                                 self.finishes).error_message

    def run_out(self):
        self.patchobject(timeutils, 'is_older_than', return_value=True)

    def stored(self):
        return set(self.handle.metadata_get(refresh=True))

    def add_server(self, id_):
        return db_api.resource_create(self.ctx, {
            'name': id_, 'stack_id': self.stack.id, 'action': 'CREATE',
            'status': 'COMPLETE', 'root_stack_id': self.stack.id,
            'physical_resource_id': id_}).id

    def test_strangers_are_ignored(self):
        self.make_handle(ready=waits.condition(members={0: 'a', 1: 'b'}))
        self.signal(None)  # is given the number 1
        self.signal('stranger', status='FAILURE')
        self.signal(0, data='by name')
        self.begin()
        self.assertFalse(self.finishes())
        self.signal('b', data='by id')
        self.assertTrue(self.finishes())
        self.assertEqual({'0': 'by name', 'b': 'by id'}, self.data())

    def test_reused_name_or_id_must_signal_again(self):
        self.created({'web': 'a', 'db': 'b'})
        self.begin(members={'web': 'a'})
        self.assertTrue(self.finishes())
        self.begin(members={'web': 'c', 'db': 'b'})
        for name in ('web', 'db'):
            self.assertFalse(self.finishes())
            self.signal(name)
        self.assertTrue(self.finishes())

    def test_rollback_brings_a_member_back(self):
        self.created(['a', 'b'])
        self.begin(members=['a'])
        self.assertTrue(self.finishes())
        self.stack.action = self.stack.ROLLBACK
        self.begin(members=['a', 'b'])
        self.assertTrue(self.finishes())

    def test_signal_older_than_a_template_member(self):
        self.make_handle(ready=waits.condition(
            members={'0': 'arn:openstack:heat::p:stacks/s/nested'}))
        self.signal(0)
        self.add_server('nested')
        self.stack.action = self.stack.UPDATE
        self.begin()
        self.assertFalse(self.finishes())
        self.signal(0)
        self.assertTrue(self.finishes())

    def test_outdated_wait_files_nothing(self):
        self.make_handle(ready=waits.condition(members={'web': 'old'}))
        self.begin()
        self.stack.convergence = True
        db_api.stack_update(self.ctx, self.stack.id,
                            {'current_traversal': 'newer'})
        self.signal('web')
        self.assertTrue(self.finishes())
        self.assertEqual({'web'}, self.stored())

    def test_random_updates_wait_for_exactly_the_new_members(self):
        choose = random.Random(4)
        members = {}
        self.created(members)
        for update in range(25):
            kept = {name: id_ for name, id_ in members.items()
                    if choose.random() < 0.7}
            new = {name: f'{name}-{update}' for name in choose.sample(
                'abcdef', choose.randrange(4)) if name not in kept}
            before, members = members, {**kept, **new}
            self.begin(members=members, timeout=61 + update)
            for member in new.items():
                self.assertFalse(self.finishes())
                self.signal(choose.choice(member))
            self.assertTrue(self.finishes())
            self.assertLessEqual(self.stored(),
                                 {*before.values(), *members.values()})

    def test_members_that_a_policy_adds_and_removes_are_forgotten(self):
        self.created([])
        self.stack.state_set(self.stack.CREATE, self.stack.COMPLETE, '')
        for number in range(5):
            row = self.add_server(f'server-{number}')
            self.signal(f'server-{number}')
            db_api.resource_delete(self.ctx, row)
        self.assertEqual({'server-4'}, self.stored())

    def test_shared_handle(self):
        self.make_handle(ready=waits.condition(members=['a']),
                         other=waits.condition(members=['b']))
        self.signal('a', 'b')
        self.make('ready')
        self.begin(timeout=5)
        self.assertTrue(self.finishes())
        self.begin('other')
        self.assertTrue(self.finishes())

    def test_nothing_is_taken_from_a_count(self):
        self.created([], counter=waits.condition())
        self.stack.state_set(self.stack.CREATE, self.stack.COMPLETE, '')
        row = self.add_server('gone')
        self.signal('gone')
        db_api.resource_delete(self.ctx, row)
        self.signal('later')
        self.assertEqual({'gone', 'later'}, self.stored())

    def test_signals_stored_by_an_older_engine(self):
        self.make_handle(ready=waits.condition(members={'0': 'a'}))
        self.handle.metadata_set(
            {'0': {'status': 'SUCCESS', 'reason': '', 'data': 'old'}})
        self.add_server('a')
        self.make('ready')
        self.assertEqual({'0': 'old'}, self.data())

    def test_an_older_engine_finds_only_signals(self):
        self.make_handle()
        self.signal('a', reason='why', data='what')
        (id_, entry), = resource_metadata.get(self.ctx, self.handle.id).items()
        self.assertEqual(('a', 'SUCCESS', 'why', 'what', 1), (
            id_, entry['status'], entry['reason'], entry['data'],
            entry['receipt']['version']))

    def test_no_signal_handle(self):
        self.make_handle(
            {**waits.HANDLE, 'properties': {'signal_transport': 'NO_SIGNAL'}},
            ready=waits.condition(members=['a']))
        self.begin()
        self.assertTrue(self.finishes())

    def test_swift_signals_are_fetched(self):
        self.make_handle({**waits.HANDLE, 'properties': {
            'signal_transport': 'TEMP_URL_SIGNAL'}},
            ready=waits.condition(members=['a']))
        self.patchobject(self.handle, '_service_swift_signal',
                         side_effect=lambda: self.signal('a'))
        self.begin()
        self.assertTrue(self.finishes())

    def test_timeout_names_the_missing(self):
        self.make_handle(ready=waits.condition(
            members=list('abcdefghij'), min_success_percent=90))
        self.signal('a', 'host.example')
        self.signal('b', status='FAILURE', reason='no disk')
        self.begin()
        self.run_out()
        self.assertEqual(
            '1 of 9 received. No signal from c, d, e, f, g and 3 more. '
            'Failed: b: no disk. Ignored, as not from a member: host.example',
            self.reason())

    def test_fails_once_the_share_is_out_of_reach(self):
        self.make_handle(ready=waits.condition(
            members={'x': 'a', 'y': 'b', 'z': 'c'}, min_success_percent=60))
        self.begin()
        self.signal('x', status='FAILURE', reason='one')
        self.assertFalse(self.finishes())
        self.signal('b', status='FAILURE', reason='two')
        self.assertEqual('2 of 3 members failed: x (a): one; y (b): two',
                         self.reason())

    def test_share_of_a_count(self):
        self.make_handle(
            ready=waits.condition(count=4, min_success_percent=50))
        self.signal('a', 'b', status='FAILURE')
        self.signal('c')
        self.begin()
        self.assertFalse(self.finishes())
        self.signal('d')
        self.assertTrue(self.finishes())
        self.begin(count=8)
        self.run_out()
        self.assertEqual('2 of 4 received, and 2 failed', self.reason())

    def test_members_that_resolve_to_nothing_are_not_a_count_of_one(self):
        self.make_handle(
            value={'type': 'OS::Heat::None'},
            ready=waits.condition(members={'get_attr': ['value', 'refs']}))
        self.make('value')
        self.signal('a')
        self.assertRaisesRegex(
            exception.ResourceFailure, 'Members must be',
            scheduler.TaskRunner(self.stack['ready'].create))


class SchemaTest(waits.WaitTest):
    def validate(self, ready):
        utils.parse_stack(waits.template(
            handle=waits.HANDLE, group={'type': 'OS::Heat::None'},
            ready=ready)).validate()

    def test_both(self):
        for ready in (
                waits.condition(count=1, members=[]),
                waits.aws_condition(Count=0, Members=['a']),
                waits.condition(count=2, members={'get_attr': ['group', 'x']})
        ):
            self.assertRaisesRegex(exception.HeatException, 'same time',
                                   self.validate, ready)

    def test_wrong_type(self):
        self.assertRaisesRegex(exception.StackValidationFailed, 'must be',
                               self.validate, waits.condition(members='a'))

    def test_generated_template(self):
        for kind, section in (('hot', 'parameters'), ('cfn', 'Parameters')):
            self.assertIn('members', self.engine.generate_template(
                self.ctx, 'OS::Heat::WaitCondition', kind)[section])
