# SPDX-License-Identifier: Apache-2.0

import uuid

from heat.common import exception
from heat.db.software import servers as db_servers
from heat.engine.software.rules import states
from heat.engine.software import runs
from heat.engine.software import signals
from heat.engine.software import timeouts
from heat.tests.deployments import base
from heat.tests.deployments import running
from heat.tests.deployments import waiting
from heat.tests import utils


def group_stack(rolling=None, **properties):
    return utils.parse_stack({
        'heat_template_version': 'wallaby',
        'resources': {'run': {
            'type': 'OS::Heat::SoftwareDeploymentGroup',
            'update_policy': {'rolling_update': rolling or {}},
            'properties': {'config': 'c', 'servers': {'a': 'id-a'},
                           **properties}}}})


class ReasonTest(base.EngineTest):
    def leave_behind(self, stack, **codes):
        for name, code in codes.items():
            runs.defer(self.ctx, runs.Target(
                self.ctx.project_id, str(uuid.uuid4()), f'id-{name}',
                stack.id, stack.id, name), 'UPDATE', states.Code(code))

    def new_stack(self, **codes):
        stack = utils.parse_stack({'heat_template_version': 'wallaby'})
        self.leave_behind(stack, **codes)
        return stack

    def test_a_create(self):
        stack = self.new_stack(a='FAILURE_TOLERATED', b='UNREACHABLE',
                               c='HELD')
        stack.create()
        self.assertEqual(
            'Stack CREATE completed successfully. 2 servers were left behind '
            '(unreachable: id-b; failed: id-a)', stack.status_reason)

    def test_a_legacy_update(self):
        stack = self.new_stack()
        stack.create()
        self.assertEqual('Stack CREATE completed successfully',
                         stack.status_reason)
        self.leave_behind(stack, a='UNREACHABLE')
        stack.update(self.new_stack())
        self.assertEqual(
            'Stack UPDATE completed successfully. 1 server was left behind '
            '(unreachable: id-a)', stack.status_reason)

    def test_a_convergence_rollback(self):
        stack = self.new_stack(a='UNREACHABLE')
        stack.action, stack.status = 'ROLLBACK', 'IN_PROGRESS'
        self.patchobject(stack, 'purge_db')
        stack.mark_complete()
        self.assertEqual(
            'Stack ROLLBACK completed successfully. 1 server was left behind '
            '(unreachable: id-a)', stack.status_reason)

    def test_a_group_names_its_members(self):
        stack = group_stack()
        group = stack['run']
        group.resource_id = self.new_stack(a='UNREACHABLE',
                                           b='FAILURE_TOLERATED').id
        group.state_set('UPDATE', 'COMPLETE')
        self.assertIn('2 servers were left behind (unreachable: a; failed: b)',
                      group.status_reason)


class ValidationTest(base.EngineTest):
    def validate(self, rolling=None, **properties):
        stack = group_stack(rolling, **properties)
        self.patchobject(stack['run'], 'validate_nested_stack')
        return stack['run'].validate()

    def assertInvalid(self, words, rolling=None, **properties):
        self.assertIn(words, str(self.assertRaises(
            exception.StackValidationFailed, self.validate, rolling,
            **properties)))

    def test_numbers_and_percentages(self):
        self.assertIsNone(self.validate(
            {'first': ['a'], 'batch_sizes': [1, '25%']}, max_failures='10%',
            max_unreachable=0))

    def test_a_budget_that_is_neither(self):
        for name in ('max_failures', 'max_unreachable'):
            for value in (-1, '101%', 'some', '1.5'):
                self.assertInvalid(name, **{name: value})

    def test_an_empty_batch(self):
        for size in (0, '0%'):
            self.assertInvalid('batch_sizes', {'batch_sizes': [1, size]})

    def test_a_canary_that_is_not_a_member(self):
        self.assertInvalid('z, which is not in servers', {'first': ['a', 'z']})


class FetchOrDeadlineTest(waiting.WaitingTest):
    """The deadline has passed, and Heat has yet to act on it."""

    def setUp(self):
        super().setUp()
        self.resource = self.define(signal_transport='URL_SIGNAL',
                                    on_unreachable='defer',
                                    delivery_timeout=600)
        self.task = self.begin(self.resource)
        self.pass_time(700)

    def fetch(self):
        server = db_servers.get(self.ctx, self.ctx.project_id,
                                self.server.resource_id)
        return runs.serve(self.ctx, server, {})['deployments']

    def test_the_fetch_comes_first(self):
        self.assertEqual(1, len(self.fetch()))
        running.apply_deadlines(self)
        # As if the supervisor had listed the run just before the fetch.
        timeouts.time_out(self.ctx, self.resource.resource_id)
        self.assertFalse(self.task.step())
        signals.signal(self.ctx, self.resource.resource_id,
                       {'details': {'deploy_status_code': 0}}, 'server')
        self.task.run_to_completion(wait_time=None)
        self.assertEqual('COMPLETE', self.resource.status)
        self.assertIsNone(self.resource.FnGetAtt('deploy_deferred'))

    def test_the_deadline_comes_first(self):
        running.apply_deadlines(self)
        self.assertTrue(self.task.step())
        self.assertEqual([], self.fetch())
        self.assertEqual(
            ('COMPLETE', 'CREATE', 'UNREACHABLE'),
            (self.resource.status, self.resource.FnGetAtt('deploy_deferred'),
             self.resource.FnGetAtt('deploy_deferred_because')))

    def test_a_poll_just_after_the_deadline_is_not_given_the_old_run(self):
        withdrawn = self.row(self.resource).config_id
        running.apply_deadlines(self)
        self.assertEqual([], self.fetch())
        self.task.step()
        self.assertNotIn(withdrawn, [each['id'] for each in self.fetch()])
