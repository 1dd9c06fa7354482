# SPDX-License-Identifier: Apache-2.0

"""The stock agents on a Heat with only "core", and then on the whole series.

One test does both, because the second half needs what the first has stored,
and leaves the cloud upgraded.
"""

import json

import requests

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits
from tests.faults import base

SCRIPT = """#!/bin/sh
echo "$deploy_action $version" | tee -a "$HOME/ran"
"""
# Reports to a wait handle as user data does, with its curl_cli.
NOTIFY = """#!/bin/sh
eval "$version" --fail --silent --noproxy "'*'" --data-binary "'{}'"
"""


def fleet(version=None, held=False, count=0, servers=('old',)):
    resources = {'handle': waits.handle('TOKEN_SIGNAL'),
                 'ready': waits.condition(count=count)}
    for name in servers:
        resources[name] = functional.server(no_new_deployments=held)
        if version:
            resources['config'] = stacks.config(SCRIPT)
            resources[f'on_{name}'] = stacks.deployment(version, name)
    return functional.template(**resources)


class UpgradeTest(base.FaultTest):
    def setUp(self):
        super().setUp()
        self.expect(404, self.api.get('/software_runs'))

    def change(self, *arguments, **options):
        self.update(self.stack, fleet(*arguments, **options))
        self.settle(self.stack, 'UPDATE_COMPLETE')

    def assertRan(self, agent, *lines):
        self.assertEqual(list(lines),
                         (agent.folder / 'ran').read_text().splitlines())

    def standalone(self, host, script, version):
        return self.new_deployment(
            server_id=host.id, signal_transport='URL_SIGNAL',
            config_id=self.new_config(config=script),
            input_values={'version': version})

    def assertResult(self, path, status, stdout=None):
        found = self.finished(path)
        self.assertEqual(status, found['status'], found)
        if stdout:
            self.assertEqual(stdout, found['output_values']['deploy_stdout'])

    def test_what_core_stored_opens_under_the_whole_series(self):
        self.stack = self.create(fleet())
        self.settle(self.stack, 'CREATE_COMPLETE')
        host = self.guest(self.stack, 'old')
        old = self.agent(host)
        token = self.attribute(self.stack, 'handle', 'token')
        self.expect(204, requests.delete(
            f'{self.conf.auth_url}/auth/tokens', timeout=120,
            headers={'X-Auth-Token': token, 'X-Subject-Token': token}))
        notify = self.attribute(self.stack, 'handle', 'curl_cli')

        # The four changes, on core alone.
        done = self.standalone(host, SCRIPT, 'alone')
        self.assertResult(done, 'COMPLETE', 'CREATE alone\n')
        failed = self.standalone(host, '#!/bin/sh\nexit 3', '')
        self.assertResult(failed, 'FAILED')
        self.standalone(host, NOTIFY, notify)
        self.change(1, count=1)
        self.change(2, held=True)
        self.change(2)
        ran = ['CREATE alone', 'CREATE 1', 'UPDATE 2']
        self.assertRan(old, *ran)

        # Leave an UPDATE and a CREATE owed, and a run that is waited for.
        both = {'servers': ['old', 'new']}
        self.change(3, held=True, **both)
        new = self.agent(self.guest(self.stack, 'new'))
        apart = self.create(functional.template(server=functional.SERVER))
        silent = self.guest(apart)
        waiting = self.standalone(silent, SCRIPT, 'late')
        run = self.next_run(silent)
        published = host.metadata()

        self.restart('heat')
        self.assertEqual(published, host.metadata())
        self.assertEqual(['UPDATE', 'CREATE'], [
            self.attribute(self.stack, name, 'deploy_deferred')
            for name in ('on_old', 'on_new')])
        self.assertResult(failed, 'FAILED')
        self.expect(200, run.signal(deploy_stdout='late'))
        self.assertResult(waiting, 'COMPLETE', 'late')

        self.update(self.stack, fleet(3, count=2, **both))
        self.until(lambda: self.resource(self.stack, 'on_old')[
            'resource_status'] == 'UPDATE_COMPLETE'
            and self.stdout(self.stack, 'on_old') == 'UPDATE 3\n')
        self.standalone(host, NOTIFY, notify)
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual(2, len(json.loads(
            self.attribute(self.stack, 'ready', 'data'))))
        self.change(3, count=2, **both)

        first_config = self.deployment(done)['config_id']
        self.expect(200, self.api.put(done,
                                      json={'signal_transport': 'URL_SIGNAL'}))
        self.assertResult(done, 'COMPLETE', 'UPDATE alone\n')
        self.expect(404, self.api.get(f'/software_configs/{first_config}'))
        self.assertRan(old, *ran, 'UPDATE 3', 'UPDATE alone')
        self.assertRan(new, 'CREATE 3')
