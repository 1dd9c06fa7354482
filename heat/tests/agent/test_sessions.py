# SPDX-License-Identifier: Apache-2.0

import json

from heat.common import capability
from heat.common import exception
from heat.engine.software import agents
from heat.engine.software import polls
from heat.engine.software import server_list
from heat.engine.software import servers
from heat.tests.deployments import base
from heat.tests import utils


class SessionsTest(base.EngineTest):
    """A server of a stack. Real agents play registered ones, elsewhere."""

    def setUp(self):
        super().setUp()
        server = self.make_server(software_config_transport='POLL_URL')
        self.key, self.uuid = server.resource_id, server.uuid
        self.token = capability.digest_of(server.data()['poll_url'])
        self.endpoint = agents.Endpoint()

    def greet(self, machine):
        agents.greet(utils.dummy_context(), (self.uuid, self.token), {
            'key': machine, 'session': machine, 'was_serving': False,
            'version': '1', 'hostname': machine})

    def poll(self, session):
        return json.loads(
            polls.fetch(self.ctx, self.uuid, session)['metadata'])

    def claim(self, session, run, name='x'):
        return self.endpoint.claim_run(
            utils.dummy_context(), url=(self.uuid, session), run_id=run['id'],
            claim=name, takes_over=False)

    def shown(self, field):
        return server_list.show(self.ctx, self.key)[field]

    def test_a_rebuilt_machine_takes_over_only_from_a_silent_one(self):
        self.greet('old')
        self.assertRaises(exception.ServerTaken, self.greet, 'new')
        self.assertEqual('new', self.shown('duplicate')['hostname'])
        self.pass_time(300)
        self.greet('new')
        self.assertEqual(('new', None),
                         (self.shown('hostname'), self.shown('duplicate')))
        self.assertRaises(exception.NotFound, self.poll, 'old')

    def test_only_the_session_polls_until_a_rekey(self):
        self.greet('one')
        self.assertEqual([True, False], polls.news(self.ctx, None, [
            (self.uuid, 'one'), (self.uuid, self.token)])['valid'])
        url = servers.replace_poll_url(
            self.ctx, server_list.find(self.ctx, self.key).Server)
        self.assertRaises(exception.NotFound, self.poll, 'one')
        self.assertRaises(exception.NotFound, self.greet, 'one')
        self.assertIn('deployments', self.poll(capability.digest_of(url)))

    def test_a_run_goes_to_one_claim_of_its_own_server(self):
        self.greet('one')
        other = self.make_deployment()
        self.make_deployment(server_id=self.key)
        run, = self.poll('one')['runs']
        self.assertRefused(exception.NotFound, self.claim, self.token, run)
        self.assertIsNone(self.claim('one', {'id': other['run_id']})['config'])
        for _try in range(2):
            config = self.claim('one', run)['config']
            self.assertEqual('true', config['config'])
        self.assertEqual({'config': None, 'is_awaited': True},
                         self.claim('one', run, 'y'))

    def test_a_dead_server_is_told_from_a_busy_one(self):
        self.greet('one')
        self.make_deployment(server_id=self.key)
        self.claim('one', self.poll('one')['runs'][0])
        self.pass_time(300)
        self.assertEqual('SILENT', self.shown('reachability'))
        self.poll('one')
        self.assertEqual('BUSY', self.shown('reachability'))
