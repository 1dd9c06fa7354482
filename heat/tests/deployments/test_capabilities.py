# SPDX-License-Identifier: Apache-2.0

from unittest import mock
import uuid

from oslo_config import cfg

from heat.common import capability
from heat.common import exception
from heat.tests import common

ID = str(uuid.uuid4())


def proof_of(url):
    return capability.prove(capability.token_of(url))


class TokenTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.check = self.patch('requests.head')
        self.check.return_value.status_code = 204

    def test_the_token_is_in_the_query_unless_its_header_arrives(self):
        clock = self.patch('time.monotonic')
        base = f'http://{uuid.uuid4()}/v1'
        for hour, (answer, in_query) in enumerate((
                (OSError(), True), (204, False), (OSError(), False),
                (503, False), (412, True), (503, True))):
            clock.return_value = 3600 * hour
            self.check.side_effect = [answer if isinstance(answer, OSError)
                                      else mock.Mock(status_code=answer)]
            url = capability.issue(base, 'kind', ID)
            self.assertEqual((in_query, not in_query),
                             ('?token=' in url, '//heat:' in url), hour)
            self.assertTrue(capability.is_for(url, 'kind', ID))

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
