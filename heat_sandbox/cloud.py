# SPDX-License-Identifier: Apache-2.0

"""A Keystone and a Heat on loopback, with their state in one folder."""

from collections import abc
import os
import pathlib
import sys
from typing import Any

from heatclient import client as heat_client
from keystoneauth1.identity import v3
from keystoneauth1 import session as keystone_session
import requests

from heat_sandbox import catalog
from heat_sandbox import configs
from heat_sandbox.nova import configs as nova_configs
from heat_sandbox.nova import contents as nova_contents
from heat_sandbox import pinned
from heat_sandbox import processes
from heat_sandbox import settings as sandbox
from heat_sandbox.stores import configs as store_configs
from heat_sandbox import virtualenv


class Cloud:
    def __init__(self, folder: os.PathLike[str] | str) -> None:
        self.folder = pathlib.Path(folder).resolve()
        self._settings_file = self.folder / 'settings.json'

    @property
    def settings(self) -> sandbox.Settings:
        if not self._settings_file.exists():
            raise sandbox.SandboxError(
                f'There is no sandbox in {self.folder}. Run "up" first, or '
                f'name its folder with --dir.')
        return sandbox.Settings.load(self._settings_file)

    def started(self) -> list[processes.Process]:
        return processes.Process.all(self.folder)

    def process(self, name: str) -> processes.Process:
        return processes.Process(self.folder, name)

    def is_up(self) -> bool:
        return any(process.running() for process in self.started())

    def up(self, options: sandbox.Options,
           progress: abc.Callable[[str], object] = lambda step: None) -> None:
        self.configure(options)
        if options.nova:
            nova_configs.create_databases(str(options.database))
            virtualenv.NOVA.install(progress)
        if options.swift or options.zaqar:
            virtualenv.STORES.install(progress)
        try:
            if options.zaqar:
                self.start('redis').wait_until_ready(
                    sign=store_configs.REDIS_READY)
            self._set_up_keystone(progress)
            progress('Starting Keystone and Heat')
            # Heat 26 logs in to Keystone as it loads.
            self.start('keystone').wait_until_ready()
            others = [self.start(name) for name in options.services
                      if name in ('swift', 'zaqar')]
            # Heat's first process migrates the database that engines need.
            self.start('heat-api' if options.transport
                       else 'heat').wait_until_ready()
            if options.transport:
                others += [self.start(f'heat-engine-{number + 1}')
                           for number in range(options.engines)]
            for process in others:
                process.wait_until_ready()
            catalog.update(self.session('admin'), self.settings)
            if options.nova:
                progress('Starting Placement, Glance and Nova')
                self._start_nova()
        except BaseException:
            self.down()
            raise

    def down(self) -> None:
        for process in self.started():
            process.stop()

    def start(self, name: str,
              heat: pathlib.Path | None = None) -> processes.Process:
        """Start one service, or restart it, without waiting for it.

        `heat` is a folder that holds another Heat than the installed one.
        """
        env = processes.environment(OS_DEFAULT__HOST=name)
        if heat or self.settings.options.stock:
            env['PYTHONPATH'] = str(heat or pinned.HEAT.unpacked())
        process = self.process(name)
        process.start(self.command(name), env)
        return process

    def session(self, user: str = 'demo') -> keystone_session.Session:
        direct = requests.Session()
        direct.trust_env = False  # a proxy could not reach our loopback
        login: dict[str, Any] = self.settings.login(user)
        return keystone_session.Session(v3.Password(**login), session=direct,
                                        timeout=120)

    def heat(self, user: str = 'demo') -> Any:
        return heat_client.Client('1', session=self.session(user),
                                  service_type='orchestration')

    def configure(self, options: sandbox.Options) -> None:
        """Write the folder's files, as ``up`` does, but start nothing."""
        if self.is_up():
            raise sandbox.SandboxError(
                f'The sandbox in {self.folder} is up. Run "down" first.')
        if self._settings_file.exists():
            settings = self.settings
            if settings.options.database and not options.database:
                raise sandbox.SandboxError(
                    f'The stacks of {self.folder} are not in SQLite. Give '
                    f'--database again, or another --dir.')
            settings.choose(options)
        elif self.folder.exists() and any(self.folder.iterdir()):
            raise sandbox.SandboxError(
                f'{self.folder} is neither empty nor a sandbox.')
        else:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.folder.chmod(0o700)  # it holds passwords
            settings = sandbox.Settings.new(options)
        for service in options.services:
            if not sandbox.port_is_free(port := settings.ports[service]):
                raise sandbox.SandboxError(
                    f'Port {port} of this sandbox is in use. Free it, or '
                    f'remove {self.folder} to start afresh.')
        settings.save(self._settings_file)
        configs.write_all(self.folder, settings)

    def command(self, name: str) -> list[str | pathlib.Path]:
        def apart(env: virtualenv.Virtualenv, script: str,
                  *arguments: str | pathlib.Path) -> list[str | pathlib.Path]:
            return [env.python, '-I', '-Wignore',
                    pathlib.Path(__file__).parent / script, *arguments,
                    sandbox.HOST, str(self.settings.ports[name]),
                    processes.READY]

        if name in ('placement', 'glance', 'nova'):
            return apart(virtualenv.NOVA, 'serve_apart.py', name,
                         self.folder / 'nova')
        if name == 'swift':
            return apart(virtualenv.STORES, 'stores/serve_swift.py',
                         self.folder / name)
        if name == 'zaqar':
            return apart(virtualenv.STORES, 'serve_apart.py', name,
                         self.folder / name)
        if name == 'redis':
            return [store_configs.redis_program(),
                    self.folder / 'zaqar/redis.conf',
                    '--dir', self.folder / 'zaqar']
        role = name.removeprefix('heat-').rstrip('-0123456789')
        return [sys.executable, '-P', '-m', 'heat_sandbox.serve', role,
                self.folder]

    def _start_nova(self) -> None:
        *needed, nova = sandbox.NOVA_SERVICES
        for process in [self.start(name) for name in needed]:
            process.wait_until_ready()
        self.start(nova).wait_until_ready()
        admin = self.session('admin')
        nova_contents.add_image(admin, self.settings)
        nova_contents.add_flavors(admin, self.settings)

    def _set_up_keystone(self, progress: abc.Callable[[str], object]) -> None:
        done = self.folder / 'keystone.ready'
        if not done.exists():
            progress('Setting up Keystone, for the first start only')
            for unfinished in self.folder.glob('keystone.db*'):
                unfinished.unlink()
            set_up = self.start('keystone-setup')
            set_up.wait_until_ready()
            set_up.stop()
            done.touch()
