# SPDX-License-Identifier: Apache-2.0

import json
import shlex
import uuid

from oslo_config import cfg
from oslo_serialization import jsonutils

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.engine.convergence import wake_ups
from heat.engine import resource
from heat.engine import scheduler
from heat.engine.wait_conditions import handle_urls
from heat.tests.deployments import waits

BY_URL = {**waits.HANDLE, 'properties': {'signal_transport': 'URL_SIGNAL'}}


class HandleUrlTest(waits.WaitTest):
    def setUp(self):
        super().setUp()
        self.keystone = self.patchobject(resource.Resource, 'keystone')
        self.make_handle(BY_URL, ready=waits.condition())
        self.url = self.handle.FnGetAtt('endpoint')

    def send(self, details, url=None, entity_id=None):
        handle_urls.Endpoint(self.engine).signal(
            context.RequestContext(is_admin=False),
            entity_id or self.handle.uuid,
            capability.prove(capability.token_of(url or self.url)),
            {'details': details})

    def test_signal_needs_no_keystone_and_no_other_resource(self):
        other = self.patchobject(type(self.stack['ready']), '__init__')
        self.send({'id': 'a'})
        self.assertEqual(['SUCCESS'], self.handle.get_status())
        other.assert_not_called()
        self.keystone.assert_not_called()

    def test_a_signal_whose_commit_is_repeated_counts_once(self):
        self.lose_answer(wake_ups, 'note')
        self.send({})
        self.assertEqual(['SUCCESS'], self.handle.get_status())

    def test_attributes(self):
        self.assertEqual({'alarm_url': self.url},
                         json.loads(self.handle.FnGetAtt('signal')))
        self.assertIsNone(self.handle.FnGetAtt('token'))

    def test_curl_cli_is_quoted(self):
        cfg.CONF.set_override('api_url', "http://h/a'b;&c", 'capability_urls')
        self.make_handle(BY_URL)
        self.assertEqual(self.handle.FnGetAtt('endpoint'),
                         shlex.split(self.handle.FnGetAtt('curl_cli'))[-1])

    def test_wrong_urls(self):
        mine = self.handle.uuid
        other = self.make_handle(BY_URL).FnGetAtt('endpoint')
        self.assertRefused(exception.NotFound, self.send, {}, other, mine)
        self.assertRefused(exception.NotFound, self.send, {}, other,
                           str(uuid.uuid4()))

    def test_url_ends_with_the_handle(self):
        scheduler.TaskRunner(self.handle.delete)()
        self.assertRefused(exception.NotFound, self.send, {})

    def test_malformed(self):
        error = self.assertRefused(exception.SignalUnreadable, self.send,
                                   {'status': 'DONE'})
        # Across a message broker, the API makes it anew from its arguments.
        rebuilt = type(error)(**jsonutils.loads(jsonutils.dumps(error.kwargs)))
        self.assertEqual('The signal was not stored: the status "DONE" is '
                         'neither SUCCESS nor FAILURE.', str(rebuilt))


class StoredCredentialTest(waits.WaitTest):
    def setUp(self):
        super().setUp()
        self.make_handle(ready=waits.condition())

    def send(self, credential, name='handle'):
        handle_urls.Endpoint(self.engine).signal_by_credential(
            context.RequestContext(is_admin=False), self.stack.id, name,
            capability.digest(credential), {'details': {}})

    def test_a_token_and_a_signature_outlive_keystones_trust(self):
        self.handle.data_set('ec2_signed_url', 'http://h/?Signature=a%2Bb')
        self.send(self.handle.FnGetAtt('token'))
        self.send('a+b')
        self.assertEqual(['SUCCESS'] * 2, self.handle.get_status())

    def test_they_open_nothing_else(self):
        token = self.handle.FnGetAtt('token')
        self.stack['ready'].store()
        self.stack['ready'].data_set('token', token)
        for credential, name in (('other', 'handle'), ('', 'handle'),
                                 (token, 'ready'), (token, 'nobody')):
            self.assertRefused(exception.NotFound, self.send, credential, name)
        scheduler.TaskRunner(self.handle.delete)()
        self.assertRefused(exception.NotFound, self.send, token)
