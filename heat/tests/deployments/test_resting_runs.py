# SPDX-License-Identifier: Apache-2.0

"""Deployments on the convergence engine, where they rest and go in bulk."""

from oslo_config import cfg

from heat.db.software import runs as db_runs
from heat.db.software import servers as db_servers
from heat.db.software import waits as db_waits
from heat.engine.convergence import nodes
from heat.engine.convergence import pace
from heat.engine.software import plain_deployments
from heat.engine.software import runs
from heat.engine.software import signals
from heat.tests.deployments import base
from heat.tests.deployments import running
from heat.tests.deployments import test_waits
from heat.tests.deployments import waits


def deployments(**values):
    """Each deploys its value to the server that has its name."""
    return waits.template(**{name: {
        'type': 'OS::Heat::SoftwareDeployment',
        'properties': {'server': name, 'signal_transport': 'URL_SIGNAL',
                       'input_values': {'value': value}, 'timeout': 600}}
        for name, value in values.items()})


class DeploymentTest(test_waits.RestingTest):
    def setUp(self):
        super().setUp()
        self.patch('requests.head').return_value.status_code = 204
        for name in 'abcdefgh':
            db_servers.register(self.ctx, self.ctx.project_id, name, None,
                                token_digest='digest')

    def begin(self, **values):
        self.create(deployments(**values))
        self.work()
        self.assertEnds('CREATE_IN_PROGRESS')

    def history(self, name='a'):
        return db_runs.history(self.ctx, 100, server_id=name)[::-1]

    def states(self, name='a'):
        return [run.state for run in self.history(name)]

    def answer(self, names, **details):
        for name in names:
            signals.signal(self.ctx, self.history(name)[-1].deployment_id,
                           {'details': details}, 'server')
        self.work()

    lose_answer = base.EngineTest.lose_answer

    def test_a_batch_is_started_although_its_claim_was_not_confirmed(self):
        self.lose_answer(db_waits, 'add')
        self.begin(**dict.fromkeys('abcdefgh', 1))
        self.answer('abcdefgh')
        self.assertEnds('CREATE_COMPLETE')

    def test_a_wait_is_resumed_although_taking_it_was_not_confirmed(self):
        self.begin(a=1)
        self.lose_answer(db_waits, 'take')
        self.answer('a')
        self.assertEnds('CREATE_COMPLETE')

    def test_a_batch_keeps_its_turn_until_the_pace_has_allowed_its_runs(self):
        self.patchobject(nodes, '_BATCHES_AT_ONCE', new=1)
        was_free = []

        def take(cnxt, wanted):
            turn = nodes._project_turns[self.stack.tenant_id]
            was_free.append(turn.acquire(blocking=False))
            return wanted
        self.patchobject(pace, 'take', new=take)
        self.begin(a=1, b=1)
        self.assertEqual([False], was_free)

    def test_runs_are_published_together(self):
        start = self.patchobject(runs, 'start_all', wraps=runs.start_all)
        self.begin(**dict.fromkeys('abcdefgh', 1))
        self.assertLessEqual(start.call_count, 4)
        self.answer('abcdefgh')
        self.assertEnds('CREATE_COMPLETE')

    def test_a_run_that_is_refused_fails_only_its_own_resource(self):
        cfg.CONF.set_override('max_deployment_bytes_per_server', 5000)
        self.create(deployments(**{**dict.fromkeys('abcdefgh', 1),
                                   'a': 'x' * 5000}))
        self.work()
        self.supervise(after=1)
        self.assertRegex(self.row().status_reason,
                         r'resources\.a: .*max_deployment_bytes_per_server')
        self.assertEqual(['FAILED'] + ['IN_PROGRESS'] * 7,
                         [self.resource(name).status for name in 'abcdefgh'])

    def test_waiting_reads_nothing(self):
        self.begin(a=1)
        read = self.patchobject(db_runs, 'records_of')
        self.supervise(after=500)
        read.assert_not_called()

    def test_a_status_set_through_the_api_wakes_it(self):
        self.begin(a=1)
        plain_deployments.update_plain(
            self.ctx, self.history()[0].deployment_id,
            {'status': 'FAILED', 'status_reason': 'By hand'})
        self.work()
        self.assertEnds('CREATE_FAILED', 'By hand')

    def test_a_time_limit_wakes_it(self):
        self.begin(a=1)
        self.pass_time(601)
        running.apply_deadlines(self)
        self.work()
        self.assertEnds('CREATE_FAILED', 'timeout: 600 s')

    def test_a_hold_wakes_it(self):
        self.begin(a=1)
        runs.hold_server(self.ctx, db_servers.get(
            self.ctx, self.ctx.project_id, 'a').row, None)
        self.work()
        self.assertEnds('CREATE_COMPLETE')

    def test_an_update_supersedes_only_the_run_that_it_changes(self):
        self.begin(a=1, b=1)
        self.update(deployments(a=2, b=1))
        self.answer('ab')
        self.assertEnds('UPDATE_COMPLETE')
        self.assertEqual([['SUPERSEDED', 'SUCCEEDED'], ['SUCCEEDED']],
                         list(map(self.states, 'ab')))

    def test_a_failure_leaves_the_others_to_take_their_results(self):
        self.begin(a=1, b=1)
        self.answer('a', deploy_status_code=1)
        self.assertEqual('FAILED', self.row().status)
        self.answer('b')
        self.assertEnds('CREATE_FAILED')
        self.assertEqual('COMPLETE', self.resource('b').status)
