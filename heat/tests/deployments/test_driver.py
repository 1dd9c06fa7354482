# SPDX-License-Identifier: Apache-2.0

from keystoneauth1 import exceptions
from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import exception
from heat.db import api as db_api
from heat.db import resource_metadata
from heat.db.software import servers as db_servers
from heat.engine.clients.os import nova
from heat.engine import scheduler
from heat.engine.software.rules import derive
from heat.engine.software import runs
from heat.tests.deployments import running
from heat.tests.deployments import waiting


class UrlSignalTest(waiting.WaitingTest):
    def test_a_run_gets_a_url_to_put_to_and_no_user(self):
        cfg.CONF.set_override('api_url', 'http://heat.invalid/v1',
                              'capability_urls')
        resource = self.define(signal_transport='URL_SIGNAL')
        self.begin(resource)
        inputs = derive.input_values(self.row(resource).config.config)
        self.assertEqual('PUT', inputs['deploy_signal_verb'])
        self.assertRegex(inputs['deploy_signal_id'],
                         '^http://heat:.+@heat.invalid/v1/deployment_signals/'
                         f'{resource.resource_id}$')
        self.assertIsNone(resource._get_user_id())


class TimeLimitsTest(waiting.WaitingTest):
    def pass_time(self, seconds):
        super().pass_time(seconds)
        running.apply_deadlines(self)

    def assertEndsTheWait(self, limit):
        task = self.begin(self.define(signal_transport='URL_SIGNAL',
                                      **{limit: 600}))
        self.pass_time(500)
        self.assertFalse(task.step())
        self.pass_time(200)
        reason = str(self.assertRaises(exception.ResourceFailure, task.step))
        self.assertIn(f'({limit}: 600 s)', reason)
        self.assertIn(f'{self.server.resource_id} has never polled', reason)

    def test_timeout(self):
        self.assertEndsTheWait('timeout')

    def test_delivery_timeout(self):
        self.assertEndsTheWait('delivery_timeout')

    def test_a_wait_that_the_stack_ends_is_explained_too(self):
        resource = self.define(signal_transport='URL_SIGNAL')
        self.begin(resource).cancel()
        for reason in (resource.status_reason,
                       self.row(resource).status_reason):
            self.assertIn('has never polled', reason)


class RetryTest(waiting.WaitingTest):
    def test_a_run_that_could_not_be_published_is_owed(self):
        resource = self.define(signal_transport='NO_SIGNAL')
        write = resource_metadata.write
        broken = self.patchobject(resource_metadata, 'write',
                                  side_effect=OSError)
        resource.stack.create()
        self.assertEqual(('FAILED', []),
                         (resource.status, self.published(self.server)))
        broken.side_effect = write
        scheduler.TaskRunner(resource.update, resource.t)()
        row = self.row(resource)
        self.assertEqual(('CREATE', [row.config_id]),
                         (row.action, self.published(self.server)))


class HoldTest(waiting.WaitingTest):
    def test_a_hold_that_comes_after_the_check_defers_the_run(self):
        resource = self.define(signal_transport='NO_SIGNAL')
        start = runs.start

        def hold_and_start(cnxt, target, request):
            server = db_servers.find(cnxt, target.project_id, target.server_id)
            db_servers.update(cnxt, server.row,
                              {'held_at': timeutils.utcnow()})
            return start(cnxt, target, request)
        self.patchobject(runs, 'start', side_effect=hold_and_start)
        resource.stack.create()
        self.assertEqual('COMPLETE', resource.status)
        self.assertEqual('CREATE', resource.FnGetAtt('deploy_deferred'))
        self.assertEqual([], db_api.software_config_get_all(self.ctx))
        self.assertEqual([], self.published(self.server))


class DeleteTest(waiting.WaitingTest):
    def test_a_deployed_server_is_waited_for_while_it_exists(self):
        self.patchobject(nova.NovaClientPlugin, 'get_server',
                         side_effect=exceptions.EndpointNotFound)
        resource = self.define(signal_transport='URL_SIGNAL',
                               actions=['DELETE'])
        resource.stack.create()
        wait = resource.handle_delete()
        self.assertFalse(resource.check_delete_complete(wait))
        self.stack.delete()
        self.assertTrue(resource.check_delete_complete(wait))
