# SPDX-License-Identifier: Apache-2.0

import uuid

import futurist

from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.engine.convergence import supervisor
from heat.engine.software import jobs
from heat.engine.software.rules import derive
from heat.engine.software import runs
from heat.engine.software import signals
from heat.tests.deployments import base


def in_foreground(test):
    """Have each background job end before the call that starts it does."""
    test.patchobject(supervisor, 'futures').ThreadPoolExecutor = (
        lambda _at_once: futurist.SynchronousExecutor())


def apply_deadlines(test):
    in_foreground(test)
    jobs.Deadlines()(test.ctx)


class RunsTest(base.EngineTest):
    """A server, and a deployment whose runs the test starts."""

    def setUp(self):
        super().setUp()
        self.server = self.make_server()
        self.uuid = str(uuid.uuid4())
        self.target = runs.Target(self.ctx.project_id, self.uuid,
                                  self.server.resource_id)

    def start(self, script='true', **limits):
        config = derive.Config('name', 'script', {
            'config': script, 'options': {}, 'outputs': [{'name': 'out'}],
            'inputs': [{'name': 'deploy_signal_id', 'value': 'a URL'}]})
        runs.start(self.ctx, self.target, runs.Request(
            'CREATE', config, {}, True, limits))
        return db_runs.record(self.ctx, self.uuid).latest

    def signal(self, **details):
        return signals.signal(self.ctx, self.uuid, {'details': details},
                              'server')

    def server_record(self):
        return db_servers.get(self.ctx, self.ctx.project_id,
                              self.server.resource_id)

    def serve(self):
        """Poll, and return the IDs of the configs that the server gets."""
        return [config['id'] for config in runs.serve(
            self.ctx, self.server_record(), {})['deployments']]

    def show(self):
        return self.engine.show_software_deployment(self.ctx, self.uuid)

    def history(self):
        """Return the state and the code of each run, oldest first."""
        return [(run.state, run.code)
                for run in reversed(db_runs.history(self.ctx, 100))]
