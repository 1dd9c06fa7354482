# SPDX-License-Identifier: Apache-2.0

"""From the stock wheel to ours and back, on one database."""

import pathlib
import subprocess
import sys

import fixtures

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_sandbox import pinned
from tests.faults import base
from tests.tools import base as tools

# Under the default policy, stock Heat refuses the default transport.
SERVER = functional.server(software_config_transport='POLL_SERVER_HEAT')


def fleet(version):
    return functional.template(
        server=SERVER, config=stacks.config(), run=stacks.deployment(version),
        group=stacks.group(version, ['server']),
        handle={'type': 'OS::Heat::WaitConditionHandle'},
        wait={'type': 'OS::Heat::WaitCondition', 'properties': {
            'handle': {'get_resource': 'handle'}, 'timeout': 600, 'count': 2}})


class UpgradeTest(base.FaultTest):
    def setUp(self):
        super().setUp()
        scratch = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        self.stock, self.ours = scratch / 'stock', scratch / 'ours'
        pip = [sys.executable, '-m', 'pip', 'install', '--quiet', '--no-deps',
               '--no-compile', '--target']
        for arguments in (
                [self.stock, '--only-binary', ':all:',
                 f'{pinned.HEAT.name}==={pinned.HEAT.version}'],
                [self.ours, '--no-build-isolation', tools.ROOT]):
            subprocess.run([*pip, *arguments], check=True, timeout=600)
        self.addCleanup(self.restart, *self.heat_processes())

    def install(self, wheel, *names):
        self.restart(*names or self.heat_processes(), heat=wheel)

    def answer_both(self, host):
        known = {run.id for run in self.answered}
        self.until(lambda: len({run.id for run in host.runs()} - known) == 2)
        for run in host.runs():
            if run.id not in known:
                self.answered.append(run)
                self.expect(200, run.signal(deploy_stdout=run.id))

    def everything(self, stack, host):
        deployments = self.api.get('/software_deployments', params={
            'server_id': host.id}).json()['software_deployments']
        for deployment in deployments:
            deployment.pop('diagnosis', None)
        resources = self.api.get(f'{stack}/resources',
                                 params={'nested_depth': 1}).json()
        return (sorted(deployments, key=lambda found: found['id']),
                sorted((found['physical_resource_id'], found['updated_time'],
                        found['resource_status'])
                       for found in resources['resources']),
                self.show(stack), host.metadata(),
                self.attribute(stack, 'wait', 'data'))

    def assertQuiet(self, stack, host, version):
        self.update(stack, fleet(version))
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)

    def test_there_and_back(self):
        self.install(self.stock)
        stack = self.create(fleet(1))
        host = self.guest(stack)
        self.answer_both(host)
        for name in 'ab':
            self.expect(200, self.api.post(f'{stack}/resources/handle/signal',
                                           json={'id': name, 'data': name}))
        self.settle(stack, 'CREATE_COMPLETE')
        standalone = self.new_deployment(server_id=host.id,
                                         status='IN_PROGRESS')
        self.answered = host.runs()
        waiting = self.create(self.body(1, {'server': SERVER},
                                        signal_transport='CFN_SIGNAL'))
        in_flight = self.next_run(self.guest(waiting))
        before = self.everything(stack, host)

        self.install(self.ours, 'heat-api')
        self.assertIn('heat-engine is older', self.expect(
            503, self.api.post(f'{standalone}/signal')).text)

        self.install(self.ours)
        self.assertEqual(before, self.everything(stack, host))
        self.expect(200, self.api.post(f'{standalone}/signal'))
        self.expect(200, in_flight.signal())
        self.update(waiting, self.body(1, {'server': SERVER},
                                       signal_transport='CFN_SIGNAL'))
        self.settle(waiting, 'UPDATE_COMPLETE')
        self.assertEqual(in_flight.id, self.next_run(self.guest(waiting)).id)
        self.assertQuiet(stack, host, 1)
        self.update(stack, fleet(2))
        self.answer_both(host)
        self.settle(stack, 'UPDATE_COMPLETE')
        ours = self.new_deployment(server_id=host.id,
                                   signal_transport='NO_SIGNAL')
        self.answered = host.runs()
        before = self.everything(stack, host)

        self.install(self.stock)
        self.assertEqual(before, self.everything(stack, host))
        self.assertQuiet(stack, host, 2)
        self.update(stack, fleet(3))
        self.answer_both(host)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.expect(204, self.api.delete(ours))
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
