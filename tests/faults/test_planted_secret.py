# SPDX-License-Identifier: Apache-2.0

"""Plant secrets, take them through a stack's life, and search everything."""

import itertools
import json
import re
from unittest import mock
from urllib import parse

from keystoneclient.contrib.ec2 import utils as ec2_utils
import requests

from heat.api.cfn import v1 as cfn_api
from heat.api.openstack import v1 as heat_api
from heat.db.software import models
from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits
from tests.faults import base

# No spelling changes these words, so they are what is searched for.
WORDS = ('marigold', 'snapdragon', 'foxglove', 'larkspur', 'hollyhock')
PASSWORDS = [f'{word} \'"&/\xe9' for word in WORDS]
TRANSPORTS = {'a': 'POLL_URL', 'b': 'POLL_SERVER_CFN', 'c': 'POLL_SERVER_HEAT'}
HANDLES = ('TOKEN_SIGNAL', 'URL_SIGNAL', 'CFN_SIGNAL', 'HEAT_SIGNAL')
AUTOMATIC = {'catch_up': 'automatic'}


def request(password):
    """The secret is cut out of one parameter, and passed on as another."""
    given = {'get_param': 'given'}
    values = {'input_values': {'version': given}, **AUTOMATIC}
    inner = functional.template(
        config=stacks.config({'str_replace': {
            'template': 'login WORD', 'params': {'WORD': given}}}),
        one=stacks.deployment(on='a', **AUTOMATIC),
        many=stacks.group(0, ['b', 'c'], signal_transport='HEAT_SIGNAL'),
        **{name: functional.server(software_config_transport=transport)
           for name, transport in TRANSPORTS.items()},
        **{transport: waits.handle(transport) for transport in HANDLES})
    for name in ('one', 'many'):
        inner['resources'][name]['properties'].update(values)
    inner.update(parameters={'given': {'type': 'string'}}, outputs={
        'all': {'value': [given, {'get_attr': ['one', 'out']}, *(
            {'get_attr': [name]} for name in (*TRANSPORTS, *HANDLES))]}})
    outer = functional.template(inner={'type': 'inner.yaml', 'properties': {
        'given': {'str_split': [':', {'get_param': 'login'}, 1]}}})
    outer.update(parameters={'login': {'type': 'string', 'hidden': True}},
                 outputs={'all': {'value': {'get_attr': ['inner', 'all']}}})
    return {'body': outer, 'files': {'inner.yaml': json.dumps(inner)},
            'parameters': {'login': f'root:{password}'}}


def get_routes():
    with mock.patch('heat.common.messaging.get_rpc_client'):
        routes = heat_api.API(None).map.matchlist
    return [route.routepath.removeprefix('/{tenant_id}') for route in routes
            if 'GET' in (route.conditions or {}).get('method', ())]


