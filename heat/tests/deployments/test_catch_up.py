# SPDX-License-Identifier: Apache-2.0

import copy
from unittest import mock

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.common import exception
from heat.db import api as db_api
from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine import environment
from heat.engine.fleet import catch_up_job
from heat.engine.fleet import catch_ups
from heat.engine import scheduler
from heat.engine.software.rules import states
from heat.engine import stack as parser
from heat.engine import template
from heat.tests.deployments import base
from heat.tests import utils

Code = states.Code


def traversals_started(threads):
    return sum('pre_converge' in call.kwargs
               for call in threads.start.call_args_list)


class BehindTest(base.EngineTest):
    """A complete stack whose server is back, and is owed a CREATE."""

    def setUp(self):
        super().setUp()
        self.server = self.make_server()
        self.set_server(last_poll_at=timeutils.utcnow())

    def set_server(self, **values):
        db_servers.update(self.ctx, db_servers.get(
            self.ctx, self.ctx.project_id, self.server.resource_id).row,
            values)

    def make_stack(self, extra=None, settings=None, **properties):
        self.set_server(held_at=timeutils.utcnow())
        env = environment.Environment(
            {'resource_registry': {'resources': settings or {}}})
        run = {'type': 'OS::Heat::SoftwareDeployment', 'properties': {
            'server': self.server.resource_id, 'catch_up': 'automatic',
            'signal_transport': 'NO_SIGNAL', **properties}}
        body = {'heat_template_version': 'wallaby',
                'resources': {'run': run, **(extra or {})}}
        self.root = parser.Stack(self.ctx, utils.random_name(),
                                 template.Template(body, env=env),
                                 disable_rollback=False)
        self.root.store()
        self.root.create()
        self.assertEqual('COMPLETE', self.root.status, self.root.status_reason)
        self.set_stack(status='COMPLETE', convergence=True,
                       current_traversal='first')
        self.set_server(held_at=None)

    def set_stack(self, **values):
        db_api.stack_update(self.ctx, self.root.id, values)

    def load(self):
        stack = parser.Stack.load(utils.dummy_context(), self.root.id)
        stack.thread_group_mgr = mock.Mock()
        return stack

    def owe(self, code):
        self.root['run'].driver.owe('CREATE', code)

    def said(self):
        return [event.resource_status_reason for event
                in db_api.event_get_all_by_stack(self.ctx, self.root.id)
                if 'catching up' in event.resource_status_reason]


class JobTest(BehindTest):
    def setUp(self):
        super().setUp()
        self.keystone = self.patchobject(context.StoredContext,
                                         '_load_keystone_data')
        self.clock = self.patchobject(catch_up_job, 'time').monotonic
        self.clock.return_value = 0
        self.threads = mock.Mock()
        self.job = catch_up_job.CatchUp(self.threads)
        self.job._pool = mock.Mock(submit=lambda job, *args: mock.Mock(
            result=job(*args)))

    def starts_within(self, seconds):
        self.threads.reset_mock()
        for _second in range(0, seconds, 5):
            self.job(context.get_admin_context())
            self.clock.return_value += 5
        return traversals_started(self.threads)

    def assertLeftAlone(self, words):
        self.assertEqual(0, self.starts_within(120))
        said, = self.said()
        self.assertIn(words, said)

    def test_it_waits_for_other_servers_and_starts_once(self):
        self.make_stack()
        self.assertEqual(0, self.starts_within(25))
        self.assertEqual(1, self.starts_within(90))
        self.assertEqual(('UPDATE', 'IN_PROGRESS'), self.load().state)

    def test_encrypted_properties_are_read(self):
        cfg.CONF.set_override('encrypt_parameters_and_properties', True)
        self.make_stack()
        self.assertEqual(1, self.starts_within(60))

    def test_a_catch_up_that_achieves_nothing_is_not_repeated(self):
        self.make_stack()
        self.assertEqual(1, self.starts_within(60))
        self.set_stack(status='COMPLETE')
        self.assertEqual(0, self.starts_within(120))

    def test_next_update_is_left_to_the_user(self):
        self.make_stack(catch_up='next_update')
        self.assertEqual(0, self.starts_within(60))

    def test_a_deployment_with_a_hold_of_its_own_is_not_due(self):
        self.make_stack(no_new_deployments=True)
        self.assertEqual(0, self.starts_within(60))

    def test_a_run_that_is_owed_for_a_failure_is_not_due(self):
        self.make_stack()
        for code in Code.FAILURE_TOLERATED, Code.NOT_REACHED, Code.UNHEALTHY:
            self.owe(code)
            self.assertEqual(0, self.starts_within(60), code)

    def test_an_unreachable_server_has_to_poll_again(self):
        self.make_stack()
        self.owe(Code.UNREACHABLE)
        self.assertEqual(0, self.starts_within(60))
        self.set_server(last_poll_at=timeutils.utcnow())
        self.assertEqual(1, self.starts_within(60))

    def test_a_released_server_that_is_silent_is_waited_for(self):
        self.make_stack()
        self.pass_time(86400)
        self.assertEqual(0, self.starts_within(60))

    def test_the_stack_must_be_complete_and_idle(self):
        self.make_stack()
        for action, status in (('UPDATE', 'IN_PROGRESS'), ('UPDATE', 'FAILED'),
                               ('SUSPEND', 'COMPLETE')):
            self.set_stack(action=action, status=status)
            self.assertEqual(0, self.starts_within(60), (action, status))
        self.set_stack(action='ROLLBACK', status='COMPLETE')
        self.root['run'].state_set('UPDATE', 'IN_PROGRESS')
        self.assertEqual(0, self.starts_within(60))
        self.root['run'].state_set('UPDATE', 'COMPLETE')
        self.assertEqual(1, self.starts_within(60))

    def test_a_repair_is_left_to_the_user(self):
        self.make_stack({'ill': {'type': 'OS::Heat::RandomString'}})
        self.root['ill'].state_set('CHECK', 'FAILED')
        self.assertLeftAlone('ill is CHECK_FAILED')

    def test_a_resource_that_any_update_replaces(self):
        self.make_stack({'fresh': {'type': 'OS::Heat::RandomString'}})
        self.patchobject(type(self.root['fresh']), 'needs_replace',
                         return_value=True)
        self.assertLeftAlone('fresh would be replaced')

    def test_a_deployment_that_would_be_replaced(self):
        self.make_stack()
        self.owe(Code.WOULD_REPLACE)
        self.assertLeftAlone('run would be replaced')

    def test_a_hook_on_the_deployment(self):
        self.make_stack(settings={'run': {'hooks': 'pre-update'}})
        self.assertLeftAlone('run has a pre-update hook')

    def test_a_deployment_that_may_not_be_updated(self):
        self.make_stack(settings={'run': {'restricted_actions': 'update'}})
        self.assertLeftAlone('run has restricted actions')

    def test_a_hook_elsewhere_is_no_obstacle(self):
        self.make_stack({'other': {'type': 'OS::Heat::RandomString'}},
                        {'other': {'hooks': 'pre-update'}})
        self.assertEqual(1, self.starts_within(60))

    def test_credentials_that_have_lapsed(self):
        self.make_stack()
        self.keystone.side_effect = exception.AuthorizationFailure
        self.assertLeftAlone('credentials')

    def test_a_legacy_stack(self):
        self.make_stack()
        self.set_stack(convergence=False, current_traversal=None)
        self.assertLeftAlone('legacy engine')


