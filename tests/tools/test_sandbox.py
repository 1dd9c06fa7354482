# SPDX-License-Identifier: Apache-2.0

"""The heat-sandbox command, as it is typed."""

import contextlib
import os
import pathlib
import re
import signal
import subprocess
import sys
import time

import psutil

from heat_sandbox import cloud
from heat_sandbox import pinned
from heat_sandbox import settings
from tests.agents import test_manual
from tests.tools import base

_BIN = pathlib.Path(sys.executable).parent

_TEMPLATE = """\
heat_template_version: wallaby
resources:
  server:
    type: OS::Heat::DeployedServer
    properties: {software_config_transport: POLL_SERVER_HEAT}
"""

# Heat's engine loads this, as it does any operator's plugin.
_WITNESS = """\
import pathlib
import heat
pathlib.Path(__file__).with_name('heat').write_text(heat.__path__[0])
"""


class SandboxTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.folder = self.scratch / '.sandbox'
        self.addCleanup(self.sandbox, 'down')

    def sandbox(self, *arguments, **options):
        output = self.command(_BIN / 'heat-sandbox', *arguments, **options)
        self.assertNotIn('Traceback', output)
        return output

    def unread(self, *arguments):
        """Run it into a pipe that nobody reads, and return its status."""
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        result = subprocess.run(
            [_BIN / 'heat-sandbox', *arguments], cwd=self.scratch, text=True,
            stdout=writer, stderr=subprocess.PIPE, timeout=600)
        self.assertEqual('', result.stderr)
        return result.returncode

    def openstack(self, arguments):
        return self.command(
            'sh', '-c', f'. .sandbox/demo-openrc && "$0" {arguments}',
            _BIN / 'openstack', no_proxy='127.0.0.1')

    def processes(self, word=''):
        """Find the sandbox's processes, without trusting its records."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if (pathlib.Path(process.cwd()).is_relative_to(self.folder)
                        and word in ' '.join(process.cmdline())):
                    found.append(process)
        return found

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)

    def test_life_of_a_sandbox(self):
        self.assertIn('export OS_AUTH_URL=http://127.0.0.1:',
                      self.sandbox('up'))
        self.assertIn('is up', self.sandbox('up', fails=True))
        self.check_listeners()
        base.write(self.scratch / 'server.yaml', _TEMPLATE)
        self.openstack('stack create -t server.yaml --wait --poll 1 web')
        self.check_agent()
        self.check_poll_urls()
        self.assertEqual(0, self.unread('status'))
        self.assertEqual(128 + signal.SIGPIPE, self.unread('demo'))
        self.sandbox('down')
        self.wait_for(lambda: not self.processes())
        self.assertIn('No sandbox is up', self.sandbox('status', fails=True))

        base.write(self.folder / 'plugins/witness.py', _WITNESS)
        self.assertEqual(0, self.unread('up', '--stock'))
        self.check_heat_is_stock()
        self.assertIn('CREATE_COMPLETE', self.openstack('stack list'))

        [keystone] = self.processes('serve keystone')
        keystone.kill()
        self.assertRegex(self.sandbox('status', fails=True), 'keystone +DEAD')

    def check_listeners(self):
        listening = {f'{each.laddr.ip}:{each.laddr.port}'
                     for process in self.processes()
                     for each in process.net_connections()
                     if each.status == psutil.CONN_LISTEN}
        self.assertEqual(3, len(listening))
        self.assertEqual(listening, set(
            re.findall(r'127\.0\.0\.1:\d+', self.sandbox('status'))))

    def check_agent(self):
        self.assertIn('nowhere', self.sandbox('agent', 'start', 'web',
                                              'nowhere', fails=True))
        self.sandbox('agent', 'start', '--dir', self.folder, 'web', 'server',
                     cwd='/')
        polled = 'agents/*/cache/heat.json'
        self.wait_for(lambda: any(self.folder.glob(polled)))
        self.sandbox('agent', '--dir', self.folder, 'stop', 'web', 'server',
                     cwd='/')
        self.wait_for(lambda: not self.processes('os-collect-config'))
        self.sandbox('agent', 'start', 'web', 'server')
        self.assertNotEqual([], self.processes('os-collect-config'))

    def check_poll_urls(self):
        heat = cloud.Cloud(self.folder).heat().http_client
        old = heat.post('/software_servers', data={'name': 'bare'}).json()[
            'software_server']
        url = heat.post(f'/software_servers/{old["id"]}/poll_url').json()[
            'software_server']['poll_url']
        for wrong, cause in ((old['poll_url'], 'refuses that poll URL'),
                             (url.replace('/v1/', '/v2/'), 'not a poll URL')):
            self.assertIn(cause, self.sandbox('agent', 'start', '--poll-url',
                                              wrong, fails=True))
        self.assertEqual([], self.processes(old['id']))
        self.sandbox('agent', 'start', '--poll-url', url)
        self.assertNotEqual([], self.processes(old['id']))

    def check_heat_is_stock(self):
        running = pathlib.Path((self.folder / 'plugins/heat').read_text())
        stock = pinned.HEAT.files()
        found = {f'heat/{path.relative_to(running)}': path.read_bytes()
                 for path in running.rglob('*.py')}
        self.assertIn('heat/engine/service.py', found)
        self.assertEqual([], [path for path, content in found.items()
                              if content not in stock.get(path, ())])

    def test_the_tutorial(self):
        (self.scratch / 'doc').symlink_to(test_manual.ROOT / 'doc')
        # The lines before that install, as test_packaging does.
        typed = test_manual.commands('tutorial')
        printed = self.command(
            'sh', '-ec', typed[typed.index('heat-sandbox up'):],
            PATH=f'{_BIN}:{os.defpath}', no_proxy='127.0.0.1')
        self.assertRegex(printed, r'(?s)(Linux.*){3}1 server was left behind.*'
                                  r'web3.*UNREACHABLE.*installed 2.*'
                                  r'SUCCEEDED.*CANCELLED(.*SUCCEEDED){2}')

    def test_interrupted_start_leaves_no_process(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            with subprocess.Popen(
                    [_BIN / 'heat-sandbox', 'up'], cwd=self.scratch, text=True,
                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                    preexec_fn=_as_at_a_terminal) as up:
                self.wait_for(lambda: len(self.processes()) > 1)
                os.killpg(up.pid, number)
                output, _ = up.communicate(timeout=60)
            self.assertEqual(130, up.returncode, output)
            self.assertEqual([], self.processes())

    def test_failed_start_names_the_log(self):
        base.write(self.scratch / 'broken/keystone.py',
                   'raise RuntimeError("Keystone is broken")\n')
        output = self.sandbox('up', fails=True,
                              PYTHONPATH=self.scratch / 'broken')
        log = re.search(r'did not start\. See (\S+)', output)[1]
        self.assertIn('Keystone is broken', pathlib.Path(log).read_text())
        self.assertEqual([], self.processes())

    def test_refusals(self):
        self.assertIn('need --transport',
                      self.sandbox('up', '--engines', '2', fails=True))
        self.assertIn('Run "up" first',
                      self.sandbox('agent', 'stop', 'a', 'b', fails=True))
        base.write(self.folder / 'notes.txt', '')
        self.assertIn('neither empty nor a sandbox',
                      self.sandbox('up', fails=True))
        self.assertEqual(['notes.txt'], os.listdir(self.folder))

    def test_a_forgotten_database_does_not_hide_the_stacks(self):
        cloud.Cloud(self.folder).configure(
            settings.Options(database=f'sqlite:///{self.scratch}/heat.db'))
        self.assertIn('Give --database again', self.sandbox('up', fails=True))


def _as_at_a_terminal():
    # A background job, as a test run may be, hands down an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.setpgrp()
