# SPDX-License-Identifier: Apache-2.0

"""The stock agents fetch from Swift and Zaqar, and signal to them."""

from heatclient.common import deployment_utils
import requests

from tests.stores import base


class StackTest(base.RealAgentTest):
    def apply(self, body, status='UPDATE_COMPLETE'):
        self.update(self.stack, body)
        return self.settle(self.stack, status)

    def outputs(self):
        return self.deployment(self.deployment_of(self.stack))['output_values']

    def test_first_run_update_and_delete(self):
        self.real.start()
        actions = ['CREATE', 'UPDATE', 'DELETE']
        for version in (1, 2):
            self.apply(self.body(version, actions=actions))
            self.assertEqual(f'größe {version}', self.outputs()['out'])
        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')
        self.assertEqual(['CREATE 1', 'UPDATE 2', 'DELETE 2'], self.ran())

    def test_signal_to_the_other_store(self):
        self.real.start()
        other, = {'TEMP_URL_SIGNAL', 'ZAQAR_SIGNAL'} - {self.transport}
        self.apply(self.body(signal_transport=other))
        self.assertEqual('CREATE 1\n', self.stdout(self.stack))

    def test_retry(self):
        self.real.start()
        self.apply(self.body(1))
        (self.real.folder / 'fail-2').touch()
        self.assertIn('status code: 1',
                      self.apply(self.body(2), 'UPDATE_FAILED'))
        self.apply(self.body(2))
        self.assertEqual(['CREATE 1', 'UPDATE 2', 'UPDATE 2'], self.ran())
        self.assertEqual(0, self.outputs()['deploy_status_code'])

    def test_hold_and_release(self):
        self.real.start()
        self.apply(self.body(1))
        self.real.stop()
        for version in (2, 3):
            self.apply(self.body(version, held=True))
        self.assertEqual('CREATE 1\n', self.stdout(self.stack))
        self.real.start()
        self.apply(self.body(3))
        self.assertEqual(['CREATE 1', 'UPDATE 3'], self.ran())
        self.assertEqual('UPDATE 3\n', self.stdout(self.stack))

    def test_a_late_signal_does_not_answer_the_retry(self):
        self.real.start()
        self.apply(self.body(1))
        for version in (2, 3):
            (self.real.folder / f'wait-{version}').touch()
        self.assertIn('timed out', self.apply(self.body(2, timeout=15),
                                              'UPDATE_FAILED'))
        self.until(lambda: 'UPDATE 2' in self.ran())
        (self.real.folder / 'wait-2').unlink()
        self.until(lambda: not self.real.process.leader().children())

        self.update(self.stack, self.body(3))
        self.until(lambda: 'UPDATE 3' in self.ran())
        self.assertStillWaiting(self.stack)
        (self.real.folder / 'wait-3').unlink()
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual('UPDATE 3\n', self.stdout(self.stack))


class StandaloneTest(base.RealAgentTest):
    def test_failure_then_success(self):
        (self.real.folder / 'fail-1').touch()
        self.real.start()
        path = self.standalone(1)
        self.assertEqual('FAILED', self.finished(path)['status'])
        self.expect(200, self.api.put(path, json={
            'signal_transport': 'URL_SIGNAL'}))
        self.assertEqual('COMPLETE', self.finished(path)['status'])
        self.assertEqual(['CREATE 1', 'UPDATE 1'], self.ran())

    def test_derived_by_the_stock_client_with_a_swift_url(self):
        url = deployment_utils.create_temp_url(self.swift, 'run', 60)
        config = self.new_config(
            **deployment_utils.build_derived_config_params(
                'UPDATE', {'group': 'script', 'config': base.SCRIPT}, 'run',
                {'version': '1'}, self.real.server_id, 'TEMP_URL_SIGNAL', url))
        self.real.start()
        done = self.finished(self.new_deployment(
            server_id=self.real.server_id, config_id=config, action='UPDATE',
            status='IN_PROGRESS'))
        self.assertEqual(
            ('COMPLETE', 'UPDATE 1\n'),
            (done['status'], done['output_values']['deploy_stdout']))

    def on_offer(self):
        """Return what the server could fetch, without asking Heat."""
        if self.store == 'zaqar':
            lists = base.Queue(self.settings['zaqar']).bodies()
        else:
            lists = [requests.get(self.settings['request']['metadata_url'],
                                  timeout=120).json()]
        return [config['id'] for metadata in lists
                for config in metadata['deployments']]

    def publish(self, **fields):
        self.settings = self.attribute(self.stack, 'server',
                                       'os_collect_config')
        path = self.standalone(1, **fields)
        self.until(self.on_offer, timeout=20)
        return path

    def assertWithdrawn(self, path):
        self.until(lambda: not self.on_offer(), timeout=30)
        self.real.start()
        self.finished(self.standalone(2))
        self.assertEqual(['CREATE 2'], self.ran())
        self.assertEqual('FAILED', self.deployment(path)['status'])

    def test_an_expired_run_is_withdrawn_with_nobody_looking(self):
        self.assertWithdrawn(self.publish(timeout=8))

    def test_a_cancelled_run_is_withdrawn(self):
        path = self.publish()
        for _count in range(6):  # to fill more than a page of Zaqar's
            self.expect(204, self.api.delete(self.new_deployment(
                server_id=self.real.server_id)))
        self.expect(200, self.api.put(path, json={'status': 'FAILED'}))
        self.assertWithdrawn(path)
