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

    def page(self, limit, marker=None, **wanted):
        ids = [None, *(each['id'] for each in self.known)]
        return [each for each in self.known[ids.index(marker):]
                if wanted.items() <= each.items()][:limit]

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

    def test_a_list_of_several_pages(self):
        self.known = [server(str(number), 'web') for number in range(2001)]
        self.assertEqual(self.known, servers.listed(self.heat))


class SetTest(base.CommandTest):
    command = commands.Set

    def test_a_tag_that_it_lacks_is_refused_by_name(self):
        self.heat.pages['/software_servers'] = lambda query: {
            'software_servers': [{**server('1', 'web'), 'tags': ['live']}]}
        self.assertRaisesRegex(api.Refused, 'no tag liev', self.openstack,
                               'web', '--remove-tag', 'liev')


class InstallerTest(testtools.TestCase):
    def test_the_url_stays_text(self):
        url = "http://127.0.0.1/';echo`echo a`;'?token=a"
        head = installer.script(url).partition('\nPREFIX=')[0]
        self.assertEqual(url, subprocess.check_output(
            ['sh', '-c', head + '\nprintf %s "$METADATA_URL"'], text=True))

    def test_a_url_cannot_add_a_setting(self):
        self.assertRaises(api.Error, installer.script, 'http://a\ncommand=b')
