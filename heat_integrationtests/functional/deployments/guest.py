# SPDX-License-Identifier: Apache-2.0

"""What the stock guest agents send, without running any script."""

import functools
import json
from urllib import parse

from keystoneauth1 import adapter
from keystoneauth1.identity import v3
from keystoneauth1 import session
from keystoneclient.contrib.ec2 import utils as ec2_utils
from lxml import etree
import requests


def token_of(url):
    """Find the token of a capability URL, in either of its forms."""
    return parse.urlsplit(url).password or url.partition('?token=')[2]


def _api(settings, verify, prefix=''):
    login = {key: settings[prefix + key] for key in (
        'auth_url', 'user_id', 'password', 'project_id')}
    return adapter.Adapter(
        session.Session(v3.Password(**login), verify=verify, timeout=120),
        service_type='orchestration', raise_exc=False)


class Run:
    """One published config, which the agent would run once."""

    def __init__(self, config, verify):
        self.id = config['id']
        self.config = config
        self.inputs = {i['name']: i.get('value') for i in config['inputs']}
        self.action = self.inputs.get('deploy_action')
        self.url = self.inputs.get('deploy_signal_id')
        self._verify = verify

    def send(self, body, content_type='application/json'):
        headers = {'Content-Type': content_type} if content_type else {}
        return requests.request(self.inputs['deploy_signal_verb'], self.url,
                                data=body, headers=headers, timeout=120,
                                verify=self._verify)

    def signal(self, code=0, **outputs):
        return self.send(json.dumps({'deploy_status_code': code, **outputs}))

    def api(self):
        """Heat's API as the Keystone user of a HEAT_SIGNAL run."""
        return _api(self.inputs, self._verify, 'deploy_')


class Guest:
    """A server that polls with its own credential."""

    def __init__(self, server_id, os_collect_config, verify):
        self.id = server_id
        self.config = os_collect_config
        self._verify = verify
        self._collector, = {'cfn', 'heat', 'request'}.intersection(
            os_collect_config['collectors'])
        self.settings = os_collect_config[self._collector]

    def poll(self, exact=False):
        """Unless `exact`, a poll URL may be two seconds behind."""
        if self._collector == 'request':
            return requests.get(
                self.settings['metadata_url'], timeout=120,
                headers={'Cache-Control': 'no-cache'} if exact else {},
                verify=self._verify)
        return getattr(self, f'_poll_{self._collector}')()

    def metadata(self, exact=True):
        response = self.poll(exact)
        if response.status_code == 503 and not exact:
            response = self.poll(exact=True)  # a slow cloud's news is late
        response.raise_for_status()
        if self._collector == 'cfn':
            return json.loads(
                etree.fromstring(response.content).findtext('.//Metadata'))
        if self._collector == 'heat':
            return response.json()['metadata']
        return response.json()

    def runs(self, exact=True):
        """A test that waits for a run should poll as the agent does."""
        return [Run(config, self._verify)
                for config in self.metadata(exact)['deployments']]

    def _poll_cfn(self):
        url = parse.urlsplit(self.settings['metadata_url'])
        params = {'Action': 'DescribeStackResource',
                  'StackName': self.settings['stack_name'],
                  'LogicalResourceId': self.settings['path'].split('.')[0],
                  'AWSAccessKeyId': self.settings['access_key_id'],
                  'SignatureVersion': '2'}
        signer = ec2_utils.Ec2Signer(self.settings['secret_access_key'])
        params['Signature'] = signer.generate(
            {'params': params, 'verb': 'GET', 'host': url.netloc,
             'path': url.path})
        return requests.get(url.geturl(), params=params, timeout=120,
                            verify=self._verify)

    def _poll_heat(self):
        return self.api.get(
            '/stacks/{stack_id}/resources/{resource_name}/metadata'.format(
                **self.settings))

    @functools.cached_property
    def api(self):
        """Heat's API as the Keystone user of a POLL_SERVER_HEAT server."""
        return _api(self.settings, self._verify)
