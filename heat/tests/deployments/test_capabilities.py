# SPDX-License-Identifier: Apache-2.0

from unittest import mock
import uuid

from oslo_config import cfg

from heat.common import capability
from heat.common import exception
from heat.tests import common

ID = str(uuid.uuid4())


def proof_of(url):
    return capability.prove(url.partition('token=')[2])


class TokenTest(common.HeatTestCase):
    def test_a_replaced_url(self):
        old = capability.issue('http://h/v1', 'kind', ID)
        url = capability.issue('http://h/v1', 'kind', ID, replacing=old)
        other = capability.issue('http://h/v1', 'kind', ID)
        self.assertEqual(
            [(True, True), (False, True), (False, False)],
            [(capability.grants(url, proof_of(held)),
              capability.once_granted(url, proof_of(held)))
             for held in (url, old, other)])

    def test_no_url_grants_nothing(self):
        self.assertFalse(capability.grants(None, capability.prove('')))
        self.assertFalse(capability.once_granted(None, capability.prove('')))

    def test_base(self):
        context = mock.Mock()
        for found, base in (
                ('https://h/heat-api/v1/a-project', 'https://h/heat-api/v1'),
                ('http://v1:8004/', 'http://v1:8004/v1'),
                ('http://[::1]:8004/v1/', 'http://[::1]:8004/v1')):
            context.clients.client_plugin().url_for.return_value = found
            self.assertEqual(base, capability.api_url(context))
        cfg.CONF.set_override('api_url', 'http://inside', 'capability_urls')
        self.assertEqual('http://inside/v1', capability.api_url(context))

    def test_disabled(self):
        cfg.CONF.set_override('enabled', False, 'capability_urls')
        self.assertRaises(exception.NotSupported, capability.api_url, None)
