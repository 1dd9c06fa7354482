# SPDX-License-Identifier: Apache-2.0

from concurrent import futures
import uuid

from heat_integrationtests.functional.deployments import base


class ListingTest(base.DeploymentsTest):
    def listed(self, **params):
        response = self.api.get('/software_deployments',
                                params={'server_id': self.server, **params})
        return [found['id'] for found in
                self.expect(200, response).json()['software_deployments']]

    def test_pages_of_one_status(self):
        self.server = str(uuid.uuid4())
        failed = [self.new_deployment(server_id=self.server, **fields)
                  for fields in ({'status': 'FAILED'}, {'status': 'FAILED'},
                                 {'signal_transport': 'URL_SIGNAL',
                                  'timeout': 1})]
        self.new_deployment(server_id=self.server, status='COMPLETE')
        self.until(lambda: not self.listed(status='IN_PROGRESS'))

        first = self.listed(status='FAILED', limit=2)
        rest = self.listed(status='FAILED', limit=2, marker=first[-1])
        self.assertEqual((2, 1), (len(first), len(rest)))
        self.assertEqual({path.rpartition('/')[2] for path in failed},
                         {*first, *rest})

    def test_a_status_of_the_callers_own(self):
        self.server = str(uuid.uuid4())
        self.new_deployment(server_id=self.server, status='COMPLETE')
        path = self.new_deployment(server_id=self.server, status='QUEUED')
        queued = path.rpartition('/')[2]
        self.assertEqual([queued], self.listed(status='QUEUED'))
        self.assertEqual([], self.listed(status='QUEUED', marker=queued))

    def test_while_runs_expire_and_are_deleted(self):
        self.server, config_id = str(uuid.uuid4()), self.new_config()
        paths = [self.new_deployment(server_id=self.server, timeout=2,
                                     config_id=config_id,
                                     signal_transport='URL_SIGNAL')
                 for _ in range(12)]
        self.until(lambda: self.listed(status='FAILED'))
        with futures.ThreadPoolExecutor(4) as pool:
            deleted = pool.map(self.api.delete, reversed(paths))
            self.until(lambda: not self.listed())
        self.assertEqual({204}, {answer.status_code for answer in deleted})

    def test_another_project_cannot_put_a_row_in_our_list(self):
        host = self.new_server()
        own = self.deployment(self.new_deployment(server_id=host.id))
        foreign = self.new_deployment(
            self.neighbour(), server_id=host.id,
            stack_user_project_id=self.identity_client.project_id)
        for params in ({}, {'server_id': host.id}):
            listed = self.expect(200, self.api.get('/software_deployments',
                                                   params=params))
            self.assertEqual([own['id']], [
                found['id'] for found in listed.json()['software_deployments']
                if found['server_id'] == host.id])
        self.expect(404, self.api.get(foreign))

    def test_refusals(self):
        for params in ({'status': 'BANANA'}, {'limit': '-1'}, {'limit': 'x'},
                       {'marker': str(uuid.uuid4())}):
            response = self.api.get('/software_deployments', params=params)
            self.assertIn(next(iter(params)), self.expect(400, response).text)
