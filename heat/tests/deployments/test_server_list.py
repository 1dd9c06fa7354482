# SPDX-License-Identifier: Apache-2.0

import json
from unittest import mock

from oslo_config import cfg
import sqlalchemy
import webob

from heat.api.openstack import v1
from heat.api.openstack.v1 import software_servers
from heat.common import capability
from heat.common import exception
from heat.db import api as db_api
from heat.db.software import servers as db_servers
from heat.engine import scheduler
from heat.engine.software import jobs
from heat.engine.software import polls
from heat.engine.software import server_list
from heat.engine.software import servers
from heat.tests.deployments import base
from heat.tests import utils


class ServerListTest(base.EngineTest):
    def setUp(self):
        super().setUp()
        cfg.CONF.set_override('api_url', 'http://heat.invalid/v1',
                              'capability_urls')
        self.host, self.url = servers.register(self.ctx, 'web', ['a'])

    def poll(self):
        return json.loads(polls.fetch(
            self.ctx, self.host,
            capability.digest_of(self.url))['metadata'])

    def reachability(self):
        return server_list.show(self.ctx, self.host)['reachability']

    def test_silence_allows_for_polls_that_are_not_recorded(self):
        self.poll()
        self.pass_time(59)
        self.poll()
        self.pass_time(179)
        self.assertEqual('ONLINE', self.reachability())
        self.pass_time(5)
        self.assertEqual('SILENT', self.reachability())
        self.poll()
        self.assertEqual('ONLINE', self.reachability())

    def test_a_long_script_is_no_silence(self):
        self.ctx.roles = ['heat_stack_user']
        made = self.make_deployment(server_id=self.host)
        self.poll()
        self.pass_time(3600)
        self.assertEqual('BUSY', self.reachability())
        self.engine.signal_software_deployment(self.ctx, made['id'], {}, None)
        self.assertEqual('ONLINE', self.reachability())
        self.pass_time(300)
        self.assertEqual('SILENT', self.reachability())

    def test_a_registered_server_is_no_orphan(self):
        jobs.remove_orphans(self.ctx)
        self.assertEqual({'deployments': []}, self.poll())

    def test_deleting_a_resource_that_was_never_stored(self):
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'server': {'type': 'OS::Heat::DeployedServer'}}})
        scheduler.TaskRunner(stack['server'].delete)()
        self.assertEqual({'deployments': []}, self.poll())

    def test_the_token_is_not_stored(self):
        row = db_servers.get(self.ctx, self.ctx.project_id, self.host).row
        self.assertNotIn(self.url.rpartition('.')[2], str(vars(row)))

    def test_the_quota(self):
        cfg.CONF.set_override('max_software_servers_per_tenant', 2)
        self.make_server(software_config_transport='POLL_URL')
        servers.register(self.ctx, 'second', [])
        self.assertRaises(exception.RequestLimitExceeded, servers.register,
                          self.ctx, 'third', [])

    def test_a_page_costs_the_same_queries_at_any_size(self):
        def queries(expected):
            counter = mock.Mock()
            event = db_api.get_engine(), 'before_cursor_execute', counter
            sqlalchemy.event.listen(*event)
            self.assertEqual(expected, len(server_list.index(self.ctx, 100)))
            sqlalchemy.event.remove(*event)
            return counter.call_count
        self.make_server(software_config_transport='POLL_URL')
        few = queries(2)
        for number in range(5):
            self.make_deployment(server_id=servers.register(
                self.ctx, f'web-{number}', [])[0])
        self.make_server(software_config_transport='POLL_URL')
        self.assertEqual(few, queries(8))

    def test_deleting_a_server_rewrites_no_list_for_each_run(self):
        for _ in range(3):
            self.make_deployment(server_id=self.host)
        rewrite = self.patchobject(db_servers, 'write_metadata')
        servers.delete(self.ctx, db_servers.get(
            self.ctx, self.ctx.project_id, self.host).row)
        rewrite.assert_not_called()
        self.assertIsNone(db_servers.get(self.ctx, self.ctx.project_id,
                                         self.host))

    def test_a_filter_reads_on_until_its_page_is_full(self):
        self.patchobject(server_list, '_SCANNED', new=2)
        for name in 'abcdefg':
            servers.register(self.ctx, name, ['x'] if name in 'aeg' else [])
        page = server_list.index(self.ctx, 2, tags=['x'])
        self.assertEqual(['a', 'e'], [each['name'] for each in page])


class RequestTest(base.EngineTest):
    def refusal(self, action, query='', **arguments):
        req = webob.Request.blank(f'/?{query}')
        req.context = self.ctx
        self.patchobject(self.ctx.policy, 'enforce', return_value=True)
        handler = getattr(software_servers.SoftwareServerController(), action)
        return str(self.assertRaises(exception.Invalid, handler, req,
                                     self.ctx.project_id, **arguments))

    def test_the_route(self):
        found = v1.API({}).map.match('/project/software_servers/id/hold',
                                     {'REQUEST_METHOD': 'PUT'})
        self.assertEqual('hold', found['action'])

    def test_bad_fields_are_named(self):
        for name in (None, '', 7, [], 'x' * 256, 'a\0', '\ud800'):
            self.assertIn('"name"', self.refusal('create',
                                                 body={'name': name}))
        for tags in (None, '', 'web', {}, [''], [1], ['a,b'], ['x' * 61],
                     list(map(str, range(51)))):
            self.assertIn('"tags"', self.refusal('update', server_id='id',
                                                 body={'tags': tags}))
        self.assertIn('"name"', self.refusal('create'))
        self.assertIn('object', self.refusal('create', body=['web']))
        self.assertIn('tag', self.refusal('create',
                                          body={'name': 'a', 'tag': 'b'}))
        self.assertIn('"reason"', self.refusal('hold', server_id='id',
                                               body={'reason': 'x' * 256}))

    def test_bad_filters_are_named(self):
        for query in ('held=maybe', 'limit=-1', 'reachability=DEAD', 'tag=',
                      'name=', 'tagz=web', 'not-tags=a/b', 'marker=%00'):
            self.assertIn(query.partition('=')[0],
                          self.refusal('index', query))
