# SPDX-License-Identifier: Apache-2.0

import time
import uuid

from keystoneauth1 import adapter
from keystoneauth1.identity import v3
from keystoneauth1 import session

from heat_integrationtests.common import clients
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional import functional_base

SERVER = {'type': 'OS::Heat::DeployedServer'}


def template(**resources):
    return {'heat_template_version': 'wallaby', 'resources': resources}


def server(**properties):
    return {**SERVER, 'properties': properties}


class DeploymentsTest(functional_base.FunctionalTestsBase):
    """Drives Heat's API as a user, and plays the servers."""

    def setUp(self):
        super().setUp()
        self.api = self._api(self.identity_client.session)

    def _api(self, user_session):
        return adapter.Adapter(user_session, service_type='orchestration',
                               region_name=self.conf.region, raise_exc=False)

    def admin_api(self):
        admin = clients.ClientManager(self.conf, admin_credentials=True)
        return self._api(admin.identity_client.session)

    def keystone(self):
        return clients.ClientManager(self.conf, True).keystone_client

    def neighbour(self, role='member', project_id=None):
        """Return the API as a new user, by default of a new project."""
        keystone = self.keystone()
        name, password = f'heat-test-{uuid.uuid4().hex}', uuid.uuid4().hex
        if project_id is None:
            project_id = keystone.projects.create(name, 'default').id
            self.addCleanup(keystone.projects.delete, project_id)
        user = keystone.users.create(name, domain='default', password=password)
        self.addCleanup(keystone.users.delete, user)
        keystone.roles.grant(keystone.roles.find(name=role), user=user,
                             project=project_id)
        return self._api(session.Session(
            v3.Password(self.conf.auth_url, password, user_id=user.id,
                        project_id=project_id), verify=self.verify_cert))

    def until(self, probe, timeout=None):
        """Return the first true result of probe()."""
        deadline = time.monotonic() + (timeout or self.conf.build_timeout)
        while not (result := probe()):
            self.assertLess(time.monotonic(), deadline, 'Gave up waiting')
            time.sleep(0.4)
        return result

    def expect(self, status, response):
        self.assertEqual(status, response.status_code, response.text)
        return response

    # Stacks

    def create(self, body, **fields):
        """Start creating a stack, and return its path in the API."""
        name = f'deployments-{uuid.uuid4().hex[:12]}'
        created = self.expect(201, self.api.post('/stacks', json={
            'stack_name': name, 'template': body, **fields}))
        stack = f'/stacks/{name}/{created.json()["stack"]["id"]}'
        self.addCleanup(self.api.delete, stack)
        return stack

    def _request(self, send):
        def accepted():
            # The legacy engine unlocks a stack a moment after it settles.
            response = send()
            return response.status_code != 409 and [response]
        response, = self.until(accepted)
        self.assertLess(response.status_code, 300, response.text)

    def _begin(self, stack, send):
        """Send a request, and wait for the stack to say it has started."""
        def last_start():
            events = self.api.get(f'{stack}/events', params={
                'resource_name': stack.split('/')[2], 'sort_dir': 'desc',
                'resource_status': 'IN_PROGRESS', 'limit': 1})
            return events.json()['events'][0]['id']
        before = last_start()
        self._request(send)
        self.until(lambda: last_start() != before)

    def update(self, stack, body, **fields):
        self._begin(stack, lambda: self.api.put(
            stack, json={'template': body, **fields}))

    def act(self, stack, action):
        self._begin(stack, lambda: self.api.post(f'{stack}/actions',
                                                 json={action: None}))

    def mark_unhealthy(self, stack, name):
        self._request(lambda: self.api.patch(f'{stack}/resources/{name}',
                                             json={'mark_unhealthy': True}))

    def delete(self, stack):
        self._request(lambda: self.api.delete(stack))

    def show(self, stack):
        return self.expect(200, self.api.get(
            stack, params={'resolve_outputs': False})).json()['stack']

    def settle(self, stack, status, timeout=None):
        """Wait for the stack to end in that status, and return its reason."""
        def settled():
            found = self.show(stack)
            now = found['stack_status']
            passing = (now.endswith('IN_PROGRESS')
                       or status.startswith(('ROLLBACK', 'DELETE'))
                       and now.split('_')[0] != status.split('_')[0])
            return not passing and found
        found = self.until(settled, timeout)
        self.assertEqual(status, found['stack_status'],
                         found['stack_status_reason'])
        return found['stack_status_reason']

    def resource(self, stack, name, *attributes):
        response = self.api.get(f'{stack}/resources/{name}',
                                params={'with_attr': attributes})
        return response.json()['resource'] if response.ok else {}

    def reach(self, stack, name, status):
        self.until(lambda: self.resource(stack, name).get('resource_status')
                   == status)

    def attribute(self, stack, name, attribute):
        return self.resource(stack, name, attribute)['attributes'][attribute]

    def nested(self, stack, name):
        def link():
            links = self.resource(stack, name).get('links', ())
            return [li['href'] for li in links if li['rel'] == 'nested']
        href, = self.until(link)
        return href[href.index('/stacks/'):]

    def events(self, stack, name):
        found = self.api.get(f'{stack}/events',
                             params={'resource_name': name}).json()
        return [event['resource_status_reason'] for event in found['events']]

    def deployment_of(self, stack, name='run'):
        physical_id = self.until(
            lambda: self.resource(stack, name).get('physical_resource_id'))
        return f'/software_deployments/{physical_id}'

    def stdout(self, stack, name='run'):
        found = self.deployment(self.deployment_of(stack, name))
        return found['output_values']['deploy_stdout']

    # Servers

    def guest(self, stack, name='server', other_than=None):
        def created():
            found = self.resource(stack, name)
            return (found.get('resource_status', '').endswith('_COMPLETE')
                    and found['physical_resource_id']
                    not in ('', other_than and other_than.id) and found)
        found = self.until(created)
        return guest.Guest(found['physical_resource_id'],
                           found['attributes']['os_collect_config'],
                           self.verify_cert)

    def new_server(self, **properties):
        self.stack = self.create(template(server=server(**properties)))
        self.settle(self.stack, 'CREATE_COMPLETE')
        return self.guest(self.stack)

    def next_run(self, host, *seen):
        """Wait for the one run on a server that is not among those seen."""
        known = {run.id for run in seen}
        run, = self.until(lambda: [run for run in host.runs(exact=False)
                                   if run.id not in known])
        return run

    def assertRevoked(self, host):
        """Check that a poll URL is refused, at the latest in two seconds."""
        if host.poll().ok:
            time.sleep(2)
        self.expect(404, host.poll())

    # Deployments outside a stack

    def outlast(self, seconds):
        """Wait until Heat has applied a time limit of that length."""
        path = self.new_deployment(signal_transport='URL_SIGNAL',
                                   timeout=seconds)
        self.until(lambda: self.deployment(path)['status'] == 'FAILED')

    def new_config(self, api=None, **fields):
        api = api or self.api
        created = self.expect(200, api.post('/software_configs', json={
            'name': 'config', 'group': 'script', 'config': 'true', **fields}))
        config_id = created.json()['software_config']['id']
        self.addCleanup(api.delete, f'/software_configs/{config_id}')
        return config_id

    def new_deployment(self, api=None, **fields):
        """Create a deployment, and return its path in the API."""
        api = api or self.api
        fields.setdefault('server_id', str(uuid.uuid4()))
        if 'config_id' not in fields:
            fields['config_id'] = self.new_config(api)
        created = self.expect(200, api.post('/software_deployments',
                                            json=fields))
        path = '/software_deployments/{id}'.format(
            **created.json()['software_deployment'])
        self.addCleanup(api.delete, path)
        return path

    def deployment(self, path):
        return self.expect(200,
                           self.api.get(path)).json()['software_deployment']

    def history(self, api=None, **filters):
        """Return the runs on record, newest first."""
        return self.expect(200, (api or self.api).get(
            '/software_runs', params=filters)).json()['software_runs']

    def run_of(self, path):
        """Return the full record of a deployment's latest run."""
        return self.record({'id': self.deployment(path)['run_id']})

    def record(self, run):
        return self.expect(200, self.api.get(
            f'/software_runs/{run["id"]}')).json()['software_run']

    def time_out(self, path):
        """End a wait by a limit, with no race to get anything done first."""
        self.expect(200, self.api.put(path, json={'timeout': 1}))
        self.until(lambda: self.deployment(path)['status'] == 'FAILED')
