# SPDX-License-Identifier: Apache-2.0

import json
import subprocess

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits


def counted(count, name='ready', transport='URL_SIGNAL', **properties):
    return base.template(handle=waits.handle(transport), **{
        name: waits.condition(count=count, **properties)})


class HandleTest(waits.WaitsTest):
    def test_url_works_for_the_life_of_the_handle(self):
        self.start(counted(3))
        subprocess.run(
            ['sh', '-c', self.attribute(self.stack, 'handle', 'curl_cli')
             + ''' --fail --data-binary '{"id": "2", "data": "curl"}' '''],
            check=True, capture_output=True, timeout=120)
        self.expect(200, self.send('', 'PUT'))
        url = json.loads(self.attribute(self.stack, 'handle', 'signal'))
        self.expect(200, self.send({'status': 'success'},
                                   url=url['alarm_url']))
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual({'2': 'curl', '3': None, '4': None}, self.data())

        self.expect(404, self.send({}, url=self.url.replace(
            guest.token_of(self.url)[-8:], '')))
        self.act(self.stack, 'suspend')
        self.settle(self.stack, 'SUSPEND_COMPLETE')
        self.expect(400, self.send({}))
        self.act(self.stack, 'resume')
        self.settle(self.stack, 'RESUME_COMPLETE')
        self.expect(200, self.send({}))

        self.update(self.stack, base.template())
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.expect(404, self.send({}))

    def test_a_group_grows_after_keystone_has_dropped_the_token(self):
        def body(count):
            default = {'type': 'OS::Heat::WaitConditionHandle'}
            return base.template(
                handle=default, other=default, server=base.SERVER,
                config=stacks.config(), ready=waits.condition(count=count),
                run=stacks.deployment(signal_transport='NO_SIGNAL'))
        self.start(body(0))
        self.settle(self.stack, 'CREATE_COMPLETE')
        notify = self.attribute(self.stack, 'handle', 'curl_cli')
        token = self.attribute(self.stack, 'handle', 'token')
        # This stands for its expiry. It is unused, so no API has it cached.
        self.keystone().tokens.revoke_token(token)

        self.update(self.stack, body(1))
        subprocess.run(
            ['sh', '-c', notify + """ --fail --data-binary '{"id": "new"}'"""],
            check=True, capture_output=True, timeout=120)
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual({'new': None}, self.data())
        self.assertEqual(notify,
                         self.attribute(self.stack, 'handle', 'curl_cli'))

        def assertRefused(method, path, token=token):
            self.assertIn(self.send(
                {}, method, self.url.replace('handle/signal', path),
                **{'X-Auth-Token': token}).status_code, (401, 403), path)
        assertRefused('POST', 'other/signal')
        assertRefused('POST', 'run/signal')
        assertRefused('GET', 'handle/metadata')
        assertRefused('GET', 'server/metadata')
        assertRefused('POST', 'handle/signal', token[:-8])
        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')
        assertRefused('POST', 'handle/signal')

    def test_malformed_signals(self):
        self.start(base.template(handle=waits.handle('TOKEN_SIGNAL')))
        headers = {'Content-Type': 'application/json', 'X-Auth-Token':
                   self.attribute(self.stack, 'handle', 'token')}
        for body, cause in (({'status': 'DONE'}, 'DONE'),
                            ({'Status': 'FAILURE'}, 'Status'),
                            ('{"status": ', 'not JSON')):
            response = self.expect(400, self.send(body, **headers))
            refusal = response.json()['error']['message']
            self.assertIn(cause, refusal)
            self.assertNotIn('ValueError', refusal)
        self.assertEqual({}, self.stored())

    def test_signals_outlast_changes_to_the_condition(self):
        self.start(counted(1))
        self.signal('a')
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.update(self.stack, counted(2, timeout=200))
        self.reach(self.stack, 'ready', 'UPDATE_IN_PROGRESS')
        self.signal('b')
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual('UPDATE_COMPLETE',
                         self.resource(self.stack, 'ready')['resource_status'])

        for body in (counted(2, 'renamed'), counted(0, 'renamed'),
                     base.template(handle=waits.handle()), counted(2)):
            self.update(self.stack, body)
            self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual({'a': None, 'b': None}, self.data())
        self.assertEqual(self.url,
                         self.attribute(self.stack, 'handle', 'endpoint'))

    def test_a_timeout_gives_the_count(self):
        stack = self.create(counted(1, transport='TOKEN_SIGNAL', timeout=1))
        self.assertRegex(self.settle(stack, 'CREATE_FAILED'),
                         '0 of 1 received$')

    def test_signal_refreshes_metadata_that_shows_it(self):
        body = counted(0)
        body['resources']['reader'] = {
            'type': 'OS::Heat::DeployedServer',
            'metadata': {'seen': {'get_attr': ['ready', 'data']}}}
        self.start(body)
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.signal('a', data='news')
        self.until(lambda: 'news' in self.api.get(
            f'{self.stack}/resources/reader/metadata').text)
