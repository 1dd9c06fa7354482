# SPDX-License-Identifier: Apache-2.0

from oslo_config import cfg

from heat.common import capability
from heat.common import exception
from heat.db import api as db_api
from heat.engine.deployments import run_urls
from heat.engine.deployments import runs
from heat.tests.deployments import base
from heat.tests import utils


class StandaloneTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.server = self.make_server()
        self.source = self.make_config(name=None, inputs=[
            {'name': 'given'}, {'name': 'left', 'default': 'default'},
            {'name': 'deploy_auth_url'}])

    def create(self, **request):
        return self.engine.standalone.create(self.ctx, {
            'server_id': self.server.resource_id, 'config_id': self.source,
            'signal_transport': 'URL_SIGNAL', **request})

    def rerun(self, made, ctx=None, **request):
        return self.engine.standalone.rerun(
            ctx or self.ctx, made['id'],
            {'signal_transport': 'URL_SIGNAL', **request})

    def inputs(self, made):
        return runs.Run.load(self.ctx, made['id']).inputs

    def configs(self):
        return {row.id for row in db_api.software_config_get_all(self.ctx)}

    def signal(self, made, url):
        run_urls.Endpoint().signal(
            utils.dummy_context(tenant_id=None), made['id'],
            capability.prove(url.partition('token=')[2]), {'details': {}})

    def break_publishing(self):
        self.patchobject(self.engine.software_config,
                         '_push_metadata_software_deployments',
                         side_effect=[OSError(), None])

    def test_derived_inputs(self):
        made = self.create(input_values={'given': 'a', 'extra': 'b'})
        inputs = self.inputs(made)
        self.assertRegex(inputs.pop('deploy_signal_id'),
                         f'^http://heat.invalid/v1/deployment_signals/'
                         f'{made["id"]}[?]token=.{{76}}$')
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

    def test_a_failed_insert_leaks_nothing(self):
        self.patchobject(db_api, 'software_deployment_create',
                         side_effect=OSError())
        self.assertRaises(OSError, self.create)
        self.assertEqual({self.source}, self.configs())

    def test_a_failed_publication_leaks_nothing(self):
        self.break_publishing()
        self.assertRaises(OSError, self.create)
        self.assertEqual({self.source}, self.configs())
        self.assertEqual([], db_api.software_deployment_get_all(self.ctx))

    def test_a_rerun_that_was_not_published_does_not_wait(self):
        made = self.create()
        self.break_publishing()
        self.assertRaises(OSError, self.rerun, made)
        self.assertEqual('FAILED', self.stored(made).status)
        self.assertEqual({self.source, self.stored(made).config_id},
                         self.configs())

    def test_quotas(self):
        made = self.create()
        for quota, limit in (('max_software_deployments_per_tenant', 1),
                             ('max_software_configs_per_tenant', 2)):
            cfg.CONF.set_override(quota, limit)
            self.assertRefused(exception.RequestLimitExceeded, self.create)
            self.assertEqual('IN_PROGRESS', self.rerun(made)['status'])
            cfg.CONF.clear_override(quota)

    def test_a_stack_keeps_its_deployments(self):
        made = self.make_deployment()
        db_api.resource_create(self.ctx, {
            'stack_id': self.stack.id, 'physical_resource_id': made['id'],
            'action': 'CREATE', 'status': 'COMPLETE'})
        self.assertRefused(exception.Invalid, self.rerun, made)
