# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import test_inventory
from heat_integrationtests.functional.deployments import test_rollouts


class DiscoveryTest(test_rollouts.Rollouts, test_inventory.InventoryTest):
    def test_keystoneauth_finds_the_microversions(self):
        found = self.api.get_endpoint_data()
        self.assertEqual(((1, 0), (1, 1)),
                         (found.min_microversion, found.max_microversion))

    def follow(self, name, **filters):
        url, ids = f'/{name}', []
        for _page in range(5):
            body = self.expect(200, self.api.get(url, params=filters)).json()
            ids += [item['id'] for item in body[name]]
            links = {link['rel']: link['href'] for link in body['links']}
            if 'next' not in links:
                return ids
            url, filters = links['next'], {}
        self.fail('The links do not end')

    def test_each_list_links_to_its_next_page(self):
        self.api = self.neighbour()
        self.register()
        hosts = [self.register(tags=['web']) for _ in range(3)]
        config_id = self.new_config()
        for host in hosts:
            self.deployment_at(self.start([host], config_id=config_id), 0)
        self.assertCountEqual([host.id for host in hosts], self.follow(
            'software_servers', tags='web', limit=2))
        for name in ('software_runs', 'software_rollouts',
                     'software_deployments'):
            ids = self.follow(name, limit=2)
            self.assertEqual((3, 3), (len(ids), len(set(ids))), name)
