# SPDX-License-Identifier: Apache-2.0

"""Traversals with a queue in place of the broker, and engines that die."""

import contextlib
from unittest import mock

from oslo_config import cfg

from heat.db import api as db_api
from heat.db.software import engines
from heat.engine.convergence import heartbeat
from heat.engine import resource
from heat.engine import stack as parser
from heat.engine import template
from heat.engine import worker
from heat.rpc import worker_client
from heat.tests import common
from heat.tests import utils

CHAIN = {'heat_template_version': 'wallaby', 'resources': {
    'a': {'type': 'Test::Work'},
    'b': {'type': 'Test::Work', 'depends_on': 'a'}}}


class Killed(BaseException):
    pass


class TraversalTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.ctx = utils.dummy_context()
        self.queue, self.calls, self.dead = [], [], False
        self.in_handler = lambda rsrc: None
        test = self

        class Work(resource.Resource):
            properties_schema = {}
            resumable = True

            def handle_create(self):
                test.calls.append((self.name, self.step.resumed))
                test.in_handler(self)
        self.kind = Work
        resource._register_class('Test::Work', Work)
        self.patchobject(
            worker_client.WorkerClient, 'cast',
            side_effect=lambda cnxt, message, version: self.send(message[1]))
        self.patchobject(parser.Stack, 'stored_context', return_value=self.ctx)
        self.sign_in = self.ctx._load_keystone_data = mock.Mock()
        cfg.CONF.set_override('convergence_engine', True)
        self.patchobject(heartbeat, 'this_engine',
                         side_effect=lambda: self.service.engine_id)
        self.patch('heat.engine.convergence.steps.threading').Timer = (
            lambda seconds, job: mock.Mock(start=job))
        # A dead engine writes nothing, whatever its exception handlers try.
        for name in ('resource_update', 'stack_update'):
            self.patchobject(db_api, name,
                             new=self.unless_dead(getattr(db_api, name)))
        self.engine_ids = (f'engine-{number}' for number in range(100))
        self.new_engine()

    def unless_dead(self, write):
        def guarded(*args, **kwargs):
            if self.dead:
                raise Killed()
            return write(*args, **kwargs)
        return guarded

    def send(self, message):
        self.queue.append(message)

    def die(self, *args, **kwargs):
        self.dead = True
        raise Killed()

    def new_engine(self):
        threads = mock.Mock()
        threads.start.side_effect = lambda _id, job, *a, **kw: job(*a, **kw)
        self.service = worker.WorkerService('host', 'topic',
                                            next(self.engine_ids), threads)
        engines.add(self.ctx, self.service.engine_id, 'host')
        self.dead = False

    def create(self, body=CHAIN, env=None, **options):
        self.stack = parser.Stack(self.ctx, utils.random_name(),
                                  template.Template(body, env=env),
                                  convergence=True, **options)
        self.stack.store()
        self.stack.thread_group_mgr = self.service.thread_group_mgr
        with contextlib.suppress(Killed):
            self.stack.converge_stack(self.stack.t, self.stack.CREATE)

    def work(self):
        with contextlib.suppress(Killed):
            while self.queue:
                self.service.check_resource(self.ctx, **self.queue.pop(0))

    def row(self):
        return db_api.stack_get(self.ctx, self.stack.id)

    def assertEnds(self, state, reason=''):
        row = self.row()
        self.assertEqual(state, f'{row.action}_{row.status}',
                         row.status_reason)
        self.assertRegex(row.status_reason, reason or '.')


class ClaimTest(TraversalTest):
    def test_a_node_that_is_sent_twice_is_worked_on_once(self):
        self.send = lambda message: self.queue.extend([message, message])
        self.create()
        self.work()
        self.assertEnds('CREATE_COMPLETE')
        self.assertEqual([('a', False), ('b', False)], self.calls)
