# SPDX-License-Identifier: Apache-2.0

"""Tests against the real heat-engine command, which forks its workers."""

import contextlib
import datetime
import os
import pathlib
import signal
import subprocess
import sys
import time

import psutil
import sqlalchemy

from heat_sandbox import cloud
from heat_sandbox import configs
from heat_sandbox import processes
from tests.agents import base
from tests.outages import proxy

ENGINE_TIMEOUT = 5
_BIN = pathlib.Path(sys.executable).parent


def _config(sandbox):
    return ['--config-file', sandbox.folder / 'heat.conf',
            '--config-dir', sandbox.folder / 'heat.conf.d']


def start(sandbox, name, **variables):
    process = sandbox.process(name)
    process.start(
        [sys.executable, '-P', _BIN / 'heat-engine', *_config(sandbox)],
        processes.environment(OS_DEFAULT__HOST=name, **variables))
    return process


class Engine:
    """It takes a sandbox engine's place, behind proxies of its own."""

    def __init__(self, sandbox, name):
        self.name = name
        self._sandbox = sandbox
        self._process = sandbox.process(name)
        options = sandbox.settings.options
        self.database = proxy.Proxy(options.database)
        self.broker = proxy.Proxy(options.transport)
        self.sql = sqlalchemy.create_engine(options.database,
                                            poolclass=sqlalchemy.NullPool)
        self._known = set()

    def start(self, **variables):
        self._known = self.ids()
        start(self._sandbox, self.name,
              OS_DATABASE__CONNECTION=self.database.url,
              OS_DEFAULT__TRANSPORT_URL=self.broker.url, **variables)

    def ids(self, state='%', since=datetime.datetime(2000, 1, 1)):
        """List its workers, past and present, that have come up."""
        with self.sql.connect() as connection:
            return set(connection.scalars(sqlalchemy.text(
                'SELECT id FROM engine_worker WHERE host = :host AND state '
                'LIKE :state AND reachable_at > :since'),
                {'host': self.name, 'state': state, 'since': since}))

    def _until(self, probe):
        deadline = time.monotonic() + 120
        while not probe():
            assert time.monotonic() < deadline, f'See {self._process.log}'
            time.sleep(0.2)

    def wait_for_new_workers(self, count=1):
        self._until(lambda: len(self.ids() - self._known) >= count)
        self._known = self.ids()

    def wait_until_healthy(self):
        """Wait for a worker to get through to the broker and the database."""
        since = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
        self._until(lambda: self.ids('RUNNING', since))
        self._known = self.ids()

    def workers(self):
        return self._process.leader().children()

    def send(self, number):
        self._process.leader().send_signal(number)

    def begin_to_stop(self):
        """Stop it gracefully, but wait only until it turns work away."""
        def stops():
            return self._process.log.read_text().count(
                'Stopping engine_worker in')
        before = stops()
        self.send(signal.SIGTERM)
        self._until(lambda: stops() > before)

    def stop(self):
        """Stop it gracefully, and return how many seconds that took."""
        began = time.monotonic()
        self.send(signal.SIGTERM)
        while self._process.running() and time.monotonic() < began + 90:
            time.sleep(0.1)
        return time.monotonic() - began

    def kill(self):
        self._process.stop()

    def running(self):
        return self._process.running()

    @contextlib.contextmanager
    def paused(self):
        worker, = self.workers()
        worker.suspend()
        try:
            yield worker
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.resume()

    def close(self):
        self.kill()
        self.database.close()
        self.broker.close()


class EnginesTest(base.AgentTest):
    options = {}
    recovery = {}
    # So that a lost wake-up fails its test.
    wait_check_interval = 10**6

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        sandbox = cloud.Cloud(os.environ['HEAT_SANDBOX'])
        settings = sandbox.folder / 'heat.conf.d/engines.conf'
        configs.write_ini(settings, {
            'DEFAULT': {'num_engine_workers': 1,
                        'wait_check_interval': cls.wait_check_interval,
                        'default_software_config_transport': 'POLL_URL',
                        **cls.options},
            'recovery': {'engine_timeout': ENGINE_TIMEOUT, **cls.recovery}})
        cls.engines = [Engine(sandbox, f'heat-engine-{n}') for n in (1, 2)]

        @cls.addClassCleanup
        def put_back():
            settings.unlink()
            for engine in cls.engines:
                engine.close()
            for process in [sandbox.start(e.name) for e in cls.engines]:
                process.wait_until_ready()
        cls.start(*cls.engines)

    @staticmethod
    def start(*engines):
        for engine in engines:
            engine.start()
        for engine in engines:
            engine.wait_for_new_workers()

    def tearDown(self):
        for engine in self.engines:
            engine.database.mend()
            engine.broker.mend()
        self.start(*(e for e in self.engines if not e.running()))
        super().tearDown()

    def kill_workers(self, *engines):
        """Kill -9 the workers. Their parents fork new ones at once."""
        for engine in engines:
            for worker in engine.workers():
                worker.kill()
        for engine in engines:
            engine.wait_for_new_workers()

    def manage(self, *arguments):
        return subprocess.run(
            [sys.executable, '-P', _BIN / 'heat-manage', *_config(self.cloud),
             *arguments], check=True, capture_output=True, text=True).stdout
