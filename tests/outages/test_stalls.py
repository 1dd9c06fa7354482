# SPDX-License-Identifier: Apache-2.0

"""What MariaDB cannot take, or keeps waiting, must hold up nothing else."""

import json
from unittest import mock

import sqlalchemy

from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts
from tests.faults import base

LIMIT = 'max_allowed_packet'
# 500 KB, which is 1 MB in JSON and 2 MB in SQL. MariaDB takes 16 MiB.
ESCAPED = '"\\' * 250000
EMOJI = '\N{COLLISION SYMBOL}'
RUN = {'signal_transport': 'URL_SIGNAL'}
# Far more than any of these takes, and less than a retry or a lock would.
PROMPTLY = 30


class StallsTest(base.FaultTest, test_rollouts.Rollouts,
                 test_inventory.InventoryTest):
    def test_a_server_whose_list_fills_a_packet(self):
        self.configure('heat', {
            'DEFAULT': {'max_deployment_bytes_per_server': 2 ** 26}})
        full, other = self.servers(2)
        config_id = self.new_config(config=ESCAPED)
        run = {**RUN, 'server_id': full.id, 'config_id': config_id}
        for _ in range(8):
            self.new_deployment(**run)
        refused = self.api.post('/software_deployments', json=run)
        self.assertIn(LIMIT, self.expect(413, refused).text)
        self.assertLess(refused.elapsed.total_seconds(), PROMPTLY)

        path = self.start([full, other], config_id=config_id, max_parallel=1)
        self.deployment_at(path, 1)
        self.next_run(other).signal()
        self.ended(path, 'FAILED')
        self.assertEqual([('FAILED', 'REFUSED'), ('SUCCEEDED', 'SIGNAL')],
                         self.outcomes(path))

        stack = self.create(self.on(
            full, extra={'config': stacks.config(ESCAPED[:250000])}))
        self.assertIn(LIMIT, self.settle(stack, 'CREATE_FAILED', PROMPTLY))
        self.assertEqual(8, len(full.runs()))

    def test_outputs_that_fill_a_packet(self):
        group = stacks.group(1, [], **RUN)
        group['properties']['servers'] = dict.fromkeys(
            'abcdefghij', {'get_resource': 'server'})
        stack = self.create(self.body(1, {'run': group, 'reader': {
            'type': 'OS::Heat::Value', 'properties': {
                'value': {'get_attr': ['run', 'deploy_stdouts']}}}}))
        host = self.guest(stack)
        self.until(lambda: len(host.runs()) == 10)
        for run in host.runs():
            self.expect(200, run.signal(deploy_stdout=ESCAPED))
        self.assertIn(LIMIT, self.settle(stack, 'CREATE_FAILED', PROMPTLY))
        self.assertNotIn('interrupted', self.api.get(f'{stack}/events').text)
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')

    def test_one_project_holds_up_no_other(self):
        blocked, neighbour = self.register(), self.neighbour()
        self.new_deployment(server_id=blocked.id, timeout=2, **RUN)
        with self.database().begin() as connection:
            connection.execute(sqlalchemy.text(
                'SELECT id FROM software_server WHERE id = :id AND '
                'project_id = :project FOR UPDATE'),
                {'id': blocked.id, 'project': self.api.get_project_id()})
            waiting = self.start([blocked])
            with mock.patch.object(self, 'api', neighbour):
                host = self.register()
                self.new_deployment(timeout=3, **RUN)
                self.until(lambda: self.history(state='TIMED_OUT'), PROMPTLY)
                path = self.start([host])
                self.until(host.runs, PROMPTLY)[0].signal()
                self.until(lambda: self.rollout(path)['status'] == 'COMPLETE',
                           PROMPTLY)
        self.until(lambda: self.history(server_id=blocked.id,
                                        state='TIMED_OUT'))
        self.next_run(blocked).signal()
        self.ended(waiting, 'COMPLETE')


class NarrowTablesTest(base.FaultTest):
    """Our tables hold nothing beyond U+FFFF, as Heat's own do not."""

    def setUp(self):
        super().setUp()
        self.addCleanup(self.convert, 'utf8mb4')
        self.convert('utf8mb3')

    def convert(self, charset):
        for table in ('software_run', 'software_rollout', 'software_server'):
            self.sql(f'ALTER TABLE {table} CONVERT TO CHARACTER SET {charset}')

    def test_an_emoji_works_or_is_refused(self):
        run = {'server_id': 'a-server', 'config_id': self.new_config()}
        rollout = {'config_id': run['config_id'], 'servers': ['a-server'],
                   'allow_unknown': True}
        path, answers = self.new_deployment(**run), {}
        for kind, filters, body, fields in (
                ('deployments', 'server_id status marker', run,
                 'server_id config_id action status status_reason'),
                ('runs', 'server_id deployment_id stack_id rollout_id marker',
                 None, ''),
                ('rollouts', 'marker', rollout,
                 'config_id comment request_key'),
                ('servers', 'name tag stack_id marker', {}, 'name'),
                ('configs', 'marker', {'name': 'config'}, 'name group')):
            url = f'/software_{kind}'
            answers[url] = self.api.get(f'{url}/{EMOJI}')
            for name in filters.split():
                answers[f'{url}?{name}'] = self.api.get(url,
                                                        params={name: EMOJI})
            for name in fields.split():
                answers[f'{url} {name}'] = self.api.post(
                    url, json={**body, name: EMOJI})
        answers['action'] = self.api.put(path, json={'action': EMOJI})
        answers['servers'] = self.api.post(
            '/software_rollouts', json={**rollout, 'servers': [EMOJI]})
        self.assertEqual({}, {
            label: answer.status_code for label, answer in answers.items()
            if answer.status_code not in (200, 400, 404)})

        for name in ('name', 'server'):
            body = self.body(signal_transport='NO_SIGNAL')
            body['resources']['run']['properties'][name] = EMOJI
            stack = self.create(body)
            self.until(lambda: self.show(stack)['stack_status']
                       != 'CREATE_IN_PROGRESS')
            self.assertNotRegex(self.show(stack)['stack_status_reason'],
                                'SQL|pymysql|DBError|DBDataError')

    def test_no_stored_value_stops_an_engine(self):
        host = self.new_server(name='web')
        # As an older Heat leaves a server: with no row of ours.
        self.sql('DELETE FROM software_server WHERE id = :id', id=host.id)
        self.sql(
            'UPDATE resource_properties_data SET data = :data WHERE id = ('
            'SELECT rsrc_prop_data_id FROM resource '
            'WHERE nova_instance = :id)',
            id=host.id, data=json.dumps({'name': f'web {EMOJI}\0\ud800'}))
        self.sql(
            'INSERT INTO resource_data (`key`, value, resource_id) '
            "SELECT 'owed_run', 'not JSON', id FROM resource "
            'WHERE nova_instance = :id', id=host.id)
        self.kill('heat-engine-1')
        self.sql("DELETE FROM engine_lease WHERE name = 'migrated'")
        self.addCleanup(self.sql,
                        "DELETE FROM resource_data WHERE value = 'not JSON'")
        self.restart('heat-engine-1')
        self.assertIn('web', self.expect(200, self.api.get(
            f'{test_inventory.SERVERS}/{host.id}')).text)