class RaceTest(BehindTest):
    def catch_up(self, stack):
        stack.converge_stack(copy.deepcopy(stack.t),
                             new_traversal_id=catch_ups.new_traversal(stack))

    def test_a_users_update_wins_whichever_is_stored_first(self):
        self.make_stack()
        for user_is_first in True, False:
            users, heats = self.load(), self.load()
            wanted = copy.deepcopy(users.t)
            if user_is_first:
                users.converge_stack(wanted)
            self.catch_up(heats)
            if not user_is_first:
                users.converge_stack(wanted)
            self.assertEqual(wanted.id, self.load().t.id)
            self.assertEqual(1, traversals_started(users.thread_group_mgr))

    def test_so_does_a_suspend(self):
        self.make_stack()
        users, heats = self.load(), self.load()
        self.catch_up(heats)
        users.converge_stack(users.t, action='SUSPEND')
        self.assertEqual(('SUSPEND', heats.t.id),
                         (self.load().action, self.load().t.id))

    def test_a_failed_catch_up_is_not_rolled_back(self):
        self.make_stack()
        stack = self.load()
        self.catch_up(stack)
        stack.mark_failed('The script failed')
        self.assertEqual(('UPDATE', 'FAILED'), self.load().state)

    def test_scaling_after_a_catch_up_is_an_ordinary_update(self):
        self.make_stack()
        stack = self.load()
        self.catch_up(stack)
        self.assertTrue(catch_ups.nested_args(stack))
        stack.mark_complete()
        self.assertFalse(catch_ups.nested_args(self.load()))


class ScopeTest(BehindTest):
    def catch_up(self, name, **changes):
        """Update one resource, as a catch-up's traversal would."""
        self.root.current_traversal = catch_ups.new_traversal(self.root)
        self.root.convergence = True
        self.root.action, self.root.status = 'UPDATE', 'IN_PROGRESS'
        rsrc = self.root[name]
        catch_ups.claim_authorship(rsrc)
        scheduler.TaskRunner(rsrc.update, rsrc.t.freeze(
            properties={**rsrc.properties.data, **changes}))()

    def runs(self):
        return [(run.state, run.started_by)
                for run in db_runs.history(self.ctx, 10)]

    def test_a_due_run_is_started_by_heat(self):
        self.make_stack()
        self.catch_up('run')
        self.assertEqual([('SUCCEEDED', 'heat')], self.runs())

    def test_a_run_that_is_not_due_stays_owed_even_with_new_values(self):
        self.make_stack(catch_up='next_update')
        before = self.runs()
        self.catch_up('run')
        self.catch_up('run', input_values={'new': 'output'})
        self.assertEqual(before, self.runs())

    def test_a_dependent_is_not_replaced(self):
        self.make_stack({'secret': {'type': 'OS::Heat::RandomString'}})
        self.catch_up('secret', salt='new output')
        self.assertIn('would be replaced', self.said()[0])
        self.assertIsNone(self.load()['secret'].properties['salt'])

    def test_nor_is_one_whose_handler_asks_for_that(self):
        self.make_stack({'value': {'type': 'OS::Heat::Value',
                                   'properties': {'value': 'old'}}})
        self.patchobject(self.root['value'], 'handle_update',
                         side_effect=exception.UpdateReplace)
        self.catch_up('value', value='new')
        stored = self.load()['value']
        self.assertEqual(('COMPLETE', 'old'),
                         (stored.status, stored.properties['value']))

    def test_the_legacy_engine_refuses_the_property(self):
        self.make_stack()
        cfg.CONF.set_override('convergence_engine', False)
        error = self.assertRaises(exception.StackValidationFailed,
                                  self.root['run'].validate)
        self.assertIn('needs the convergence engine', str(error))
