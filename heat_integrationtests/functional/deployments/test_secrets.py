# SPDX-License-Identifier: Apache-2.0

"""Secret inputs, replacing a leaked URL, and erasing what was stored."""

import contextlib

from keystoneauth1 import exceptions

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts

SECRET = 'marigold & snapdragon'
RUN = {'signal_transport': 'URL_SIGNAL'}


class SecretsTest(test_rollouts.Rollouts, test_inventory.InventoryTest):
    def test_a_declared_secret_in_a_stack(self):
        stack = self.create(self.body(SECRET, {'config': stacks.config(
            inputs=[{'name': 'version', 'secret': True}])}))
        run = self.take(self.guest(stack), 'CREATE', SECRET)
        run.signal(1, deploy_stderr=f'bad: {SECRET}', out=SECRET)
        self.assertIn('bad: ******', self.settle(stack, 'CREATE_FAILED'))
        path = self.deployment_of(stack)
        self.assertEqual((SECRET, '******'), (
            self.deployment(path)['output_values']['out'],
            self.run_of(path)['output_values']['out']))

    def test_a_cut_leaves_no_half_and_the_next_run_keeps_it_secret(self):
        host = self.register()
        path = self.new_deployment(server_id=host.id, secret_inputs=['word'],
                                   input_values={'word': SECRET}, **RUN)
        first, record = self.next_run(host), self.run_of(path)
        # The history keeps the last 64 KiB.
        first.signal(deploy_stdout='x' * 99 + SECRET + 'x' * (65536 - 10))
        self.expect(200, self.api.put(path, json=RUN))
        self.assertNotIn('dragon', str(self.record(record)))
        self.next_run(host, first).signal(deploy_stdout=SECRET)
        self.assertEqual('******',
                         self.run_of(path)['output_values']['deploy_stdout'])

    def test_a_misspelt_secret_is_refused(self):
        fields = {'config_id': self.new_config(), 'secret_inputs': ['wrod'],
                  'input_values': {'word': SECRET}, **RUN}
        server_id = self.register().id
        for path, more in (('/software_deployments', {'server_id': server_id}),
                           ('/software_rollouts', {'servers': [server_id]})):
            self.assertIn('wrod', self.expect(400, self.api.post(
                path, json={**fields, **more})).text)

    def test_a_new_poll_url_ends_the_signal_urls_of_open_runs(self):
        host = self.register()
        transports = ('URL_SIGNAL', 'CFN_SIGNAL', 'HEAT_SIGNAL')
        body = base.template(config=stacks.config())
        for name in transports:
            body['resources'][name] = self.on(
                host, signal_transport=name)['resources']['run']
        stack = self.create(body)
        alone = self.new_deployment(server_id=host.id, **RUN)
        self.until(lambda: len(host.runs()) == len(transports) + 1)
        leaked = host.runs()

        renewed = self.with_url(self.api.post(
            f'{test_inventory.SERVERS}/{host.id}/poll_url'))
        for run in leaked:
            with contextlib.suppress(exceptions.Unauthorized):
                answer = run.signal(1) if run.url else run.api().post(
                    f'{stack}/resources/HEAT_SIGNAL/signal', json={})
                self.assertIn(answer.status_code, (403, 404, 409))
        # The agent knows a run by this ID, so it would run none again.
        self.assertEqual({run.id for run in leaked},
                         {run.id for run in renewed.runs()})
        for run in renewed.runs():
            self.expect(200, run.signal())
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual('COMPLETE', self.deployment(alone)['status'])

    def test_a_member_deletes_a_rollout_and_erases_its_output(self):
        host = self.register()
        reader = self.neighbour('reader', self.api.get_project_id())
        path = self.start([host], keep=True)
        run, (record,) = self.next_run(host), self.runs(path)
        targets = f'/software_runs/{record["id"]}/output', path
        for target in targets:
            self.expect(409, self.api.delete(target))
        run.signal(1, deploy_stderr=SECRET)
        self.ended(path, 'FAILED')

        stranger = self.neighbour()
        for target in targets:
            self.expect(403, reader.delete(target))
            self.expect(404, stranger.delete(target))
        self.expect(204, self.api.delete(targets[0]))
        self.assertNotIn(SECRET, self.api.get(
            f'/software_deployments/{record["deployment_id"]}').text)
        self.expect(204, self.api.delete(path))
        self.expect(404, self.api.get(path))
        record = self.record(record)
        self.assertEqual(
            ('FAILED', 1, None, self.api.get_user_id()),
            (record['state'], record['exit_code'], record['output_values'],
             record['erased_by']))
