# SPDX-License-Identifier: Apache-2.0

"""A simulated server, which makes the requests that the stock agents make."""

import json
import time
from typing import Any
from urllib import parse
from xml.etree import ElementTree

from keystoneauth1.identity import v3
from keystoneauth1 import session as keystone_session
from keystoneclient.contrib.ec2 import utils as ec2
import requests

# os-collect-config gives up after this many seconds.
POLL_TIMEOUT = 10
# heat-config-notify never does, but a benchmark has to.
SIGNAL_TIMEOUT = 120

RESULT = {'deploy_stdout': 'done\n', 'deploy_stderr': '',
          'deploy_status_code': 0}

Config = dict[str, Any]


def connection() -> requests.Session:
    session = requests.Session()
    session.trust_env = False  # a proxy could not reach our loopback
    return session


def send(verb: str, url: str, **options: Any) -> requests.Response:
    """Make one request on a connection of its own, as the agents do."""
    with connection() as session:
        response = session.request(verb, url, **{'timeout': 120, **options})
    response.raise_for_status()
    return response


def head_and_get(url: str) -> Any:
    with connection() as session:
        session.head(url, timeout=POLL_TIMEOUT)
        response = session.get(url, timeout=POLL_TIMEOUT)
    response.raise_for_status()
    return response.json()


def signal_request(config: Config) -> tuple[str, str, list[float]]:
    """Return the verb, the URL, and the pause before each attempt."""
    inputs = {each['name']: each['value'] for each in config['inputs']}
    verb = inputs['deploy_signal_verb']
    # heat-config-notify retries a PUT, but not a POST.
    retries = range(10 if verb == 'PUT' else 0)
    return verb, inputs['deploy_signal_id'], [0, *(
        min(2**retry / 2, 120) if retry else 0 for retry in retries)]


def signal(config: Config) -> bool:
    """Report success, and tell if Heat answered 2xx."""
    verb, url, pauses = signal_request(config)
    for pause in pauses:
        time.sleep(pause)
        try:
            send(verb, url, json=RESULT, timeout=SIGNAL_TIMEOUT)
            return True
        except requests.RequestException as error:
            if error.response is not None and error.response.status_code < 500:
                break
    return False


class Guest:
    def __init__(self, server_id: str, config: Config, heat_url: str) -> None:
        self.server_id = server_id
        self._heat_url = heat_url
        self._token: str | None = None
        collectors = {'request': self._request, 'cfn': self._cfn,
                      'heat': self._heat}
        name, = collectors.keys() & config['collectors']
        self._collect, self._config = collectors[name], config[name]

    def poll(self) -> list[Config]:
        return list(self._collect()['deployments'])

    def _request(self) -> Any:
        return head_and_get(self._config['metadata_url'])

    def _cfn(self) -> Any:
        config = self._config
        url = parse.urlsplit(config['metadata_url'])
        query = {'Action': 'DescribeStackResource',
                 'StackName': config['stack_name'],
                 'LogicalResourceId': config['path'].partition('.')[0],
                 'AWSAccessKeyId': config['access_key_id'],
                 'SignatureVersion': '2'}
        query['Signature'] = ec2.Ec2Signer(
            config['secret_access_key']).generate(
                {'params': query, 'verb': 'GET', 'host': url.netloc,
                 'path': url.path})
        response = send('GET', url.geturl(), params=query,
                        timeout=POLL_TIMEOUT)
        return json.loads(
            ElementTree.fromstring(response.text).findtext('.//Metadata', ''))

    def _heat(self) -> Any:
        """Poll with a token in hand: only the first poll logs in."""
        config = self._config
        if not self._token:
            login = v3.Password(
                config['auth_url'], user_id=config['user_id'],
                password=config['password'], project_id=config['project_id'])
            self._token = keystone_session.Session(
                login, session=connection()).get_token()
        url = (f'{self._heat_url}/v1/{config["project_id"]}/stacks/'
               f'{config["stack_id"]}/resources/{config["resource_name"]}')
        return send('GET', f'{url}/metadata',
                    headers={'X-Auth-Token': self._token}).json()['metadata']
