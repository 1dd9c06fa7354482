# SPDX-License-Identifier: Apache-2.0

"""Heat's agent or the stock ones, playing one server in a scratch folder."""

from collections import abc
import json
import pathlib
import re
import shlex
import subprocess
import sys
from typing import Any
from urllib import parse

import requests

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import configs
from heat_sandbox.nova import user_data
from heat_sandbox import pinned
from heat_sandbox import processes
from heat_sandbox import settings
from heat_sandbox import virtualenv

# Never "ec2", which a Nova server's metadata lists: it calls a real address.
_COLLECTORS = ('cfn', 'heat', 'request', 'zaqar')


class Agent:
    def __init__(self, cloud: sandbox_cloud.Cloud, server_id: str,
                 os_collect_config: abc.Mapping[str, Any]) -> None:
        self.server_id = server_id
        self.folder = cloud.folder / 'agents' / server_id
        self.process = cloud.process(f'agent-{server_id}')
        self._config = os_collect_config
        self._cloud = cloud
        # Heat's own agent needs the transport POLL_URL.
        self.is_stock = (cloud.settings.options.stock_agents
                         or not self.poll_url)

    @classmethod
    def of_resource(cls, cloud: sandbox_cloud.Cloud, stack: str,
                    resource: str) -> 'Agent':
        """Find a server by its name, or by a path such as group/0/server."""
        heat = cloud.heat()
        *parents, name = resource.split('/')
        if not all([stack, *parents, name]):
            raise settings.SandboxError('A name cannot be empty.')
        for parent in parents:
            links = heat.resources.get(stack, parent).links
            nested = [link['href'] for link in links
                      if link['rel'] == 'nested']
            if not nested:
                raise settings.SandboxError(f'{parent} has no nested stack.')
            stack = nested[0].rpartition('/')[2]
        server = heat.resources.get(stack, name)
        config = (server.attributes or {}).get('os_collect_config')
        if not (config and server.physical_resource_id):
            raise settings.SandboxError(
                f'{resource} is not a server that takes deployments.')
        return cls(cloud, server.physical_resource_id, config)

    @classmethod
    def of_user_data(cls, cloud: sandbox_cloud.Cloud,
                     server_id: str) -> 'Agent':
        """Play a Nova server, knowing only what it was booted with."""
        parts = user_data.parts(cloud.session('admin'), server_id)
        metadata = json.loads(parts.get('cfn-init-data', '{}'))
        if 'os-collect-config' not in metadata:
            raise settings.SandboxError(
                f'The user data of {server_id} does not configure an agent.')
        return cls(cloud, server_id, metadata['os-collect-config'])

    @classmethod
    def of_poll_url(cls, cloud: sandbox_cloud.Cloud, url: str,
                    name: str | None = None) -> 'Agent':
        """Play a registered server, or one that an enrolment token makes."""
        ours = parse.urlsplit(str(cloud.session().get_endpoint(
            service_type='orchestration')))
        found = re.fullmatch(
            rf'{ours.scheme}://(?:heat:[\w.-]+@)?{re.escape(ours.netloc)}'
            r'/v1/(?:server_metadata|enrolment_tokens)/([0-9a-f-]{36})'
            r'(?:\?token=[\w.-]+)?', url)
        if not found:
            raise settings.SandboxError(
                'That is not a poll URL of this sandbox.')
        if name and not re.fullmatch(r'\w[\w.-]*', name):
            raise settings.SandboxError(
                'A name may have only letters, digits, _, . and -.')
        return cls(cloud, name or found[1], {
            'collectors': ['request'], 'request': {'metadata_url': url}})

    @property
    def poll_url(self) -> str | None:
        url = (self._config.get('request') or {}).get('metadata_url')
        return url if re.search('/(server_metadata|enrolment_tokens)/',
                                url or '') else None

    def start(self) -> None:
        """Start polling. A config that has run is not run again."""
        if self.is_stock:
            self._start_stock()
            return
        self.stop()
        self.enrol()
        self.process.start([self.prefix / 'run'], self.environment())

    @property
    def prefix(self) -> pathlib.Path:
        return self.folder / 'agent'

    def environment(self) -> dict[str, str]:
        """Give it a machine of its own, whose reboot only changes an ID."""
        boot = self.folder / 'proc/sys/kernel/random/boot_id'
        boot.parent.mkdir(parents=True, exist_ok=True)
        return processes.environment(
            HOME=self.folder, TMPDIR=self.folder, HEAT_AGENT_ROOT=self.folder,
            SERVER_NAME=self.server_id,
            REBOOT_COMMAND=f'echo rebooted >> {shlex.quote(str(boot))}')

    def enrol(self) -> None:
        """Do as the enrolment script does, but leave systemd alone."""
        program = self.prefix / 'agent.pyz'
        _write(program, _get(self._cloud, str(self.poll_url).rsplit('/', 2)[0]
                             + '/agent.pyz').content)
        enrolled = subprocess.run(
            [sys.executable, '-IS', program, 'install'], input=self.poll_url,
            env=self.environment(), capture_output=True, text=True)
        if enrolled.returncode:
            raise settings.SandboxError(
                f'Heat refuses that poll URL: {enrolled.stderr.strip()}')

    def _start_stock(self) -> None:
        collector = self._collector()
        self._install(collector)
        home = self.folder
        env = processes.environment(
            HOME=home, TMPDIR=home,
            OS_CONFIG_FILES_PATH=home / 'cache/os_config_files.json',
            OS_REFRESH_CONFIG_BASE_DIR=home / 'refresh',
            HEAT_SHELL_CONFIG=home / 'run/heat-config',
            HEAT_CONFIG_HOOKS=home / 'hooks',
            HEAT_CONFIG_NOTIFY=home / 'notify',
            HEAT_CONFIG_DEPLOYED=home / 'deployed',
            HEAT_CONFIG_DEPLOYED_OLD=home / 'deployed',
            HEAT_SCRIPT_WORKING=home / 'work',
            HEAT_SCRIPT_OUTPUTS=home / 'outputs')
        self.process.start(['os-collect-config', '--config-file',
                            home / 'collect.conf', collector], env)

    def stop(self) -> None:
        self.process.stop()

    def _collector(self) -> str:
        for name in self._config['collectors']:
            if name in _COLLECTORS:
                return str(name)
        raise settings.SandboxError('The sandbox cannot serve this server\'s '
                                    'software_config_transport.')

    def _install(self, collector: str) -> None:
        home, source = self.folder, pinned.AGENTS.unpacked()
        steps = home / 'refresh/configure.d'
        apply_config = shlex.join(
            ['os-apply-config', '-t', f'{home}/templates', '-o', f'{home}/run',
             '--fallback-metadata'])
        # os-apply-config would run a template that is executable.
        pinned.write(home / 'templates/heat-config', b'{{deployments}}', 0o644)
        _write(steps / '20-os-apply-config',
               f'#!/bin/sh\nexec {apply_config}\n'.encode())
        _write(steps / '55-heat-config',
               (source / 'heat-config/os-refresh-config/configure.d'
                / '55-heat-config').read_bytes())
        _write(home / 'hooks/script',
               (source / 'heat-config-script/install.d'
                / 'hook-script.py').read_bytes())
        # Zaqar's virtualenv has the old client that the notifier imports.
        python = (virtualenv.STORES.python
                  if self._cloud.settings.options.zaqar else sys.executable)
        notify = shlex.join([str(python),
                             f'{source}/heat-config/bin/heat-config-notify'])
        _write(home / 'notify', f'#!/bin/sh\nexec {notify} "$@"\n'.encode())
        configs.write_ini(home / 'collect.conf', {
            'DEFAULT': {
                'command': shlex.join(['os-refresh-config', '--lockfile',
                                       f'{home}/lock']),
                'cachedir': home / 'cache',
                'backup_cachedir': home / 'cache.bak',
                'polling_interval': 1},
            collector: {name: value for name, value
                        in self._config[collector].items() if value},
        })


def check_poll_url(cloud: sandbox_cloud.Cloud, url: str) -> None:
    """Poll once, since a stock agent tells of a refusal only in its log."""
    if not (response := _get(cloud, url)).ok:
        raise settings.SandboxError(
            f'Heat refuses that poll URL (HTTP {response.status_code}). It is '
            f'mistyped, or its server has been enrolled, rekeyed or deleted.')


def _get(cloud: sandbox_cloud.Cloud, url: str) -> requests.Response:
    try:
        response: requests.Response = cloud.session().session.get(url,
                                                                  timeout=60)
    except requests.RequestException:
        raise settings.SandboxError(
            f'Heat did not answer. The logs are in {cloud.folder}/logs')
    if response.status_code >= 500:
        raise settings.SandboxError(
            f'Heat cannot answer polls (HTTP {response.status_code}). The '
            f'logs are in {cloud.folder}/logs')
    return response


def _write(path: pathlib.Path, content: bytes) -> None:
    pinned.write(path, content, 0o755)
