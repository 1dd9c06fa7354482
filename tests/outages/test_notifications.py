# SPDX-License-Identifier: Apache-2.0

import queue

from oslo_config import cfg
import oslo_messaging

from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts
from tests.faults import base


class Listener:
    filter_rule = oslo_messaging.NotificationFilter(
        event_type=r'orchestration\.software_.*')

    def __init__(self):
        self.heard = queue.Queue()

    def info(self, context, publisher, event, payload, metadata):
        self.heard.put((event, 'INFO', payload, context))

    def error(self, context, publisher, event, payload, metadata):
        self.heard.put((event, 'ERROR', payload, context))


class NotificationsTest(base.FaultTest, test_inventory.InventoryTest,
                        test_rollouts.Rollouts):
    def listen(self):
        self.listener = Listener()
        transport = oslo_messaging.get_notification_transport(
            cfg.ConfigOpts(), self.cloud.settings.options.transport)
        server = oslo_messaging.get_notification_listener(
            transport, [oslo_messaging.Target(topic='notifications')],
            [self.listener], executor='threading')
        server.start()
        self.addCleanup(server.wait)
        self.addCleanup(server.stop)

    def next_about(self, wanted, subject):
        for _ in range(1000):
            event, level, payload, context = self.listener.heard.get(
                timeout=60)
            self.assertNotIn('marigold', str([payload, context]))
            self.assertIsNone(context.get('auth_token'))
            if event == f'orchestration.{wanted}' and (
                    subject in payload.values()):
                return level, payload
        self.fail(f'No {wanted}')

    def test_a_run_a_rollout_and_a_server(self):
        self.listen()
        self.configure('heat', {
            'DEFAULT': {'server_silent_after': 6},
            'oslo_messaging_notifications': {'driver': 'messagingv2'}})
        host = self.register('web', tags=['red'])
        path = self.start([host], input_values={'word': 'marigold'})
        self.expect(200, self.next_run(host).signal(
            3, deploy_stderr='marigold'))
        run, = self.runs(path)
        level, payload = self.next_about('software_run.end', host.id)
        self.assertEqual(
            ('ERROR', run['id'], 'FAILED', 3, self.api.get_project_id()),
            (level, *map(payload.get, ('id', 'state', 'exit_code',
                                       'project_id'))))
        level, payload = self.next_about('software_rollout.end',
                                         run['rollout_id'])
        self.assertEqual(('ERROR', 'FAILED', {'FAILED': 1}),
                         (level, payload['status'], payload['counts']))

        level, payload = self.next_about('software_server.silent', host.id)
        self.assertEqual(('ERROR', 'web', ['red']),
                         (level, payload['name'], payload['tags']))
        host.runs()
        level, _ = self.next_about('software_server.return', host.id)
        self.assertEqual('INFO', level)
