# SPDX-License-Identifier: Apache-2.0

"""Commands run in this process, against a Heat that is played in memory.

tests/agents, at the top of the repository, runs them against the real one.
"""

import io
import itertools
import json
import types
from urllib import parse

import fixtures
from keystoneauth1 import noauth
from keystoneauth1 import session
import requests
import testtools


def fault(status, message='It went wrong.', kind='Fault'):
    return status, {'error': {'message': message, 'type': kind}}


def _after(marker, answer):
    """Page a list that a test gives whole."""
    if marker is None:
        return answer
    (kind, items), = answer.items()
    ids = [str(item['id']) for item in items]
    return {kind: items[ids.index(marker) + 1:] if marker in ids else items}


class FakeHeat(requests.adapters.BaseAdapter):
    """Has configs and deployments, and whatever `pages` a test adds."""

    def __init__(self):
        super().__init__()
        self.configs = {}
        self.deployments = {}
        self.pages = {}
        self.requests = []
        # Is given the method, the path and a function that gives the answer.
        self.meddle = lambda method, path, answer: answer()
        self._ids = map(str, itertools.count(1))

    def send(self, request, **options):
        url = parse.urlsplit(request.url)
        query = dict(parse.parse_qsl(url.query))
        body = json.loads(request.body or 'null')
        self.requests.append((request.method, url.path, body))
        assert len(self.requests) < 2000, 'The command does not end.'
        status, answer = self.meddle(
            request.method, url.path,
            lambda: self._answer(request.method, url.path, query, body))
        response = requests.Response()
        response.status_code, response.request = status, request
        response.raw = io.BytesIO(b'' if status == 204
                                  else json.dumps(answer).encode())
        return response

    def _answer(self, method, path, query, body):
        if path in self.pages:
            return 200, _after(query.get('marker'), self.pages[path](query))
        if path == '/software_rollouts':
            return 200, {'software_rollouts': []}
        kind, _, key = path[1:].removesuffix('/signal').partition('/')
        table = (self.configs if kind == 'software_configs'
                 else self.deployments)
        if not key:
            key = next(self._ids)
            table[key] = {'id': key, **body}
        elif key not in table:
            return fault(404, 'Not found.')
        elif method == 'DELETE':
            del table[key]
            return 204, None
        elif method == 'POST':
            table[key].update(output_values=body, status='COMPLETE',
                              status_reason='Signalled')
        return 200, {kind[:-1]: table[key]}


class CommandTest(testtools.TestCase):
    command = None
    encoding = 'utf-8'

    def setUp(self):
        super().setUp()
        self.heat = FakeHeat()
        self.log = self.useFixture(fixtures.FakeLogger('heat_signals_client'))
        self.useFixture(fixtures.MockPatch('time.sleep'))
        self.stderr = io.StringIO()

    def openstack(self, *arguments, stdin=b''):
        """Run the command, and return its exit status."""
        self.stdout = io.TextIOWrapper(io.BytesIO(), self.encoding)
        transport = requests.Session()
        transport.mount('http://', self.heat)
        app = types.SimpleNamespace(
            stdout=self.stdout, stderr=self.stderr,
            cloud=types.SimpleNamespace(
                get_endpoint=lambda service: 'http://127.0.0.1'),
            client_manager=types.SimpleNamespace(
                session=session.Session(noauth.NoAuth(), session=transport),
                region_name=None, interface=None))
        self.useFixture(fixtures.MonkeyPatch(
            'sys.stdin', io.TextIOWrapper(io.BytesIO(stdin))))
        command = self.command(app, None)
        return command.run(command.get_parser('it').parse_args(arguments))

    def text(self):
        self.stdout.flush()
        return self.stdout.buffer.getvalue().decode(self.encoding)

    def printed(self):
        return json.loads(self.text())
