# SPDX-License-Identifier: Apache-2.0

"""Machines that run the enrolment script, and a relay that meddles."""

import contextlib
import http.client
import http.server
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import threading
from urllib import parse
import uuid

import psutil

from heat_sandbox import pinned
from tests.agents import test_commands

# It must be the path of Python 3.9 to show that the agent needs no more.
PYTHON = os.environ.get('HEAT_AGENT_PYTHON', sys.executable)
# For scripts: count a start, and wait for the test.
BEGIN = '#!/bin/sh\necho once >> "$HOME/began"\n'
AWAIT = 'for _ in $(seq 900); do [ -e "$HOME/go" ] && break; sleep 0.1; done\n'


class Machine:
    """A folder. Its reboots and its systemctl only write to files there."""

    def __init__(self, test):
        self.home = pathlib.Path(tempfile.mkdtemp()).resolve()
        self.prefix = self.home / 'agent'
        self.process = None
        self._boot = self.home / 'proc/sys/kernel/random/boot_id'
        self.write('etc/machine-id', uuid.uuid4().hex)
        self.write(self._boot, uuid.uuid4().hex)
        self.write('bin/systemctl', '#!/bin/sh\necho "$@" >> "$HOME/calls"\n')
        self.env = {'HOME': str(self.home), 'HEAT_AGENT_ROOT': str(self.home),
                    'PATH': f'{self.home}/bin:{os.defpath}'}
        test.addCleanup(shutil.rmtree, self.home)
        test.addCleanup(self.lose_power)

    def write(self, name, text):
        pinned.write(self.home / name, text.encode(), 0o755)

    def read(self, name):
        path = self.home / name
        return path.read_text() if path.exists() else ''

    def enrol(self, script, **variables):
        return subprocess.run(
            ['sh'], input=script, text=True, capture_output=True, timeout=120,
            env={**self.env, 'PREFIX': str(self.prefix), 'PYTHON': PYTHON,
                 'REBOOT_COMMAND': 'echo asked >> "$HOME/reboots"',
                 **variables})

    def start(self):
        with (self.home / 'log').open('ab') as log:
            self.process = subprocess.Popen(
                [PYTHON, '-IS', self.prefix / 'agent.pyz'], env=self.env,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def kill_agent(self):
        self.process.kill()
        self.process.wait()

    def processes(self):
        """List what was started on this machine, which its variable shows."""
        def is_ours(process):
            with contextlib.suppress(psutil.Error):
                return process.environ().get('HEAT_AGENT_ROOT') == str(
                    self.home)
        return list(filter(is_ours, psutil.process_iter()))

    def lose_power(self):
        # Stopped first, so that none lives to see another's end.
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for process in self.processes():
                with contextlib.suppress(psutil.Error):
                    end(process)
        if self.process:
            self.process.wait()

    def reboot(self):
        self.lose_power()
        self.write(self._boot, uuid.uuid4().hex)
        self.start()

    def files(self):
        return b''.join(path.read_bytes() for path in self.prefix.rglob('*')
                        if path.is_file())


class Relay(http.server.ThreadingHTTPServer):
    """Passes requests on to Heat, through `meddle`. None is no answer."""

    def __init__(self, test, url, tls=None):
        super().__init__(('127.0.0.1', 0), _Passing)
        parts = parse.urlsplit(url)
        self.heat = parts.hostname, parts.port
        self.meddle = lambda path, send: send()
        self.url = url.replace(f':{parts.port}/', f':{self.server_port}/')
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace('http:', 'https:')
        threading.Thread(target=self.serve_forever, daemon=True).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)

    def handle_error(self, request, client_address):
        """An agent that is killed hangs up."""


class _Passing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get('Content-Length', 0)))

        def send():
            with contextlib.closing(http.client.HTTPConnection(
                    *self.server.heat, timeout=60)) as heat:
                heat.request(self.command, self.path, body, self.headers)
                answer = heat.getresponse()
                return answer.status, answer.getheaders(), answer.read()
        if answer := self.server.meddle(self.path, send):
            self.send_response_only(answer[0])
            for header in answer[1]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer[2])

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


class MachineTest(test_commands.CommandTest):
    def openstack(self, arguments, status=0, stdin=None):
        return self.finish(self.start(arguments), status, stdin)[0]

    def register(self):
        """Return the poll URL of a new server, whose ID the test keeps."""
        server = self.expect(200, self.api.post('/software_servers', json={
            'name': 'machine'})).json()['software_server']
        self.server_id = server['id']
        self.addCleanup(self.api.delete, f'/software_servers/{server["id"]}')
        return server['poll_url']

    def script(self, url):
        return f"HEAT_URL='{url}'\n{self.api.get('/enrol.sh').text}"

    def machine(self, url=None, start=True, **variables):
        machine = Machine(self)
        enrolled = machine.enrol(self.script(url or self.register()),
                                 **variables)
        self.assertEqual(0, enrolled.returncode, enrolled.stderr)
        if start:
            machine.start()
        return machine

    def server(self):
        return self.api.get(
            f'/software_servers/{self.server_id}').json()['software_server']

    def deploy(self, script, config=None, **fields):
        return self.new_deployment(
            server_id=self.server_id,
            config_id=self.new_config(config=script, **(config or {})),
            **{'signal_transport': 'URL_SIGNAL', **fields})

    def ended(self, path):
        """Return a run, once the agent has said how its script ended."""
        def reported():
            run = self.run_of(path)
            return run['script_state'] in ('ENDED', 'STOPPED') and run
        return self.until(reported, 120)

    def assertEnds(self, path, state, stdout=None):
        run = self.ended(path)
        self.assertEqual(state, run['state'], run)
        if stdout is not None:
            self.assertEqual(stdout, run['output_values']['deploy_stdout'])
        return run
