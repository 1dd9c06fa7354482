# SPDX-License-Identifier: Apache-2.0

"""Services restart one at a time, while results come in.

Each result is sent once, as the stock agent does with a POST.
"""

import json
import signal

import requests

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts
from heat_integrationtests.functional.deployments import waits
from tests.outages import engines
from tests.outages import releases
from tools import releases as builds

ENGINES = 'heat-engine-1', 'heat-engine-2'
SERVES = 'Starting engine_worker'
HOLDS_BACK = 'Waiting until the engines of an older release'


class RollingUpgradeTest(releases.ReleasesTest, test_rollouts.Rollouts,
                         test_inventory.InventoryTest):
    def start_engine(self, name, release, sign):
        engines.start(self.cloud, name,
                      PYTHONPATH=release).wait_until_ready(sign=sign)

    def begin_with(self, release):
        super().begin_with(
            release, num_engine_workers=1, periodic_interval=2,
            graceful_shutdown_timeout=10, rpc_response_timeout=60)
        for name in ENGINES:
            self.addCleanup(self.cloud.process(name).stop)
            self.start_engine(name, release, SERVES)

    def restart_engine(self, name, sign=HOLDS_BACK):
        process = self.cloud.process(name)
        process.leader().send_signal(signal.SIGTERM)
        self.until(lambda: not process.running())
        self.start_engine(name, builds.today(), sign)

    def restart_api(self):
        self.move_api(builds.today())

    def chain(self, transport):
        """Two deployments, of which the second follows the first's result."""
        stack = self.create(self.body(1, {
            'server': releases.server('POLL_SERVER_HEAT'),
            'next': {**stacks.deployment(2, signal_transport=transport),
                     'depends_on': 'run'}}, signal_transport=transport))
        host = self.guest(stack)
        run = self.take(host, 'CREATE', 1)
        self.deployment_of(stack)
        yield
        self.expect(200, run.signal(deploy_stdout='ran 1'))
        yield
        self.answer(host, 'CREATE', 2)
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual('ran 1', self.stdout(stack))
        self.assertNothingNew(host)
        self.endings.update((each.id, 'SUCCEEDED') for each in host.runs())

    def condition(self, transport, verb):
        stack = self.create(functional.template(
            handle=waits.handle(transport), ready=waits.condition(900)))
        self.reach(stack, 'ready', 'CREATE_IN_PROGRESS')
        url = json.loads(
            self.attribute(stack, 'handle', 'signal'))['alarm_url']
        yield
        self.expect(200, requests.request(verb, url, json={'data': 'sent'},
                                          timeout=120))
        yield
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertIn('sent', self.attribute(stack, 'ready', 'data'))

    def one_by_one(self):
        first, second = hosts = self.register(), self.register()
        path = self.start(hosts, max_parallel=1)
        run = self.next_run(first)
        yield
        self.expect(200, run.signal())
        yield
        self.expect(200, self.next_run(second).signal())
        self.ended(path, 'COMPLETE')
        self.assertEqual(['SUCCEEDED'] * 2, self.states(path))

    def upgrade(self, stories, *restarts):
        """Each step is followed by the results of stories of its own."""
        steps = [lambda: self.db_sync(builds.today()), *restarts]
        told = [stories() for _step in steps]
        for story in sum(told, []):
            next(story)
        for step, own in zip(steps, told):
            step()
            for story in own:
                next(story)
        for story in sum(told, []):
            next(story, None)
        self.assertHistory()

    def apis_first(self):
        return (self.restart_api, lambda: self.restart_engine(ENGINES[0]),
                lambda: self.restart_engine(ENGINES[1], SERVES))

    def test_from_stock(self):
        self.begin_with(builds.stock())
        self.upgrade(lambda: [self.chain('CFN_SIGNAL'),
                              self.condition('CFN_SIGNAL', 'PUT')],
                     *self.apis_first())

    def of_signals_2(self):
        return [self.chain('URL_SIGNAL'), self.chain('CFN_SIGNAL'),
                self.condition('URL_SIGNAL', 'POST'), self.one_by_one()]

    def test_from_signals_2(self):
        self.begin_with(builds.signals(2))
        self.upgrade(self.of_signals_2, *self.apis_first())

    def test_from_signals_2_with_the_apis_last(self):
        self.begin_with(builds.signals(2))
        api, *both_engines = self.apis_first()
        self.upgrade(self.of_signals_2, *both_engines, api)