class PlantedSecretTest(base.FaultTest):
    def setUp(self):
        super().setUp()
        self.configure('heat', {
            'DEFAULT': {'debug': True},
            'oslo_messaging_notifications': {'driver': 'log'}})
        self.credentials = set()
        self.received = []

    def collect(self, *values):
        for text in map(json.dumps, values):
            self.credentials.update(re.findall(
                r'//heat:\w+\.([\w-]+)@', text), re.findall(
                r'"(?:password|secret_access_key|token)": "([^"]+)"', text),
                re.findall(r'[?&]Signature=([\w%]+)', text))

    def leak(self, host, run, code):
        """Answer as a script that prints all that it was given."""
        self.answered.append(run)
        self.received.append(run.inputs['version'])
        self.collect(run.url, {'password': run.inputs.get('deploy_password')})
        word = run.inputs['version']
        said = f'{word} {json.dumps(run.inputs)} {parse.quote(word)}'
        for body in ({'deploy_status': 'IN_PROGRESS',
                      'deploy_status_reason': said},
                     {'deploy_status_code': code, 'deploy_stdout': said,
                      'deploy_stderr': said, 'out': word}):
            self.expect(200, run.send(json.dumps(body)) if run.url
                        else run.api().post(
                            '/stacks/{deploy_stack_id}/resources/'
                            '{deploy_resource_name}/signal'.format(
                                **run.inputs), json=body))

    def leak_until(self, status, failing=None):
        def ended():
            for host in self.hosts:
                for run in host.runs():
                    if run.id not in {each.id for each in self.answered}:
                        self.leak(host, run, int(
                            host is self.hosts[0]
                            and run.inputs['version'] == failing))
            return (self.show(self.stack)['stack_status'] == status and not [
                run for run in self.history(limit=20)
                if run['server_id'] in {host.id for host in self.hosts}
                and run['state'] in ('PUBLISHED', 'SERVED')])
        self.until(ended)

    def live_through_everything(self):
        first, rolled_back, caught_up, in_rollout, alone = PASSWORDS
        self.stack = self.create(**request(first))
        self.inner = self.nested(self.stack, 'inner')
        self.hosts = [self.guest(self.inner, name) for name in TRANSPORTS]
        self.leak_until('CREATE_FAILED', failing=first)
        self.assertIn('******', self.settle(self.stack, 'CREATE_FAILED'))
        self.update(self.stack, **request(first))
        self.leak_until('UPDATE_COMPLETE')
        self.update(self.stack, **request(rolled_back), disable_rollback=False)
        self.leak_until('ROLLBACK_COMPLETE', failing=rolled_back)

        hold = f'/software_servers/{self.hosts[0].id}/hold'
        self.assertTrue(self.api.put(hold, json={}).ok)
        self.update(self.stack, **request(caught_up))
        self.leak_until('UPDATE_COMPLETE')
        self.assertTrue(self.api.delete(hold).ok)
        self.leak(self.hosts[0], self.take(self.hosts[0], 'UPDATE', caught_up),
                  0)
        self.settle(self.stack, 'UPDATE_COMPLETE')
        # An output is for other resources, and stays as it is.
        self.assertEqual(caught_up, self.deployment(self.deployment_of(
            self.inner, 'one'))['output_values']['out'])
        self.expect(200, self.api.post(f'{self.stack}/snapshots', json={}))
        self.settle(self.stack, 'SNAPSHOT_COMPLETE')

        server = self.api.post('/software_servers', json={
            'name': 'vault'}).json()['software_server']
        self.addCleanup(self.api.delete, f'/software_servers/{server["id"]}')
        host = guest.Guest(server['id'], {
            'collectors': ['request'],
            'request': {'metadata_url': server['poll_url']}}, True)
        self.expect(200, self.api.post('/software_rollouts', json={
            'servers': [host.id], 'input_values': {'version': in_rollout},
            'config_id': self.new_config(inputs=[
                {'name': 'version', 'secret': True}])}))
        self.leak(host, self.take(host, 'CREATE', in_rollout), 1)
        self.new_deployment(
            server_id=host.id, signal_transport='URL_SIGNAL',
            input_values={'version': alone}, secret_inputs=['version'])
        self.leak(host, self.take(host, 'CREATE', alone), 1)

        self.hosts.append(host)
        self.token = self.expect(200, self.api.post(
            '/software_enrolment_tokens', json={}
        )).json()['software_enrolment_token']
        self.credentials.add(parse.urlsplit(self.token['url']).password)
        self.assertEqual(set(PASSWORDS), set(self.received))
        self.collect(*(host.config for host in self.hosts), *(
            self.resource(self.inner, name)['attributes'] for name in HANDLES))

    def places(self):
        """List values for the variables of the routes, as they go together."""
        def ids(path, key=None, **params):
            return [each['id'] for each in self.api.get(
                path, params=params).json()[key or path.split('/')[-1]]]
        for stack in (self.stack, self.inner, self.nested(self.inner, 'many')):
            _root, _stacks, name, stack_id = stack.split('/')
            where = {'stack_name': name, 'stack_id': stack_id}
            yield {**where, 'output_key': 'all', 'path': 'resources'}
            for snapshot in ids(f'{stack}/snapshots'):
                yield {**where, 'snapshot_id': snapshot}
            for event in self.api.get(f'{stack}/events').json()['events']:
                yield {**where, 'resource_name': event['resource_name'],
                       'event_id': event['id']}
        yield {'type_name': 'OS::Heat::None', 'template_version':
               'heat_template_version.wallaby'}
        yield {'token_id': self.token['id']}
        for host in self.hosts:
            yield {'server_id': host.id}
            for run in self.history(server_id=host.id):
                yield {'run_id': run['id'], 'rollout_id': run['rollout_id'],
                       'deployment_id': run['deployment_id'],
                       'config_id': run['config_id']}

    def paths(self):
        places = list(self.places())
        for route in get_routes():
            route = re.sub(r':[^}]*', '', route)
            names = re.findall(r'{(\w+)}', route)
            filled = {route.format(**place) for place in places
                      if all(place.get(name) for name in names)}
            self.assertTrue(filled, f'Give places() the values for {route}')
            yield from filled
        yield '/software_deployments?limit=100'
        yield f'{self.stack}/resources?nested_depth=5&with_detail=true'
        yield f'{self.stack}/events?nested_depth=5'

    def by_cfn(self, api):
        """Make each request of the CFN API that changes nothing."""
        key = self.keystone().ec2.create(api.get_user_id(),
                                         api.get_project_id())
        url = parse.urlsplit(self.hosts[1].settings['metadata_url'])
        for action, stack, name in itertools.product(
                cfn_api.API._actions.values(), (self.stack, self.inner),
                ('inner', 'one', *TRANSPORTS)):
            if action.startswith(('Describe', 'Get', 'List')):
                params = {'Action': action, 'StackName': stack.split('/')[2],
                          'LogicalResourceId': name, 'SignatureVersion': '2',
                          'AWSAccessKeyId': key.access}
                params['Signature'] = ec2_utils.Ec2Signer(key.secret).generate(
                    {'params': params, 'verb': 'GET', 'host': url.netloc,
                     'path': url.path})
                yield f'{action} {name}', requests.get(
                    url.geturl(), params=params, timeout=120).text

    def found_in(self, texts):
        return sorted({(where, secret) for where, text in texts
                       for secret in (*WORDS, *self.credentials)
                       if secret in text})

    def test_nothing_shows_it(self):
        self.live_through_everything()
        # A member sees them, which shows that this search would find them.
        seen = self.found_in([('', self.api.get(self.stack).text)])
        for secret in ('foxglove', self.hosts[2].settings['password']):
            self.assertIn(('', secret), seen)

        reader = self.neighbour('reader', self.api.get_project_id())
        answers = {path: reader.get(path) for path in self.paths()}
        self.assertEqual([], [path for path, answer in answers.items()
                              if answer.status_code >= 500])
        self.assertEqual([], self.found_in(
            (path, answer.text) for path, answer in answers.items()))
        by_cfn = list(self.by_cfn(reader))
        self.assertIn('os-collect-config', str(by_cfn))
        self.assertEqual([], self.found_in(by_cfn))
        self.assertEqual(
            'SNAPSHOT_COMPLETE',
            answers[self.stack].json()['stack']['stack_status'])
        self.assertIn('status code: 1', answers[f'{self.stack}/events'].text)
        self.expect(403, reader.post(f'{self.inner}/resources/one/signal'))

        self.assertEqual([], self.found_in(
            (query, str(self.sql(f'SELECT {query}'))) for query in (
                *(f'* FROM {table}' for table in models.metadata().tables),
                'resource_status_reason FROM event', *(
                    f'status_reason FROM {table}' for table
                    in ('stack', 'resource', 'software_deployment')))))
        logs = [line for path in self.cloud.folder.glob('logs/heat*.log')
                for line in path.read_text(errors='replace').splitlines()]
        self.assertIn('orchestration.stack.create.error', str(logs))
        self.assertEqual([], self.found_in((line, line) for line in logs))

        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')
        self.assertEqual([], self.found_in(
            (path, reader.get(path).text)
            for stack in (self.stack, self.inner) for path
            in (stack, f'{stack}/environment', f'{stack}/template')))
