# SPDX-License-Identifier: Apache-2.0

from heat.db import api as db_api
from heat.tests.deployments import base
from heat.tests import utils


class OwnershipTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        self.server = self.make_server()
        self.stranger = utils.dummy_context(tenant_id='stranger')
        self.admin = utils.dummy_context(tenant_id='admin', is_admin=True)

    def deploy(self, ctx, names=None):
        return self.make_deployment(ctx, server_id=self.server.resource_id,
                                    stack_user_project_id=names)

    def listed(self, ctx, server_id):
        return [config['id'] for config in
                self.engine.metadata_software_deployments(ctx, server_id)]

    def test_the_owner_publishes_no_foreign_config(self):
        self.deploy(self.stranger, names=self.ctx.project_id)
        own = self.deploy(self.ctx)
        self.assertEqual([own['config_id']], self.published(self.server))

    def test_an_admin_publishes_no_foreign_config(self):
        own = self.deploy(self.ctx)
        self.deploy(self.stranger)
        self.deploy(self.admin)
        self.assertEqual([own['config_id']], self.published(self.server))

    def test_an_admin_may_update_the_stack(self):
        made = self.deploy(self.admin)
        db_api.resource_create(self.ctx, {
            'stack_id': self.stack.id, 'physical_resource_id': made['id']})
        self.assertEqual([made['config_id']],
                         self.listed(self.admin, self.server.resource_id))

    def test_a_server_outside_any_stack(self):
        users = 'project-of-stack-users'
        self.stack.set_stack_user_project_id(users)
        own = self.make_deployment(server_id='s', stack_user_project_id=users)
        for project in (users, self.ctx.project_id):
            self.make_deployment(self.stranger, server_id='s',
                                 stack_user_project_id=project)
            self.assertEqual(
                [own['config_id']],
                self.listed(utils.dummy_context(tenant_id=project), 's'))

    def test_what_is_already_stored_is_not_served(self):
        foreign = self.deploy(self.stranger, names=self.ctx.project_id)
        own = self.deploy(self.ctx)
        kept = [{'id': own['config_id'], 'creation_time': 'then'},
                {'id': 'written-in-a-template'}]
        db_api.resource_update_and_save(self.ctx, self.server.id, {
            'rsrc_metadata': {'deployments': [
                {'id': foreign['config_id'], 'creation_time': 'then'},
                {'id': 'deleted-by-its-author', 'creation_time': 'then'},
                *kept]}})
        served = self.engine.describe_stack_resource(
            self.ctx, dict(self.stack.identifier()), 'server', False)
        self.assertEqual(kept, served['metadata']['deployments'])
