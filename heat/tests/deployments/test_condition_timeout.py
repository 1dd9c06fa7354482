# SPDX-License-Identifier: Apache-2.0

import datetime
from unittest import mock

from keystoneauth1 import exceptions as keystone_errors
from oslo_utils import timeutils

from heat.common import exception
from heat.engine.clients.os.keystone import heat_keystoneclient
from heat.tests import common
from heat.tests.deployments import waits


class TimeoutTest(waits.WaitTest):
    def run_out(self):
        self.begin()
        self.patchobject(timeutils, 'utcnow', return_value=(
            timeutils.utcnow() + datetime.timedelta(seconds=61)))

    def reason(self):
        self.run_out()
        return self.assertRaises(exception.ResourceFailure,
                                 self.finishes).error_message

    def keystone_says(self, **answer):
        self.make_handle(ready=waits.condition())
        self.patchobject(type(self.handle.keystone()), 'is_token_valid',
                         **answer)

    def test_expired_token(self):
        self.keystone_says(return_value=False)
        self.assertIn("0 of 1 received. The handle's token has expired",
                      self.reason())

    def test_keystone_is_down(self):
        self.keystone_says(side_effect=keystone_errors.ConnectFailure)
        self.assertEqual('0 of 1 received', self.reason())

    def reason_with_url_of_age(self, minutes):
        self.make_handle(ready=waits.condition())
        signed = timeutils.utcnow() - datetime.timedelta(minutes=minutes)
        self.handle.data_set('ec2_signed_url', signed.strftime(
            'http://heat.invalid/?Timestamp=%Y-%m-%dT%H%%3A%M%%3A%SZ'))
        return self.reason()

    def test_old_signed_url(self):
        self.assertIn('URL has expired', self.reason_with_url_of_age(15))

    def test_young_signed_url(self):
        self.assertEqual('0 of 1 received', self.reason_with_url_of_age(5))

    def test_reasons_that_are_not_plain_text(self):
        self.make_handle(ready=waits.condition())
        self.signal('a', status='FAILURE', reason=7)
        self.signal('b', status='FAILURE', reason='\ud800')
        self.assertEqual('7;\\ud800', self.reason())


class TokenTest(common.HeatTestCase):
    def test_keystone_is_asked_with_the_token_itself(self):
        token = self.patchobject(heat_keystoneclient.ks_auth, 'Token')
        token.return_value.get_token.side_effect = [
            'new', keystone_errors.NotFound, keystone_errors.Unauthorized]
        client = mock.Mock()
        self.assertEqual([True, False, False], [
            heat_keystoneclient.KsClientWrapper.is_token_valid(client, 'old')
            for _answer in range(3)])
        token.assert_called_with(auth_url=client.v3_endpoint, token='old')
