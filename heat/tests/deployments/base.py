# SPDX-License-Identifier: Apache-2.0

import datetime
import uuid

from oslo_db import exception as db_exception
from oslo_messaging.rpc import dispatcher
from oslo_utils import timeutils
from sqlalchemy import orm

from heat.db import api as db_api
from heat.engine import service
from heat.rpc import client
from heat.tests import common
from heat.tests import utils

# One of Heat's own tests leaves a mock in its place.
_CALL = client.EngineClient.call


class EngineTest(common.HeatTestCase):
    """An engine and a database, with helpers to fill it."""

    def setUp(self):
        super().setUp()
        self.patchobject(client.EngineClient, 'call', new=_CALL)
        self.ctx = utils.dummy_context()
        self.patch('requests.head').return_value.status_code = 204
        self.engine = service.EngineService('a-host', 'a-topic')

    def make_server(self, **properties):
        """Return a created DeployedServer. The test keeps its stack."""
        self.stub_auth()
        self.patch('heat.engine.clients.os.heat_plugin.HeatClientPlugin.'
                   'url_for', return_value='http://heat.invalid/v1')
        self.stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'server': {'type': 'OS::Heat::DeployedServer',
                                     'properties': properties}}})
        self.stack.create()
        self.assertEqual('COMPLETE', self.stack.status,
                         self.stack.status_reason)
        return self.stack['server']

    def as_guest(self, user_id):
        return utils.dummy_context(user_id=user_id, roles=['heat_stack_user'],
                                   tenant_id=self.stack.stack_user_project_id)

    def make_config(self, ctx=None, **fields):
        fields = {'group': 'script', 'name': 'config', 'config': 'true',
                  'inputs': [], 'outputs': [], 'options': {}, **fields}
        return self.engine.create_software_config(ctx or self.ctx,
                                                  **fields)['id']

    def make_deployment(self, ctx=None, **fields):
        fields = {'server_id': str(uuid.uuid4()), 'input_values': {},
                  'action': 'CREATE', 'status': 'IN_PROGRESS',
                  'status_reason': '', 'stack_user_project_id': None, **fields}
        if 'config_id' not in fields:
            fields['config_id'] = self.make_config(ctx)
        return self.engine.create_software_deployment(ctx or self.ctx,
                                                      **fields)

    def update_deployment(self, deployment, **fields):
        unset = dict.fromkeys(('config_id', 'input_values', 'output_values',
                               'action', 'status', 'status_reason',
                               'updated_at'))
        return self.engine.update_software_deployment(
            self.ctx, deployment['id'], **{**unset, **fields})

    def stored(self, deployment):
        return db_api.software_deployment_get(self.ctx, deployment['id'])

    def published(self, server):
        return [config['id']
                for config in server.metadata_get(True)['deployments']]

    def pass_time(self, seconds):
        later = timeutils.utcnow() + datetime.timedelta(seconds=seconds)
        self.patchobject(timeutils, 'utcnow', return_value=later)

    def lose_answer(self, owner, name):
        """Lose the connection as the commit that follows that call ends."""
        spy = self.patchobject(owner, name, wraps=getattr(owner, name))
        commit, lost = orm.Session.commit, []

        def commit_and_lose(session):
            commit(session)
            if spy.called and not lost:
                lost.append(True)
                raise db_exception.DBConnectionError()
        self.patchobject(orm.Session, 'commit', new=commit_and_lose)
        self.patchobject(db_api.oslo_db_api, 'time')
        self.addCleanup(self.assertTrue, lost)

    def assertRefused(self, kind, call, *args, **kwargs):
        """Check that an RPC method fails with an error meant for the user."""
        wrapped = self.assertRaises(dispatcher.ExpectedException, call,
                                    *args, **kwargs)
        self.assertIsInstance(wrapped.exc_info[1], kind)
        return wrapped.exc_info[1]
