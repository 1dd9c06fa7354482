# SPDX-License-Identifier: Apache-2.0

"""What happens after hours or weeks, which these tests write into the rows."""

import uuid

from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts
from tests.faults import base

LONG_AGO = '2020-01-01 00:00:00.000000'


class LongWaitsTest(base.FaultTest, test_rollouts.Rollouts,
                    test_inventory.InventoryTest):
    def test_a_request_key_is_free_once_its_rollout_is_pruned(self):
        hosts = self.servers(2)
        request = {'request_key': uuid.uuid4().hex, 'canary': 1}
        old = self.start(hosts, **request)
        for host in hosts:
            self.next_run(host).signal()
        self.ended(old, 'COMPLETE')
        self.sql('UPDATE software_rollout SET ended_at = :at, due_at = :at '
                 'WHERE id = :id', at=LONG_AGO, id=old.split('/')[2])
        self.until(lambda: self.api.get(old).status_code == 404)

        new = self.start(hosts, **request)
        self.until(lambda: 'PUBLISHED' in self.states(new))
        self.assertEqual(['PUBLISHED', 'QUEUED'], self.states(new))
        self.next_run(hosts[0]).signal(code=1)
        self.assertEqual('CANARY_FAILED', self.ended(new, 'FAILED')['code'])

    def test_a_server_that_is_stuck_in_a_script(self):
        stuck, alive = self.servers(2)
        self.new_deployment(server_id=stuck.id, signal_transport='URL_SIGNAL',
                            heartbeat_timeout=1)
        self.next_run(stuck)
        self.until(lambda: self.history(server_id=stuck.id, state='TIMED_OUT'))
        self.sql('UPDATE software_server SET last_poll_at = :at '
                 'WHERE id = :id', at=LONG_AGO, id=stuck.id)
        self.sql('UPDATE software_run SET served_at = :at, ended_at = :at '
                 'WHERE server_id = :id', at=LONG_AGO, id=stuck.id)
        self.assertEqual(('BUSY',), self.shown(stuck, 'reachability'))

        stack = self.create(self.on(stuck, on_unreachable='defer',
                                    delivery_timeout=3600))
        self.assertIn('left behind', self.settle(stack, 'CREATE_COMPLETE'))
        path = self.start([stuck, alive], skip_silent=True)
        self.next_run(alive).signal()
        self.ended(path, 'COMPLETE')
        self.assertEqual(('SKIPPED', 'SILENT'), self.outcomes(path)[0])
        path = self.start([stuck, alive], canary=1)
        self.until(lambda: 'PUBLISHED' in self.states(path))
        self.assertEqual(['QUEUED', 'PUBLISHED'], self.states(path))
