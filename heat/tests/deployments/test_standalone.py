# SPDX-License-Identifier: Apache-2.0

from oslo_config import cfg

from heat.common import capability
from heat.common import exception
from heat.db import api as db_api
from heat.db import resource_metadata
from heat.engine.software import endpoint
from heat.engine.software import guests
from heat.engine.software.rules import derive
from heat.tests.deployments import waiting
from heat.tests import utils


class StandaloneTest(waiting.WaitingTest):
    def setUp(self):
        super().setUp()
        self.server = self.make_server()
        self.source = self.make_config(name=None, inputs=[
            {'name': 'given', 'default': ''},
            {'name': 'left', 'default': 'default'},
            {'name': 'deploy_auth_url'}])

    def create(self, **request):
        return endpoint.Endpoint().create_deployment(self.ctx, {
            'server_id': self.server.resource_id, 'config_id': self.source,
            'signal_transport': 'URL_SIGNAL', **request})

    def test_an_input_with_no_value_is_refused_by_name(self):
        config_id = self.make_config(inputs=[{'name': 'version'}])
        for values in ({}, {'verison': 1}, {'version': None}):
            self.assertIn("'version'", str(self.assertRefused(
                exception.Invalid, self.create, config_id=config_id,
                input_values=values)))

    def rerun(self, made, ctx=None, **request):
        return endpoint.Endpoint().rerun_deployment(
            ctx or self.ctx, made['id'],
            {'signal_transport': 'URL_SIGNAL', **request})

    def inputs(self, made):
        return derive.input_values(self.stored(made).config.config)

    def configs(self):
        return {row.id for row in db_api.software_config_get_all(self.ctx)}

    def signal(self, made, url):
        guests.RunUrl().signal(
            utils.dummy_context(tenant_id=None), made['id'],
            capability.prove(capability.token_of(url)), {'details': {}})

    def break_publishing(self):
        self.patchobject(resource_metadata, 'write', side_effect=OSError)

    def test_derived_inputs(self):
        made = self.create(input_values={'given': 'a', 'extra': 'b'})
        inputs = self.inputs(made)
        self.assertRegex(inputs.pop('deploy_signal_id'),
                         '^http://heat:.{76}@heat.invalid/v1/'
                         f'deployment_signals/{made["id"]}$')
        self.assertEqual(
            {'given': 'a', 'left': 'default', 'extra': 'b',
             'deploy_server_id': self.server.resource_id,
             'deploy_action': 'CREATE', 'deploy_signal_verb': 'PUT',
             'deploy_signal_transport': 'URL_SIGNAL'}, inputs)
        self.assertEqual([made['config_id']], self.published(self.server))

    def test_a_rerun_needs_no_source_and_drops_old_extras(self):
        made = self.create(input_values={'extra': 'b'})
        self.engine.delete_software_config(self.ctx, self.source)
        again = self.rerun(made, input_values={'given': 'c'})
        self.assertEqual({again['config_id']}, self.configs())
        self.assertEqual('c', self.inputs(made)['given'])
        self.assertNotIn('extra', self.inputs(made))

    def test_a_plain_update_cannot_revive_a_url(self):
        made = self.create()
        url = self.inputs(made)['deploy_signal_id']
        self.signal(made, url)
        again = self.update_deployment(made, status='IN_PROGRESS')
        self.assertNotEqual(made['config_id'], again['config_id'])
        self.assertRefused(exception.NotFound, self.signal, made, url)

    def test_a_borrowed_config_signals_nothing_else(self):
        made = self.create()
        borrower = self.make_deployment(config_id=made['config_id'])
        self.assertRefused(exception.NotFound, self.signal, borrower,
                           self.inputs(made)['deploy_signal_id'])
        self.engine.delete_software_deployment(self.ctx, made['id'])
        self.assertIn(made['config_id'], self.configs())

    def test_an_admin_leaves_the_config_with_its_project(self):
        admin = utils.dummy_context(tenant_id='admin', is_admin=True)
        self.assertIn(self.rerun(self.create(), admin)['config_id'],
                      self.configs())

    def test_refusals_leak_nothing(self):
        component = self.make_config(group='component', config={
            'configs': [{'actions': ['DELETE']}]})
        for request in ({'input_values': {'deploy_queue_id': 'q'}},
                        {'config_id': component}):
            self.assertRefused(exception.Invalid, self.create, **request)
        self.assertEqual({self.source, component}, self.configs())

    def test_a_failed_publication_leaks_nothing(self):
        self.break_publishing()
        self.assertRaises(OSError, self.create)
        self.assertEqual({self.source}, self.configs())
        self.assertEqual([], db_api.software_deployment_get_all(self.ctx))

    def test_a_rerun_that_was_not_published_changes_nothing(self):
        made = self.create()
        self.break_publishing()
        self.assertRaises(OSError, self.rerun, made)
        self.assertEqual(
            made, self.engine.show_software_deployment(self.ctx, made['id']))
        self.assertEqual({self.source, made['config_id']}, self.configs())

    def test_quotas(self):
        made = self.create()
        for quota, limit in (('max_software_deployments_per_tenant', 1),
                             ('max_software_configs_per_tenant', 2)):
            cfg.CONF.set_override(quota, limit)
            self.assertRefused(exception.RequestLimitExceeded, self.create)
            self.assertEqual('IN_PROGRESS', self.rerun(made)['status'])
            cfg.CONF.clear_override(quota)

    def test_a_stack_keeps_its_deployments(self):
        resource = self.define(signal_transport='NO_SIGNAL')
        resource.stack.create()
        self.assertRefused(exception.Invalid, self.rerun,
                           {'id': resource.resource_id})
