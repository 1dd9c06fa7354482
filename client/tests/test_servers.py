# SPDX-License-Identifier: Apache-2.0

import subprocess
from unittest import mock

import testtools

from heat_signals_client import api
from heat_signals_client.commands import server as commands
from heat_signals_client import installer
from heat_signals_client import servers
from tests import base


def server(server_id, name, stack=None, path=None):
    return {'id': server_id, 'name': name, 'stack_name': stack,
            'stack_id': stack, 'resource_path': path}


class ResolveTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.known = [server('1', 'web'), server('2', 'web', 'shop', 'a/0/b'),
                      server('3', 'eu/db')]
        self.heat = mock.Mock(servers=self.page, stack=self.stack)

    def page(self, **wanted):
        return [each for each in self.known if wanted.items() <= each.items()]

    def stack(self, name):
        if name != 'shop':
            raise api.NotFound('No such stack.')
        return {'id': name}

    def test_a_path_and_a_name_like_one(self):
        self.assertEqual(['2', '3'], [servers.resolve(self.heat, text)['id']
                                      for text in ('shop/a/0/b', 'eu/db')])

    def test_an_ambiguous_name_is_refused_with_the_candidates(self):
        error = self.assertRaises(api.Refused, servers.resolve, self.heat,
                                  'web')
        self.assertIn('  1 (registered)\n  2 shop/a/0/b', str(error))

    def test_nothing_matches(self):
        for text in ('', 'db', 'shop/', 'shop/a', '/a'):
            self.assertRaises(api.NotFound, servers.resolve, self.heat, text)


class SetTest(base.CommandTest):
    command = commands.Set

    def test_a_tag_that_it_lacks_is_refused_by_name(self):
        self.heat.pages['/software_servers'] = lambda query: {
            'software_servers': [{**server('1', 'web'), 'tags': ['live']}]}
        self.assertRaisesRegex(api.Refused, 'no tag liev', self.openstack,
                               'web', '--remove-tag', 'liev')

    def test_only_what_changes_is_sent(self):
        web = {**server('1', 'web'), 'tags': ['live']}
        self.heat.pages.update({
            '/software_servers': lambda query: {'software_servers': [web]},
            '/software_servers/1': lambda query: {'software_server': web}})
        for arguments, sent in ((['--name', 'www'], {'name': 'www'}),
                                (['--remove-tag', 'live'], {'tags': []})):
            self.openstack('web', *arguments)
            self.assertEqual(('PUT', '/software_servers/1', sent),
                             self.heat.requests[-1])


class InstallerTest(testtools.TestCase):
    def test_the_url_stays_text(self):
        url = "http://127.0.0.1/';echo`echo a`;'?token=a"
        script = installer.output('set -eu\nprintf %s "$HEAT_URL"', url)
        self.assertEqual(url, subprocess.check_output(['sh', '-c', script],
                                                      text=True))

    def test_a_url_cannot_add_a_line(self):
        self.assertRaises(api.Error, installer.output, None, 'http://a\nb')


class RegisterTest(base.CommandTest):
    command = commands.Register

    def test_with_no_agent_to_serve_nothing_is_registered(self):
        self.heat.meddle = lambda method, path, answer: (
            base.fault(404) if path == '/enrol.sh' else answer())
        self.assertRaisesRegex(api.Refused, 'serves no agent', self.openstack,
                               'web')
        self.assertEqual({'GET'}, {each[0] for each in self.heat.requests})
