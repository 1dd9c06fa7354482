# SPDX-License-Identifier: Apache-2.0

import json

import oslo_messaging
import webob

from heat.api.middleware import poll_route
from heat.common import capability
from heat.common import exception
from heat.engine.guests import poll_urls
from heat.rpc import namespaces
from heat.tests.deployments import base
from heat.tests import utils


class PollUrlTest(base.EngineTest):
    def test_a_url_reads_its_own_server_while_that_lives(self):
        other = self.make_server(software_config_transport='POLL_URL')
        proofs = [capability.prove(poll_urls.url_of(other).split('=')[1])]
        server = self.make_server(software_config_transport='POLL_URL')
        proofs.append(capability.prove(poll_urls.url_of(server).split('=')[1]))
        self.assertIsNone(server._get_user_id())

        def poll(proof):
            endpoint = poll_urls.Endpoint(self.engine.software_config.observer)
            return endpoint.poll(utils.dummy_context(tenant_id=None),
                                 server.uuid, proof)
        self.assertEqual(server.metadata_get(), json.loads(poll(proofs[1])))
        self.assertRefused(exception.NotFound, poll, proofs[0])
        server.state_set('DELETE', 'COMPLETE')
        self.assertRefused(exception.NotFound, poll, proofs[1])

    def test_a_lost_call_is_made_again_while_the_agent_waits(self):
        client = self.patchobject(namespaces, 'client')
        client.return_value.call.side_effect = [
            oslo_messaging.MessagingTimeout('lost'), '{"deployments": []}']
        response = poll_route.PollRoute().answer(webob.Request.blank('/'),
                                                 'kind', 'id')
        self.assertEqual({'deployments': []}, response.json)
        self.assertLess(client.call_args_list[0].kwargs['timeout'], 5)

    def test_head_costs_no_call(self):
        call = self.patchobject(namespaces, 'client')
        response = poll_route.PollRoute().answer(
            webob.Request.blank('/', method='HEAD'), 'kind', 'id')
        self.assertEqual((200, None),
                         (response.status_code, response.last_modified))
        call.assert_not_called()
