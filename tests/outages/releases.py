# SPDX-License-Identifier: Apache-2.0

"""A cloud that moves between releases."""

import sys

from heat_integrationtests.functional.deployments import base as functional
from heat_sandbox import configs
from heat_sandbox import processes
from tests.faults import base
from tools import releases
from tools import services

API, ENGINE = 'heat-api', 'heat-engine-1'
# The fields of a deployment that every release has.
_FIELDS = ('server_id', 'config_id', 'action', 'status', 'status_reason',
           'input_values', 'output_values', 'creation_time', 'updated_time')


class ReleasesTest(base.FaultTest):
    def begin_with(self, release, **options):
        """Start on a database that no other release has touched."""
        self.hosts = []
        # The state that the history must give each run, by its config's ID.
        self.endings = {}
        self.kill(*self.heat_processes())
        path = self.cloud.folder / 'heat.conf.d/test.conf'
        configs.write_ini(path, {
            'DEFAULT': options,
            'database': {'connection': self.enterContext(services.mariadb())},
            # Or each change of release would put off the runs' deadlines.
            'recovery': {'time_to_report': 0}})
        self.addCleanup(path.unlink)
        for name in (API, ENGINE):
            self.addCleanup(self.cloud.process(name).stop)
        self.move_engines(release)
        self.move_api(release)

    def move_engines(self, release):
        self.cloud.process(ENGINE).stop()
        self.db_sync(release)
        self.restart(ENGINE, heat=release)

    def db_sync(self, release):
        releases.run(sys.executable, release / 'bin/heat-manage',
                     '--config-file', self.cloud.folder / 'heat.conf',
                     '--config-dir', self.cloud.folder / 'heat.conf.d',
                     'db_sync', env=processes.environment(PYTHONPATH=release))

    def move_api(self, release):
        self.restart(API, heat=release)

    def move_to(self, release):
        """Change the release, and check that users see no difference."""
        before = self.everything()
        self.move_engines(release)
        self.move_api(release)
        self.assertEqual(before, self.everything())

    def watched(self, stack, name='server'):
        """Return a server whose polls are part of everything()."""
        self.hosts.append(host := self.guest(stack, name))
        return host

    def everything(self):
        found = {}
        for host in self.hosts:
            found[host.id] = host.metadata()
            for deployment in self.expect(200, self.api.get(
                    '/software_deployments', params={'server_id': host.id}
            )).json()['software_deployments']:
                found[deployment['id']] = {
                    name: deployment.get(name) for name in _FIELDS}
        for stack in self.api.get('/stacks').json()['stacks']:
            path = '/stacks/{stack_name}/{id}'.format(**stack)
            found[path] = stack['stack_status'], sorted(
                (each['resource_name'], each['physical_resource_id'],
                 each['resource_status'], each['updated_time'])
                for each in self.api.get(f'{path}/resources', params={
                    'nested_depth': 1}).json()['resources'])
        return found

    def assertHistory(self):
        """Check that each run is on record once, and that none is open."""
        runs = [run for run in self.history() if run['config_id']]
        states = {run['config_id']: run['state'] for run in runs}
        self.assertEqual(len(runs), len(states))
        self.assertEqual(self.endings,
                         {key: states.get(key) for key in self.endings})
        self.assertEqual([], self.open_runs())

    def open_runs(self):
        return [run for run in self.history()
                if run['state'] in ('DEFERRED', 'PUBLISHED', 'SERVED')]

    def assertQuiet(self, stack, host, body):
        """Check that an update completes, and runs nothing."""
        self.update(stack, body)
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)

    def answer_next(self, host, count):
        """Answer that many new runs, in whichever order they come."""
        for _ in range(count):
            known = {run.id for run in self.answered}
            run = self.until(lambda: [
                run for run in host.runs() if run.id not in known])[0]
            self.answered.append(run)
            self.expect(200, run.signal(deploy_stdout=run.id))

    def standalone(self, host, **fields):
        """Start a run outside a stack, and let its server fetch it."""
        path = self.new_deployment(server_id=host.id, **{
            'signal_transport': 'URL_SIGNAL', **fields})
        self.answered.append(run := self.next_run(host, *self.answered))
        return path, run

    def assertResult(self, path, status, stdout):
        found = self.deployment(path)
        self.assertEqual((status, stdout), (
            found['status'], found['output_values']['deploy_stdout']))


def server(transport='POLL_URL', **properties):
    return functional.server(software_config_transport=transport, **properties)
