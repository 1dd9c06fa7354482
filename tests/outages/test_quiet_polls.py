# SPDX-License-Identifier: Apache-2.0

"""What is promised of poll URLs, with two processes of heat-api."""

from concurrent import futures
import copy
import time
import uuid

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional.deployments import test_inventory
from heat_sandbox import cloud
from tests.faults import base

SERVERS = test_inventory.SERVERS


class QuietPollsTest(base.FaultTest, test_inventory.InventoryTest):
    def start_second_api(self):
        self.second = cloud.Cloud(self.cloud.folder / uuid.uuid4().hex)
        self.second.folder.mkdir()
        for name in ('heat.conf', 'heat.conf.d'):
            (self.second.folder / name).symlink_to(self.cloud.folder / name)
        settings = self.cloud.settings
        del settings.ports['heat-api'], settings.ports['heat-api-cfn']
        settings.choose(settings.options)
        settings.save(self.second.folder / 'settings.json')
        self.addCleanup(self.second.down)
        self.second.start('heat-api').wait_until_ready()

    def at(self, host, url):
        config = copy.deepcopy(host.config)
        config['request']['metadata_url'] = url
        return guest.Guest(host.id, config, self.verify_cert)

    def on_both(self, host):
        return host, self.at(host, host.settings['metadata_url'].replace(
            self.cloud.settings.url('heat-api'),
            self.second.settings.url('heat-api')))

    def rest(self, *hosts):
        """Poll until the past is no longer news, and the answers are kept."""
        for _second in range(5):
            for host in hosts:
                self.expect(200, host.poll())
            time.sleep(1)

    def test_two_processes(self):
        self.start_second_api()
        self.flood_the_new_process()

        server = functional.server(software_config_transport='POLL_URL')
        changed, deleted = (self.create(functional.template(server=server))
                            for _stack in range(2))
        hosts = {'changed': self.guest(changed), 'gone': self.guest(deleted),
                 **{name: self.register() for name in (
                     'busy', 'cancelled', 'rekeyed', 'unregistered')}}
        both = {name: self.on_both(host) for name, host in hosts.items()}
        withdrawn = self.run_on(hosts['cancelled'])
        self.rest(*sum(both.values(), ()))

        # Not even a run that has been served is served once it is withdrawn.
        self.expect(200, self.api.put(withdrawn, json={'status': 'FAILED'}))
        for host in both['cancelled']:
            self.assertEqual([], host.runs(exact=False))

        path = self.run_on(hosts['busy'])
        renewed = self.with_url(self.api.post(
            f'{SERVERS}/{hosts["rekeyed"].id}/poll_url'))
        self.expect(204, self.api.delete(
            f'{SERVERS}/{hosts["unregistered"].id}'))
        self.update(changed, functional.template(
            server={**server, 'metadata': {'role': 'web'}}))
        self.delete(deleted)
        self.settle(changed, 'UPDATE_COMPLETE')
        self.settle(deleted, 'DELETE_COMPLETE')
        time.sleep(2)

        for host in both['rekeyed'] + both['unregistered'] + both['gone']:
            self.expect(404, host.poll())
        for host in self.on_both(renewed):
            self.expect(200, host.poll())
        for host in both['changed']:
            self.assertEqual('web', host.metadata(exact=False)['role'])
        first, second = both['busy']
        run, = second.runs(exact=False)
        self.assertEqual(('BUSY',), self.shown(first, 'reachability'))
        self.assertEqual([run.id], [r.id for r in first.runs(exact=False)])
        self.assertIn('polled again',
                      self.deployment(path)['diagnosis']['message'])

    def run_on(self, host):
        return self.new_deployment(server_id=host.id,
                                   signal_transport='URL_SIGNAL')

    def flood_the_new_process(self):
        _first, host = self.on_both(self.register())
        url = host.settings['metadata_url']

        def wrong():
            return self.at(host, url.replace(
                guest.token_of(url), uuid.uuid4().hex)).poll().status_code
        statuses = {wrong() for _poll in range(100)}
        self.assertEqual({404}, statuses)
        self.until(lambda: 503 in {wrong() for _poll in range(50)})
        self.until(lambda: {wrong() for _poll in range(20)} and host.poll().ok)

    def test_no_engine_means_no_answer(self):
        host, new = self.register(), self.register()
        self.rest(host)
        engines = [name for name in self.heat_processes() if 'engine' in name]
        self.kill(*engines)
        time.sleep(2)
        with futures.ThreadPoolExecutor() as pool:
            for refused in pool.map(lambda ask: ask(), (
                    host.poll, new.poll, lambda: host.poll(exact=True))):
                self.expect(503, refused)
                self.assertLess(refused.elapsed.total_seconds(), 10)
        self.restart(*engines)
        self.until(lambda: host.poll().ok)
