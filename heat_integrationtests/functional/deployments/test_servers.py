# SPDX-License-Identifier: Apache-2.0

"""Runs for a server that is missing, deleted or full."""

import uuid

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks


class NoServerTest(stacks.StacksTest):
    scenarios = [('null', {'value': None}), ('empty', {'value': ''})]

    def group(self, **properties):
        run = stacks.group(1, [], **properties)
        run['properties']['servers'] = {'absentee': self.value}
        return base.template(config=stacks.config(), run=run)

    def test_a_run_that_would_be_waited_for_fails_at_once(self):
        reason = self.settle(self.create(self.group()), 'CREATE_FAILED', 60)
        self.assertIn('absentee', reason)
        self.assertIn('server', reason.lower())

    def test_from_an_attribute(self):
        run = stacks.deployment()
        run['properties']['server'] = {'get_attr': ['ids', 'value', 'id']}
        stack = self.create(base.template(
            config=stacks.config(), absentee=run,
            ids={'type': 'OS::Heat::Value',
                 'properties': {'value': {'id': self.value}}}))
        self.assertIn('absentee', self.settle(stack, 'CREATE_FAILED', 60))

    def test_with_nothing_to_wait_for_it_completes(self):
        for properties in ({'actions': []}, {'signal_transport': 'NO_SIGNAL'}):
            self.settle(self.create(self.group(**properties)),
                        'CREATE_COMPLETE')


class DeletedServerTest(base.DeploymentsTest):
    def check_that_runs_end(self, remove):
        host = self.new_server()
        fields = {'server_id': host.id, 'signal_transport': 'URL_SIGNAL'}
        done = self.new_deployment(**fields)
        self.expect(200, self.next_run(host).signal())
        served = self.new_deployment(**fields)
        host.runs()
        unserved = self.new_deployment(**fields)
        plain = self.new_deployment(server_id=host.id, status='IN_PROGRESS')

        remove()
        for path in (served, unserved, plain):
            self.until(lambda: self.deployment(path)['status'] == 'FAILED', 30)
            self.assertIn('deleted', self.deployment(path)['status_reason'])
        self.assertEqual('COMPLETE', self.deployment(done)['status'])

    def test_with_its_stack(self):
        self.check_that_runs_end(lambda: self.delete(self.stack))

    def test_by_an_update(self):
        self.check_that_runs_end(
            lambda: self.update(self.stack, base.template()))


class FullServerTest(base.DeploymentsTest):
    scenarios = [
        # The default limit is 15 MiB.
        ('url', {'poll': 'POLL_URL', 'size': 900000, 'fitting': 17,
                 'limit': 'max_deployment_bytes_per_server'}),
        # The agent's XML parser takes 10 MB.
        ('cfn', {'poll': 'POLL_SERVER_CFN', 'size': 960000, 'fitting': 10,
                 'limit': 'POLL_SERVER_CFN'})]

    def stored(self, host, name):
        deployments = self.api.get('/software_deployments', params={
            'server_id': host.id}).json()['software_deployments']
        configs = self.api.get('/software_configs').json()['software_configs']
        return ({(d['id'], d['config_id'], d['status']) for d in deployments},
                {c['id'] for c in configs if c['name'] == name},
                {run.id for run in host.runs()})

    def fill(self, **fields):
        """Return the deployments that fit, and the refusal of the next."""
        kept = []
        for _ in range(100):
            response = self.api.post('/software_deployments', json=fields)
            if not response.ok:
                break
            kept.append('/software_deployments/{id}'.format(
                **response.json()['software_deployment']))
            self.addCleanup(self.api.delete, kept[-1])
        return kept, self.expect(413, response).text

    def test_one_script_too_many(self):
        host = self.new_server(software_config_transport=self.poll)
        name, text = uuid.uuid4().hex, '#' * self.size
        large = self.new_config(name=name, config=text)
        small = self.new_config(name=name)
        run = {'server_id': host.id, 'signal_transport': 'URL_SIGNAL'}
        little = self.new_deployment(config_id=small, **run)
        kept, refusal = self.fill(config_id=large, **run)
        if 'max_allowed_packet' in refusal:  # this cloud's comes first
            self.limit = 'max_allowed_packet'
            self.fill(config_id=self.new_config(config=text[:400000]), **run)
        else:
            self.assertEqual(self.fitting, len(kept))

        before, new = self.stored(host, name), '/software_deployments'
        for method, path, body in (
                ('POST', new, {**run, 'config_id': large}),
                ('POST', new, {'server_id': host.id, 'config_id': large}),
                ('POST', new, {**run, 'config_id': small,
                               'input_values': {'text': text}}),
                ('PUT', little, {'config_id': large})):
            refused = self.api.request(path, method, json=body, log=False)
            self.assertEqual(413, refused.status_code, list(body))
            self.assertIn(self.limit, refused.text)
        self.assertEqual(before, self.stored(host, name))

        in_a_stack = stacks.deployment()
        in_a_stack['properties']['server'] = host.id
        stack = self.create(base.template(config=stacks.config(text[:500000]),
                                          run=in_a_stack))
        self.assertIn(self.limit, self.settle(stack, 'CREATE_FAILED'))

        # A new run takes the place of the last, and a delete makes room.
        self.expect(200, self.api.put(kept[0], json={
            'signal_transport': 'URL_SIGNAL'}))
        self.expect(204, self.api.delete(kept[1]))
        self.new_deployment(config_id=large, **run)
