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
from keystoneauth1 import session
import requests
import testtools


def fault(status, message='It went wrong.', kind='Fault'):
    return status, {'error': {'message': message, 'type': kind}}


class FakeHeat(requests.adapters.BaseAdapter):
    """Runs finish when the unfinished ones are listed, if `results` says."""

    def __init__(self):
        super().__init__()
        self.configs = {}
        self.deployments = {}
        self.results = {}
        self.pages = {}
        self.requests = []
        self.started = []
        self.most_at_once = 0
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
        response.raw = io.BytesIO(json.dumps(answer).encode())
        return response

    def _answer(self, method, path, query, body):
        if path in self.pages:
            return 200, self.pages[path](query)
        if path.startswith('/software_rollouts'):
            return fault(404, 'Not found.')  # as on signals.1
        kind, _, key = path[1:].removesuffix('/signal').partition('/')
        table = (self.configs if kind == 'software_configs'
                 else self.deployments)
        if method == 'GET' and not key:
            return self._list(query)
        if not key:
            key = next(self._ids)
            table[key] = {'id': key, **body}
            if table is self.deployments:
                self._start(table[key])
        elif key not in table:
            return fault(404, 'Not found.')
        elif method == 'DELETE':
            del table[key]
            return 204, None
        elif method == 'PUT' and table[key]['status'] == 'IN_PROGRESS':
            table[key].update(body)
        elif method == 'POST':
            self.finish(table[key], body)
        return 200, {kind[:-1]: table[key]}

    def _start(self, deployment):
        deployment.update(status='IN_PROGRESS', output_values=None,
                          status_reason='Deploy data available')
        self.started.append(deployment)
        self.most_at_once = max(self.most_at_once, len(
            self._matching({'status': 'IN_PROGRESS'})))

    def finish(self, deployment, outputs):
        failed = outputs.get('deploy_status_code')
        deployment.update(output_values=outputs, status_reason='Signalled',
                          status='FAILED' if failed else 'COMPLETE')

    def _list(self, query):
        if query.get('status') == 'PROBE':
            return fault(400)
        if 'status' in query:
            for found in self._matching(query):
                if found['server_id'] in self.results:
                    self.finish(found, self.results[found['server_id']])
        return 200, {'software_deployments': self._matching(query)}

    def _matching(self, query):
        return [found for found in self.deployments.values()
                if all(found[name] == query[name] for name in query)]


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
                session=session.Session(session=transport), region_name=None,
                interface=None))
        self.useFixture(fixtures.MonkeyPatch(
            'sys.stdin', io.TextIOWrapper(io.BytesIO(stdin))))
        command = self.command(app, None)
        return command.run(command.get_parser('it').parse_args(arguments))

    def text(self):
        self.stdout.flush()
        return self.stdout.buffer.getvalue().decode(self.encoding)

    def printed(self):
        return json.loads(self.text())
