# SPDX-License-Identifier: Apache-2.0

import email

from heat.common import exception
from heat.engine.clients.os import nova
from heat.engine.software import agent_user_data
from heat.engine.software import server_list
from heat.tests.deployments import base
from heat.tests import utils


class UserDataTest(base.EngineTest):
    def server(self, **properties):
        self.stub_auth()
        self.patch('heat.engine.clients.os.heat_plugin.HeatClientPlugin.'
                   'url_for', return_value='http://heat.invalid/v1')
        self.patch('heat.engine.clients.os.glance.GlanceClientPlugin.'
                   'find_image_by_name_or_id', return_value='1')
        self.patchobject(nova.NovaClientPlugin, 'find_flavor_by_name_or_id',
                         return_value='1')
        self.nova = self.patchobject(nova.NovaClientPlugin, 'client')()
        self.nova.servers.create.return_value.id = 'an-id'
        self.stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'server': {
                'type': 'OS::Nova::Server', 'properties': {
                    'image': 'plain', 'flavor': 'small',
                    'user_data_format': 'HEAT_AGENT', **properties}}}})
        server = self.stack['server']
        server.state_set(server.CREATE, server.IN_PROGRESS)
        return server

    def test_the_script_comes_after_the_templates_own(self):
        server = self.server(user_data='#!/bin/sh\necho mine')
        server.handle_create()
        booted = self.nova.servers.create.call_args.kwargs
        parts = email.message_from_string(booted['userdata']).get_payload()
        texts = [part.get_payload() for part in parts]
        self.assertEqual('#!/bin/sh\necho mine', texts[-2])
        self.assertEqual('text/x-shellscript', parts[-1].get_content_type())
        self.assertIn(f'\nHEAT_URL={server.data()["poll_url"]}\n', texts[-1])
        self.assertNotIn('os-collect-config', ''.join(texts))
        self.assertNotIn('user_id', server.data())
        self.assertEqual('POLL_URL',
                         server_list.show(self.ctx, 'an-id')['transport'])

    def test_another_transport_is_refused(self):
        server = self.server(software_config_transport='POLL_SERVER_CFN')
        self.assertRaisesRegex(exception.StackValidationFailed, 'POLL_URL',
                               agent_user_data.validate, server.properties)

    def test_ignition_is_refused(self):
        server = self.server(user_data='{"ignition": {"version": "3.0.0"}}')
        self.assertRaisesRegex(exception.Invalid, 'needs cloud-init',
                               server.handle_create)
