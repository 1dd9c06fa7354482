# SPDX-License-Identifier: Apache-2.0

import json
from urllib import parse

from heat.common import exception
from heat.engine.resources import signal_responder
from heat.tests.deployments import waiting
from heat.tests import utils

_QUERY = {'AWSAccessKeyId': 'a-key', 'Signature': 'of this run'}


class StackSignalsTest(waiting.WaitingTest):
    def setUp(self):
        super().setUp()
        self.resource = self.define(signal_transport='CFN_SIGNAL')
        self.patchobject(
            signal_responder.SignalResponder, '_get_ec2_signed_url',
            return_value=f'http://heat.invalid/?{parse.urlencode(_QUERY)}')
        self.task = self.begin(self.resource)
        self.resource.data_set('user_id', 'its-user')
        # Whatever is left to a thread is lost with the engine.
        self.engine.thread_group_mgr = None

    def signal(self, details, signature=_QUERY['Signature']):
        caller = utils.dummy_context(user_id='its-user')
        caller.aws_creds = json.dumps(
            {'ec2Credentials': {'access': 'a-key', 'signature': signature}})
        self.engine.resource_signal(
            caller, dict(self.resource.stack.identifier()), 'run', details)

    def test_it_is_stored_within_the_call_and_wakes_the_resource(self):
        self.signal({'deploy_status_code': 0, 'deploy_stdout': 'done'})
        self.assertEqual(
            'done', self.row(self.resource).output_values['deploy_stdout'])
        self.assertTrue(self.task.step())

    def test_an_earlier_runs_url_is_refused(self):
        self.assertRefused(exception.SignalRefused, self.signal,
                           {'deploy_status_code': 0}, signature='older')
        self.assertEqual('IN_PROGRESS', self.row(self.resource).status)
